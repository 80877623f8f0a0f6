package calls

import (
	"fmt"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/snapshot/snapshottest"
)

type partition struct {
	*State
	at events.Link
}

func (p *partition) take(in *events.CallInput) *events.CallVerdict {
	p.at.Seq++
	in.Stamp.Tenant, in.Agent = "t", "a"
	v := p.Decide(control.NewStore().Latest(), p.at, in)
	p.Evolve(v)
	return v
}

func (p *partition) mayRead(request events.CallRequest, task string) bool {
	request.Tasks = []string{task}
	return p.take(&events.CallInput{Request: &request}).Decision.Allowed()
}

func (p *partition) restart() {
	p.State = snapshottest.Copy(p.State, New())
}

func TestACallWhoseGatewayFallsSilentIsInterrupted(t *testing.T) {
	p := &partition{New(), events.Link{Clock: time.Unix(1e9, 0)}}
	id := p.take(&events.CallInput{Request: &events.CallRequest{Owner: "k"}}).Decision.AuditID
	p.at.Clock = p.at.Clock.Add(Silence)
	late, _ := p.Overdue(events.Stamp{Time: p.at.Clock}, 10)
	if p.take(&events.CallInput{Call: id, Tasks: []string{"x"}}); len(late) != 1 || !p.Moot(late[0]) {
		t.Fatalf("a deadline that news of the call came before is not moot: %v", late)
	}
	p.restart()
	late, _ = p.Overdue(events.Stamp{Time: p.at.Clock.Add(Silence)}, 10)
	if v := p.take(late[0]); v.Outcome() != events.CallInterrupted || v.Decision.AuditID != id || fmt.Sprint(v.Ended.Tasks) != "[x]" {
		t.Errorf("got %+v", v.Ended)
	}
	if p.take(&events.CallInput{Call: id, Reply: &events.CallReply{}}).Rejection == nil {
		t.Error("the call ended twice")
	}
	if !p.mayRead(events.CallRequest{Owner: "k"}, "x") || p.mayRead(events.CallRequest{Owner: "other", Operator: true}, "x") {
		t.Error("the task is not its caller's alone")
	}
}

func TestAForgottenTaskIsNobodys(t *testing.T) {
	p := &partition{State: New()}
	owner, operator := events.CallRequest{Owner: "k"}, events.CallRequest{Owner: "token", Operator: true}
	p.take(&events.CallInput{Call: p.take(&events.CallInput{Request: &owner}).Decision.AuditID, Tasks: []string{"idle", "polled"}})
	if !p.mayRead(operator, "made behind the gateway") || p.mayRead(owner, "unknown") {
		t.Error("an unknown task is not the operator's alone")
	}
	for range 2 {
		known := p.owners["t"]
		for i := 0; len(known.New) < generationSize; i++ {
			known.New[digest{byte(i), byte(i >> 8), byte(i >> 16)}] = digest{}
		}
		p.mayRead(owner, "polled")
	}
	if !p.mayRead(owner, "polled") || p.mayRead(owner, "idle") || p.mayRead(operator, "idle") {
		t.Error("want the polled task kept, and the idle one refused to all")
	}
}
