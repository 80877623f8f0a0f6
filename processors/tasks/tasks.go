// Package tasks is the state machine of a task. The agent runs the command; Sluice only follows it.
package tasks

import (
	"slices"

	"example.com/sluice/events"
)

// The states of a task.
const (
	Pending    = "PENDING"
	Validating = "VALIDATING"
	Approved   = "APPROVED"
	Executing  = "EXECUTING"
	Completed  = "COMPLETED"
	Failed     = "FAILED"
	Aborted    = "ABORTED"
)

// States lists them in the order that a task can meet them.
var States = []string{Pending, Validating, Approved, Executing, Completed, Failed, Aborted}

var successors = map[string][]string{
	"":         {Pending},
	Pending:    {Validating},
	Validating: {Approved, Failed, Aborted},
	Approved:   {Executing},
	Executing:  {Completed, Failed, Aborted},
}

// Legal reports whether a task can go straight from one state to another. A new task comes from "".
func Legal(from, to string) bool { return slices.Contains(successors[from], to) }

// Status returns the API's one word for a task in a state, under the decision that it has.
func Status(state string, decision *events.Decision) string {
	switch {
	case state == Executing || state == Approved:
		return "running"
	case state == Completed:
		return "completed"
	case state == Aborted:
		return "aborted"
	case state == Failed && decision.Allowed():
		return "failed"
	case state == Failed:
		return "blocked"
	case state == Validating && decision.Verdict == events.Review:
		return "review"
	}
	return "validating"
}

// Operation returns the step that a report's status asks for, or "".
func Operation(status string) string {
	return map[string]string{"completed": events.StepComplete, "failed": events.StepFail, "aborted": events.StepAbort}[status]
}
