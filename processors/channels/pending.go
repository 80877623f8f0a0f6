package channels

import (
	"strconv"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/judging"
)

// Answer answers a query. If wait is set, it should be asked again once its message has been judged.
func (s *State) Answer(q *events.Query) (answer *events.QueryAnswer, wait bool) {
	answer = &events.QueryAnswer{}
	switch q.Kind {
	case events.QueryCase:
		if entry := s.hearings.Get(q.ID); entry != nil && entry.Value.Message().Stamp.Tenant == q.Tenant {
			answer.Messages, wait = []*events.MessageVerdict{entry.Value}, !entry.Closed
		}
	case events.QueryHistory:
		s.history(q, answer)
	}
	return answer, wait
}

// history gives as much of a page as is at hand, newest first. Count is the number that the page starts at.
func (s *State) history(q *events.Query, answer *events.QueryAnswer) {
	c := s.channels[channelKey{q.Tenant, q.ID}]
	answer.Count = c.Delivered
	if before, err := strconv.ParseInt(q.After, 10, 64); err == nil {
		answer.Count = max(0, min(c.Delivered, before-1))
	}
	size := 0
	for i := len(c.recent) - 1 - int(c.Delivered-answer.Count); i >= 0 && len(answer.Messages) < q.Limit; i-- {
		if size += sizeOf(c.recent[i]); size > events.MaxAnswerBytes && len(answer.Messages) > 0 {
			answer.More = true
			return
		}
		answer.Messages = append(answer.Messages, c.recent[i])
	}
}

// Moved returns the id of the message that a verdict sent to the judge, or took back.
func (s *State) Moved(v *events.MessageVerdict) []string {
	switch {
	case v.Subject != nil:
		return []string{v.Decision.AuditID}
	case v.Pending != "" && !v.Retry:
		return []string{v.Pending}
	}
	return nil
}

// Open returns the ids of the messages that wait for the judge.
func (s *State) Open() []string { return s.hearings.Open() }

// Hearing returns what the judge is to be asked about a message, or nil if it is not waiting for that.
func (s *State) Hearing(id string) *events.Hearing {
	entry := s.hearings.Get(id)
	if entry == nil || entry.Closed {
		return nil
	}
	v := entry.Value
	return &events.Hearing{ID: id, Tenant: entry.Account, Question: *v.Question, Deadline: entry.Time, Evidence: judging.MessageEvidence(&v.Input)}
}

// Judged returns the input that brings a judgement back.
func Judged(stamp events.Stamp, id string, judgement *events.Judgement) *events.MessageInput {
	return &events.MessageInput{Stamp: stamp, Judges: id, Judgement: judgement}
}

// Overdue returns the inputs for up to limit deadlines that have come, and the earliest deadline of all.
func (s *State) Overdue(stamp events.Stamp, limit int) (inputs []*events.MessageInput, earliest time.Time) {
	for _, entry := range s.hearings.Overdue(stamp.Time, limit) {
		stamp.Tenant = entry.Account
		inputs = append(inputs, Judged(stamp, entry.ID, events.JudgeLate()))
	}
	return inputs, s.hearings.Next()
}

// Moot reports whether an input is a judgement that another came before. It needs no record.
func (s *State) Moot(in *events.MessageInput) bool {
	if in.Judgement == nil {
		return false
	}
	entry := s.hearings.Get(in.Judges)
	return entry == nil || entry.Closed
}
