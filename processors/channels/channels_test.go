package channels_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/sluice/events"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
	"example.com/sluice/processors/snapshot/snapshottest"
)

func TestARestoredStateDecidesTheSameAndNoEnvelopeIsDeliveredTwice(t *testing.T) {
	store, random := controltest.New(t), rand.New(rand.NewPCG(6, 6))
	store.Create(control.Channels, "ch_plain", `{"name":"plain"}`)
	store.Create(control.Channels, "ch_judged", `{"name":"judged","policy":{"groundRules":"Be kind."}}`)
	live, restored := channels.New(), channels.New()
	link, delivered, numbers := events.Link{Clock: controltest.Now}, map[int64]bool{}, map[string]int64{}
	for n := range int64(1500) {
		link.Seq, link.Clock = n+1, link.Clock.Add(time.Second)
		stamp := events.Stamp{Tenant: events.DefaultTenant, Time: link.Clock}
		envelope := n - random.Int64N(5)
		in := &events.MessageInput{Stamp: stamp, Channel: []string{"ch_plain", "ch_judged"}[envelope&1], EnvelopeHash: envelope, Content: strings.Repeat("x", 20_000)}
		in.Stamp.EventID = []string{"", fmt.Sprint(envelope)}[random.IntN(2)]
		if open := live.Open(); len(open) > 0 && random.IntN(3) == 0 {
			in = channels.Judged(stamp, open[0], &events.Judgement{Verdict: []string{events.Allow, events.Allow, events.Block}[random.IntN(3)]})
		} else if random.IntN(10) == 0 {
			in.SignatureFault = "Invalid signature"
		}
		v := live.Decide(store.Latest(), link, in)
		if diff := cmp.Diff(v, restored.Decide(store.Latest(), link, in), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if message := v.Message(); v.Number > 0 {
			if numbers[message.Channel]++; delivered[message.EnvelopeHash] || message.SignatureFault != "" || v.Number != numbers[message.Channel] {
				t.Fatalf("record %d delivered envelope %d as number %d", n, message.EnvelopeHash, v.Number)
			}
			delivered[message.EnvelopeHash] = true
		}
		live.Evolve(v)
		if restored.Evolve(v); n%250 == 0 {
			restored = snapshottest.Copy(restored, channels.New())
		}
	}
	page, _ := restored.Answer(&events.Query{Kind: events.QueryHistory, Tenant: events.DefaultTenant, ID: "ch_judged", Limit: 3})
	oldest, _ := restored.Answer(&events.Query{Kind: events.QueryHistory, Tenant: events.DefaultTenant, ID: "ch_judged", Limit: 3, After: "4"})
	if len(page.Messages) != 3 || page.Messages[0].Number != numbers["ch_judged"] || len(oldest.Messages) != 0 || oldest.Count != 3 {
		t.Errorf("after %v, the newest page has %d messages and the oldest %d", numbers, len(page.Messages), len(oldest.Messages))
	}
}
