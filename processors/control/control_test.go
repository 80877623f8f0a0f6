package control_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
)

func TestEveryVersionStaysAsItWas(t *testing.T) {
	store, random := controltest.New(t), rand.New(rand.NewPCG(5, 5))
	model, past := map[string]string{}, map[int64]map[string]string{}
	for n := range 500 {
		id, name := fmt.Sprint("key_", random.IntN(12)), fmt.Sprint(n)
		operation := []string{control.Create, control.Update, control.Delete}[random.IntN(3)]
		_, exists := model[id]
		rejection := store.Try(operation, control.Keys, id, `{"permissions":["read"],"name":"`+name+`"}`)
		switch legal := exists != (operation == control.Create); {
		case legal != (rejection == nil):
			t.Fatalf("%s %s: %v", operation, id, rejection)
		case legal && operation == control.Delete:
			delete(model, id)
		case legal:
			model[id] = name
		}
		past[store.Latest().Version] = maps.Clone(model)
	}
	for version, want := range past {
		policy, _ := store.At(version)
		got := map[string]string{}
		for entry := range policy.List(control.Keys, events.DefaultTenant) {
			got[entry.ID] = entry.Key.Name
		}
		if !maps.Equal(got, want) {
			t.Fatalf("version %d is %v, want %v", version, got, want)
		}
	}
}

func TestChangesThatRace(t *testing.T) {
	store := controltest.New(t)
	store.Create(control.Keys, "key_a", `{"permissions":["admin"]}`)
	update := events.PolicyChange{
		Stamp: events.Stamp{Tenant: events.DefaultTenant, KeyID: "key_a"}, Operation: control.Update, Kind: "key", ID: "key_a",
		BaseVersion: store.Latest().Version, Resource: events.Resource{Key: &events.Key{Permissions: []string{"admin"}}},
	}
	if first, second := store.Apply(&update).Rejection, store.Apply(&update).Rejection; first != nil || second.Code != events.CodeConflict {
		t.Errorf("two updates of one version: %v, then %v", first, second)
	}
	_ = store.Try(control.Delete, control.Keys, "key_a", `{}`)
	update.Operation, update.ID = control.Create, "key_b"
	if rejection := store.Apply(&update).Rejection; rejection == nil || rejection.Code != events.CodeForbidden {
		t.Errorf("a key made another after it was revoked: %v", rejection)
	}
}

func TestKeysExpire(t *testing.T) {
	store := controltest.New(t)
	expiry := controltest.Now.Add(time.Hour)
	store.Apply(&events.PolicyChange{
		Stamp: events.Stamp{Tenant: events.DefaultTenant}, Operation: control.Create, Kind: "key", ID: "key_a", Secret: control.HashKey("token"),
		Resource: events.Resource{Key: &events.Key{Permissions: []string{"read"}, ExpiresAt: &expiry}},
	})
	if key, err := store.Latest().Authenticate("token", expiry.Add(-time.Millisecond)); err != nil || control.Permits(key.Key, control.Write) {
		t.Errorf("before it expires: %+v, %v", key, err)
	}
	if _, err := store.Latest().Authenticate("token", expiry); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("once it expires: %v", err)
	}
}

func TestAnExceptionHoldsOnlyInItsScope(t *testing.T) {
	store := controltest.New(t)
	store.Create(control.Exceptions, "exc_1",
		`{"rule":"git-clean","reason":"r","agent":"a","cwd":"/srv/app/","command":"git clean -fd","expiresAt":"2027-01-02T13:00:00Z"}`)
	for name, test := range map[string]struct {
		change func(*events.ActionInput)
		want   string
	}{
		"in scope":        {func(*events.ActionInput) {}, "exc_1"},
		"a folder below":  {func(in *events.ActionInput) { in.Cwd = "/srv/app/sub" }, "exc_1"},
		"a longer name":   {func(in *events.ActionInput) { in.Cwd = "/srv/apple" }, ""},
		"a way out":       {func(in *events.ActionInput) { in.Cwd = "/srv/app/../db" }, ""},
		"no folder":       {func(in *events.ActionInput) { in.Cwd = "" }, ""},
		"another agent":   {func(in *events.ActionInput) { in.Agent = "b" }, ""},
		"another command": {func(in *events.ActionInput) { in.Command += "x" }, ""},
		"another tenant":  {func(in *events.ActionInput) { in.Stamp.Tenant = "acme" }, ""},
		"too late":        {func(in *events.ActionInput) { in.Stamp.Time = controltest.Now.Add(time.Hour) }, ""},
	} {
		in := &events.ActionInput{Stamp: events.Stamp{Tenant: "default", Time: controltest.Now}, Agent: "a", Cwd: "/srv/app", Command: "git clean -fd"}
		test.change(in)
		if got := store.Latest().Waiver("git-clean", in); got != test.want {
			t.Errorf("%s: lifted by %q, want %q", name, got, test.want)
		}
	}
}
