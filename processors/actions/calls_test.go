package actions_test

import (
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
	"example.com/sluice/processors/snapshot/snapshottest"
)

// A host's state goes through a snapshot after every record.
type host struct {
	t     *testing.T
	store *controltest.Store
	state *actions.State
	link  events.Link
}

func newHost(t *testing.T) *host {
	return &host{t, controltest.New(t), actions.New(), events.Link{Clock: controltest.Now}}
}

func (h *host) stamp(key string) events.Stamp {
	return events.Stamp{Tenant: events.DefaultTenant, KeyID: key, Time: h.link.Clock}
}

func (h *host) decide(in *events.ActionInput, err error) *events.ActionVerdict {
	testenv.Must(h.t, err)
	h.link.Seq++
	v := h.state.Decide(h.store.Latest(), h.link, in)
	h.state.Evolve(v)
	h.state = snapshottest.Copy(h.state, actions.New())
	return v
}

func (h *host) ask(call, command string) *events.ActionVerdict {
	action := &events.Action{Command: command, Agent: new("a"), Cwd: new("/home/u/p"), Call: &call, EventID: &call}
	return h.decide(new(admit.Admitter).Action(h.store.Latest(), h.stamp("key_a"), action))
}

func (h *host) ran(key, call string) *events.ActionVerdict {
	action := &events.Action{Agent: new("a"), Call: &call}
	return h.decide(new(admit.Admitter).Outcome(h.store.Latest(), h.stamp(key), action, &events.Outcome{Status: events.OutcomeCompleted}))
}

func TestACallIsCountedOnceAndRunsOnce(t *testing.T) {
	h := newHost(t)
	first := h.ask("1", "ls")
	if !h.ask("1", "ls").Retry {
		t.Error("the second hook was counted")
	}
	if h.ran("key_b", "1").Rejection == nil || h.ran("key_a", "2").Rejection == nil {
		t.Error("an outcome was taken from another key, or for a call that nobody asked about")
	}
	if h.ran("key_a", "1").Executed != first.Decision.AuditID || h.ran("key_a", "1").Executed != "" {
		t.Error("want one outcome, which names the evaluation")
	}
	if h.ask("1", "ls").Retry {
		t.Error("a call that has run was taken for the same again")
	}
	if h.link.Clock = h.link.Clock.Add(11 * time.Second); h.ask("1", "ls").Retry {
		t.Error("an id that came back later was taken for a second hook")
	}
}

func TestAReviewThatRanIsRemembered(t *testing.T) {
	h := newHost(t)
	review := h.ask("1", "echo 'rm -rf ~' > clean.sh; git reset --hard")
	if c := h.ran("key_a", "1").Case; c.ID != review.Decision.AuditID || c.Approval != events.ApprovalUsed || len(h.state.Open()) > 0 {
		t.Errorf("its approval is %+v", c)
	}
	if next := h.ask("2", "bash clean.sh").Decision; next.Verdict != events.Block {
		t.Errorf("the script that it wrote got %+v", next)
	}
}

func TestAnExceptionForOneUse(t *testing.T) {
	h := newHost(t)
	const rule = `{"rule":"canary","reason":"r","once":true`
	for _, unbounded := range []string{`,"agent":"a"}`, `,"expiresAt":"2027-01-02T13:00:00Z"}`, `,"agent":"a","expiresAt":"2027-01-04T00:00:00Z"}`} {
		if h.store.Try(control.Create, control.Exceptions, "exc_0", rule+unbounded) == nil {
			t.Errorf("%s was accepted", unbounded)
		}
	}
	h.store.Create(control.Exceptions, "exc_1", rule+`,"agent":"a","expiresAt":"2027-01-02T13:00:00Z"}`)
	if h.ask("1", "echo sluice-canary; rm -rf /").Spent != nil {
		t.Error("an action that was blocked anyway used it up")
	}
	for _, call := range []string{"2", "2", "3"} { // the first has two hooks
		if allowed := h.ask(call, "echo sluice-canary").Decision.Allowed(); allowed != (call == "2") {
			t.Errorf("call %s: allowed is %v", call, allowed)
		}
	}
}
