package events

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// The operations of a Step.
const (
	StepJudge     = "judge"
	StepSelfJudge = "self-judge"
	StepApprove   = "approve"
	StepReject    = "reject"
	StepComplete  = "complete"
	StepFail      = "fail"
	StepAbort     = "abort"
	StepExpire    = "expire"
)

// What a Case can await.
const (
	AwaitJudge     = "judge"
	AwaitSelfJudge = "self-judge"
	AwaitApproval  = "approval"
	AwaitUse       = "use"
	AwaitOutcome   = "outcome"
)

// The states of an approval.
const (
	ApprovalPending   = "pending"
	ApprovalApproved  = "approved"
	ApprovalRejected  = "rejected"
	ApprovalExpired   = "expired"
	ApprovalUsed      = "used"
	ApprovalWithdrawn = "withdrawn"
)

// The statuses of an Outcome.
const (
	OutcomeCompleted = "completed"
	OutcomeFailed    = "failed"
)

// Action returns the action that a verdict is about: its own input, or for a step the case's first.
func (v *ActionVerdict) Action() *ActionInput {
	if v.Subject != nil {
		return v.Subject
	}
	return &v.Input
}

// CaseID returns the audit id of the action that a verdict is about.
func (v *ActionVerdict) CaseID() string {
	if v.Case != nil {
		return v.Case.ID
	}
	return v.Decision.AuditID
}

// Approvals returns the cases whose approval this record opened or moved on.
func (v *ActionVerdict) Approvals() (cases []*Case) {
	if v.Used != nil {
		cases = append(cases, v.Used)
	}
	if v.ApprovalChanged {
		cases = append(cases, v.Case)
	}
	return cases
}

// Evaluated reports whether this record holds a new verdict of the gates.
func (v *ActionVerdict) Evaluated() bool { return v.Decision != nil && !v.Retry && !v.Input.ScopeOnly }

// Results returns what sluice.out.<tenant> carries for this verdict: one for each input from the Kafka door that it answers.
func (v *ActionVerdict) Results() (results []*Result) {
	for _, in := range []*ActionInput{&v.Input, v.Subject} {
		if in == nil || in.Stamp.Origin == nil {
			continue
		}
		result := newResult(Actions.Name, &in.Stamp, v.Decision, v.Rejection)
		result.Agent, result.Session = v.Action().Agent, v.Action().Session
		if c := v.Case; c != nil && c.Awaiting != AwaitJudge {
			if v.Decision == nil || c.TaskState != "" {
				result.Decision = &c.Decision
			}
			result.TaskState, result.Approval = c.TaskState, c.Approval
			result.Allowed = result.Decision.Allowed() && (c.TaskState == "" || c.Awaiting == AwaitOutcome)
		}
		results = appendResult(results, result, v.Retry)
	}
	return results
}

// Message returns the message that a verdict is about.
func (v *MessageVerdict) Message() *MessageInput {
	if v.Subject != nil {
		return v.Subject
	}
	return &v.Input
}

// ContentHash is of the content as it is stored and delivered.
func (m *MessageInput) ContentHash() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(m.Content)))
}

// Evaluated reports whether this record holds a new verdict.
func (v *MessageVerdict) Evaluated() bool { return v.Decision != nil && !v.Retry }

// Results is as for an ActionVerdict.
func (v *MessageVerdict) Results() []*Result {
	message := v.Message()
	if message.Stamp.Origin == nil {
		return nil
	}
	result := newResult(Messages.Name, &message.Stamp, v.Decision, v.Rejection)
	result.Agent = message.From
	return appendResult(nil, result, v.Retry)
}

func newResult(stream string, stamp *Stamp, decision *Decision, rejection *Rejection) *Result {
	result := &Result{
		Stream: stream, EventID: stamp.EventID, Partition: stamp.Origin.Partition, Offset: stamp.Origin.Offset,
		Allowed: decision.Allowed(), Decision: decision, Rejection: rejection,
	}
	if _, _, ours := ParseInTopic(stamp.Origin.Topic); !ours {
		result.Topic = stamp.Origin.Topic
	}
	return result
}

// appendResult holds a result back while the judge is awaited. A retry would get none later, so it is told.
func appendResult(results []*Result, result *Result, retry bool) []*Result {
	if result.Decision == nil && result.Rejection == nil {
		if !retry {
			return results
		}
		result.Rejection = Reject(CodePending, "the first event with this id is with the judge, and its result will follow")
	}
	return append(results, result)
}

// A Hearing is a text that waits for Gate 2's judge.
type Hearing struct {
	ID, Tenant string
	Question
	Deadline time.Time
	// Evidence is what the judge is shown, as a JSON object. It is masked.
	Evidence string
}

// A Query asks a partition's owner about its state. It is not an event, and leaves no record.
type Query struct {
	Kind, Tenant, ID string
	// While, if set, holds the answer back for as long as the case awaits this.
	While string
	// After and Limit choose a page.
	After string
	Limit int
	// Month is the time within the month whose tasks are counted.
	Month time.Time
	// These are for the streams of their names.
	Delegation *DelegationQuery
	Block      *BlockQuery
}

// The kinds of Query.
const (
	QueryCase      = "case"
	QueryApprovals = "approvals"
	QueryTasks     = "tasks"
	QueryHistory   = "history"
)

// MaxAnswerBytes is roughly where an owner ends a page, so that it fits one record.
const MaxAnswerBytes = 256 << 10

// A QueryAnswer has the fields that its kind of Query asks for. Nobody may change what they point to.
type QueryAnswer struct {
	Cases    []OpenCase
	Messages []*MessageVerdict
	Attempt  *Attempt
	Count    int64
	// More is set if the page was cut short.
	More bool

	Delegation *DelegationAnswer
	Block      *BlockAnswer
}

// An OpenCase is a case with its first input.
type OpenCase struct {
	Case   *Case
	Action *ActionInput
}

// MarshalBinary is for gob, which on its own would turn a pointer to 0 into nil.
func (c OpenCase) MarshalBinary() ([]byte, error) {
	return Actions.Verdicts.Encode(&ActionVerdict{Input: *c.Action, Case: c.Case})
}

// UnmarshalBinary is the inverse.
func (c *OpenCase) UnmarshalBinary(data []byte) error {
	v, err := Actions.Verdicts.Decode(data)
	if err == nil {
		c.Case, c.Action = v.Case, new(v.Input)
	}
	return err
}

// Cursor orders cases by when they were opened.
func (c OpenCase) Cursor() string {
	return fmt.Sprintf("%013d.%s", c.Action.Stamp.Time.UnixMilli(), c.Case.ID)
}

// ErrBadCursor is the rejection of a cursor that no page gave.
var ErrBadCursor = Reject(CodeInvalid, "cursor must be the nextCursor of an earlier page")
