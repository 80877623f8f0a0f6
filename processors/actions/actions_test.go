package actions_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
	"example.com/sluice/processors/ocsf"
	"example.com/sluice/processors/snapshot/snapshottest"
	"example.com/sluice/processors/tasks"
)

// A world sends random inputs to two states: one that is never stopped and folds verdicts as they
// were made, and one that folds them from their encoding and is often restored from a snapshot.
type world struct {
	t              *testing.T
	random         *rand.Rand
	store          *controltest.Store
	live, restored *actions.State
	link           events.Link

	ids        []string
	taskStates map[string]string
	verdicts   map[string]int    // by case: how many it has had
	approvals  map[string]string // by id: its state
	outcomes   map[string]int
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) input() *events.ActionInput {
	w.link.Clock = w.link.Clock.Add(pick(w, time.Second, time.Second, time.Second, time.Second, time.Second, time.Second, 3*time.Minute))
	stamp := events.Stamp{Tenant: events.DefaultTenant, KeyID: pick(w, "key_a", "key_b"), Time: w.link.Clock}
	if overdue, _ := w.live.Overdue(stamp, 1000); len(overdue) > 0 && w.random.IntN(4) == 0 {
		return pick(w, overdue...)
	}
	if len(w.ids) > 0 && w.random.IntN(3) > 0 {
		id := pick(w, w.ids[max(0, len(w.ids)-4):]...)
		step := &events.Step{ID: id, ExitCode: new(0), Operation: pick(w, "judge", "judge", "self-judge", "approve", "approve", "reject", "complete", "fail", "abort", "expire")}
		step.Judgement = &events.Judgement{Verdict: pick(w, events.Allow, events.Allow, events.Review, events.Block)}
		return &events.ActionInput{Stamp: stamp, Step: step}
	}
	in, err := (&admit.Admitter{}).Action(w.store.Latest(), stamp, &events.Action{
		Command: pick(w, "ls", "git reset --hard", "git reset --hard", "git reset --hard", "rm -rf /", "whoami"), Agent: new("a"), Tier: new(0),
		Session: new(fmt.Sprint(w.link.Seq / 20)), Task: new(w.random.IntN(3) == 0), TimeoutSeconds: new(60),
		Gate2Mode: new(pick(w, "", "", "", "api", "self")), EventID: new(pick(w, "", "", "", fmt.Sprint(w.link.Seq/9))),
	})
	testenv.Must(w.t, err)
	return in
}

func (w *world) step() {
	t, in := w.t, w.input()
	if w.live.Moot(in) {
		return
	}
	w.link.Seq++
	encode := func(state *actions.State) (*events.ActionVerdict, []byte) {
		v := state.Decide(w.store.Latest(), w.link, in)
		value, err := events.Actions.Verdicts.Encode(v)
		testenv.Must(t, err)
		return v, value
	}
	_, first := encode(w.live)
	v, value := encode(w.live)
	if _, other := encode(w.restored); !bytes.Equal(first, value) || !bytes.Equal(other, value) {
		t.Fatalf("record %d was decided in two ways: %+v", w.link.Seq, v)
	}
	decoded, err := events.Actions.Verdicts.Decode(value)
	testenv.Must(t, err)
	w.live.Evolve(v)
	w.restored.Evolve(decoded)
	if w.random.IntN(40) == 0 {
		w.restored = snapshottest.Copy(w.restored, actions.New())
	}
	if !v.Retry && v.Rejection == nil {
		w.observe(v)
	}
}

func (w *world) observe(v *events.ActionVerdict) {
	t, id := w.t, v.CaseID()
	if v.Case != nil && v.Subject == nil {
		w.ids = append(w.ids, id)
	}
	if v.Decision != nil && v.Decision.AuditID == id {
		w.verdicts[id]++
	}
	for _, state := range v.TaskStates {
		if !tasks.Legal(w.taskStates[id], state) || state == tasks.Executing && !v.Case.Decision.Allowed() {
			t.Fatalf("task %s went from %s to %s under %+v", id, w.taskStates[id], state, v.Case.Decision)
		}
		w.taskStates[id] = state
		w.note(v, state)
	}
	if v.ApprovalChanged {
		if v.Case.Approval == events.ApprovalApproved && v.Input.Stamp.KeyID == v.Subject.Stamp.KeyID {
			t.Fatalf("%s was approved by the key that asked", id)
		}
		w.approvals[id] = v.Case.Approval
		w.note(v, v.Case.Approval)
	}
	if v.Used != nil {
		if w.approvals[v.Used.ID] != events.ApprovalApproved {
			t.Fatalf("approval %s was used when it was %s", v.Used.ID, w.approvals[v.Used.ID])
		}
		w.approvals[v.Used.ID] = v.Used.Approval
		w.note(v, v.Used.Approval)
	}
	if command := v.Action().Command; v.Decision.Allowed() && command != "ls" && command != "whoami" && v.Used == nil {
		t.Fatalf("%s was allowed without an approval", command)
	}
}

// note counts an outcome, and checks the OCSF records of the first of each.
func (w *world) note(v *events.ActionVerdict, outcome string) {
	if w.outcomes[outcome]++; w.outcomes[outcome] > 1 {
		return
	}
	for _, record := range ocsf.OfAction(v) {
		text, err := record.JSON()
		if problems := testenv.OCSFProblems(w.t, string(text)); err != nil || problems != nil {
			w.t.Errorf("%v %v in %s", err, problems, text)
		}
	}
}

func TestRandomHistoriesKeepEveryPromise(t *testing.T) {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(4, 4)), store: controltest.New(t), live: actions.New(), restored: actions.New(),
		link: events.Link{Clock: controltest.Now}, taskStates: map[string]string{}, verdicts: map[string]int{}, approvals: map[string]string{}, outcomes: map[string]int{},
	}
	_ = w.store.Try(control.Update, control.Tenants, events.DefaultTenant, `{"approvalSeconds":400}`)
	for range 5000 {
		w.step()
	}
	// Left alone, everything closes, and has had exactly one verdict.
	for len(w.live.Open()) > 0 {
		w.link.Clock, w.link.Seq = w.link.Clock.Add(time.Hour), w.link.Seq+1
		overdue, _ := w.live.Overdue(events.Stamp{Time: w.link.Clock}, 1)
		v := w.live.Decide(w.store.Latest(), w.link, overdue[0])
		w.live.Evolve(v)
		w.observe(v)
	}
	for _, id := range w.ids {
		if w.verdicts[id] != 1 {
			t.Fatalf("%s has %d verdicts", id, w.verdicts[id])
		}
	}
	if len(w.outcomes) != len(tasks.States)+6 {
		t.Errorf("not every state was reached: %v", w.outcomes)
	}
}
