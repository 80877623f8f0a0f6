package actions

import (
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/judging"
)

// Answer answers a query. If wait is set, it should be asked again once its case has moved.
func (s *State) Answer(q *events.Query) (answer *events.QueryAnswer, wait bool) {
	answer = &events.QueryAnswer{}
	switch q.Kind {
	case events.QueryCase:
		if entry := s.cases.Get(q.ID); entry != nil && entry.Value.Action.Stamp.Tenant == q.Tenant {
			answer.Cases = []events.OpenCase{entry.Value}
			wait = q.While != "" && entry.Value.Case.Awaiting == q.While
		}
	case events.QueryTasks:
		answer.Count = s.tasks[monthOf(q.Tenant, q.Month)]
	case events.QueryApprovals:
		answer.Cases, answer.More = s.approvals(q)
	}
	return answer, wait
}

// approvals returns a page of a tenant's pending approvals, oldest first.
func (s *State) approvals(q *events.Query) (page []events.OpenCase, more bool) {
	type listed struct {
		cursor string
		open   events.OpenCase
	}
	var all []listed
	for id := range s.pending[q.Tenant] {
		if open := s.cases.Get(id).Value; open.Cursor() > q.After {
			all = append(all, listed{open.Cursor(), open})
		}
	}
	slices.SortFunc(all, func(a, b listed) int { return strings.Compare(a.cursor, b.cursor) })
	size := 0
	for _, next := range all {
		if size += sizeOf(next.open); len(page) == q.Limit || len(page) > 0 && size > events.MaxAnswerBytes {
			return page, true
		}
		page = append(page, next.open)
	}
	return page, false
}

// Moved returns the ids of the cases that a verdict opened or moved on.
func (s *State) Moved(v *events.ActionVerdict) (ids []string) {
	for _, c := range []*events.Case{v.Case, v.Used} {
		if c != nil && !v.Retry {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// Open returns the ids of all open cases.
func (s *State) Open() []string { return s.cases.Open() }

// Hearing returns what the judge is to be asked about a case, or nil if it is not waiting for that.
func (s *State) Hearing(id string) *events.Hearing {
	entry := s.cases.Get(id)
	if entry == nil || entry.Value.Case.Awaiting != events.AwaitJudge {
		return nil
	}
	c, action := entry.Value.Case, entry.Value.Action
	return &events.Hearing{ID: id, Tenant: action.Stamp.Tenant, Question: *c.Question, Deadline: c.Deadline, Evidence: judging.Evidence(action)}
}

// Judged returns the input that brings a judgement back.
func Judged(stamp events.Stamp, id string, judgement *events.Judgement) *events.ActionInput {
	return &events.ActionInput{Stamp: stamp, Step: &events.Step{Operation: events.StepJudge, ID: id, Judgement: judgement}}
}

// Overdue returns the inputs for up to limit deadlines that have come, and the earliest deadline of all.
func (s *State) Overdue(stamp events.Stamp, limit int) (inputs []*events.ActionInput, earliest time.Time) {
	for _, entry := range s.cases.Overdue(stamp.Time, limit) {
		stamp.Tenant = entry.Value.Action.Stamp.Tenant
		inputs = append(inputs, &events.ActionInput{Stamp: stamp, Step: &events.Step{Operation: events.StepExpire, ID: entry.ID}})
	}
	return inputs, s.cases.Next()
}

// Moot reports whether an input is a judgement or a deadline that something else came before. It needs no record.
func (s *State) Moot(in *events.ActionInput) bool {
	if in.Step == nil || in.Step.Operation != events.StepJudge && in.Step.Operation != events.StepExpire {
		return false
	}
	entry := s.cases.Get(in.Step.ID)
	if entry == nil || !slices.Contains(needs[in.Step.Operation], entry.Value.Case.Awaiting) {
		return true
	}
	return in.Step.Operation == events.StepExpire && entry.Time.After(in.Stamp.Time)
}
