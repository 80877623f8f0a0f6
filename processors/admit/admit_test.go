package admit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
)

var admitter = &admit.Admitter{Key: []byte("key"), Now: time.Now}

func TestTheAgentIsTheFirstThatIsKnown(t *testing.T) {
	store := controltest.New(t)
	store.Create(control.Keys, "key_bound", `{"permissions":["evaluate"],"agent":"bound"}`)
	for _, test := range []struct{ key, action, want string }{
		{"key_bound", `{"command":"ls","agent":"named"}`, "bound"},
		{"key_free", `{"command":"ls","agent":"named","context":{"agent":"object"}}`, "named"},
		{"key_free", `{"command":"ls","context":{"agent":"object"}}`, "object"},
		{"key_free", `{"command":"ls","context":{"task":"a:b"}}`, "key_free"},
		{"key_free", `{"command":"ls","context":"my-agent:tier-2"}`, "my-agent"},
		{"key_free", `{"command":"ls","context":"infra:redis:tier-1"}`, "infra:redis"},
		{"key_free", `{"command":"ls","context":"infra:tier-one"}`, "infra:tier-one"},
		{"key_free", `{"command":"ls","context":"tier-2"}`, "key_free"},
		{"", `{"command":"ls"}`, admit.Anonymous},
	} {
		in := admitter.ActionRecord(store.Latest(), events.Stamp{Tenant: "default", KeyID: test.key}, []byte(test.action))
		if in.Agent != test.want {
			t.Errorf("%s with %q: agent %q, want %q", test.action, test.key, in.Agent, test.want)
		}
	}
}

func TestEveryFieldIsMaskedAndStillTellsBodiesApart(t *testing.T) {
	policy := controltest.New(t).Latest()
	withSecret := func(secret string) *events.ActionInput {
		in, err := admitter.Action(policy, events.Stamp{}, &events.Action{
			Command: "echo " + secret, Agent: &secret, Session: &secret, Cwd: &secret, Tool: &secret, Context: &secret, EventID: &secret,
		})
		if err != nil {
			t.Fatal(err)
		}
		return in
	}
	secret := "ghp_" + strings.Repeat("aB3", 12)
	in := withSecret(secret)
	if text := fmt.Sprintf("%+v", in); strings.Contains(text, secret) || len(in.Secrets) != 1 {
		t.Errorf("admitted as %s", text)
	}
	if in.BodyHash != withSecret(secret).BodyHash || in.BodyHash == withSecret("ghp_"+strings.Repeat("cD4", 12)).BodyHash {
		t.Error("the body's hash does not follow its raw text")
	}
}

func TestAnUnknownTenantIsRejected(t *testing.T) {
	in := admitter.ActionRecord(controltest.New(t).Latest(), events.Stamp{Tenant: "nobody"}, []byte(`{"command":"ls"}`))
	if in.Command != "" || in.Stamp.Rejection.Code != events.CodeUnknownTenant {
		t.Errorf("admitted as %+v", in)
	}
}

// Stored windows are found by this placement.
func TestPlacementNeverChanges(t *testing.T) {
	var placed []int32
	counts := make([]int, 4)
	for n := range 4000 {
		partition := admit.Partition("default", fmt.Sprint("agent-", n), 4)
		placed = append(placed, partition)
		counts[partition]++
	}
	if want := []int32{1, 2, 0, 0, 3, 3, 2, 2, 1, 2, 1, 1}; !slices.Equal(placed[:len(want)], want) || slices.Min(counts) < 900 {
		t.Errorf("placed %v, and in all %v", placed[:12], counts)
	}
}

func FuzzActionRecord(f *testing.F) {
	record, _ := events.ActionCodec.Encode(&events.Action{Command: "ls", Context: new(`{"agent":"a"}`)})
	f.Add(record)
	f.Add([]byte(`{"command":"ls","context":{"agent":"a"},"time":"2027-01-02T03:04:05Z"}`))
	policy := controltest.New(f).Latest()
	f.Fuzz(func(t *testing.T, value []byte) {
		in := admitter.ActionRecord(policy, events.Stamp{Tenant: "default"}, value)
		encoded, err := events.Actions.Inputs.Encode(in)
		if err == nil {
			_, err = events.Actions.Inputs.Decode(encoded)
		}
		if err != nil || (in.Command == "") == (in.Stamp.Rejection == nil) {
			t.Fatalf("admitted as %+v: %v", in, err)
		}
	})
}
