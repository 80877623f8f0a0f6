package a2a

import (
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/events"
)

var errTooManyIDs = events.Reject(events.CodeTooLarge, "it names over %d tasks, or has an id of over %d bytes", MaxReplyIDs, events.MaxNameBytes)

// NamedIn returns the task and the context that the answer to a message is about.
func NamedIn(d *Document) (named Named, err error) {
	body := bodyOf(d)
	named.note("taskid", body.Get("taskid").String())
	named.note("contextid", body.Get("contextid").String())
	if !body.Get("parts", "content", "messageid").Exists() && (body != Payload(d) || !body.Get("jsonrpc").Exists()) {
		named.note("taskid", body.Get("id").String())
	}
	if !named.fit(MaxReplyIDs) {
		return named, errTooManyIDs
	}
	return named, nil
}

func listOf(d *Document) Value {
	if payload := Payload(d); !payload.is('[') {
		return payload.Get("tasks")
	}
	return Payload(d)
}

// Listed returns the ids of the tasks in a list.
func Listed(d *Document) (tasks []string, err error) {
	for task := range listOf(d).Items() {
		tasks = with(tasks, task.Get("id").String())
	}
	if !(&Named{Tasks: tasks}).fit(MaxReplyIDs) {
		return nil, errTooManyIDs
	}
	return tasks, nil
}

// Without returns a list that lacks some tasks, and any that has no id.
func Without(d *Document, foreign []string) (*Document, error) {
	var kept []string
	dropped := 0
	for task := range listOf(d).Items() {
		if id := task.Get("id").String(); id == "" || slices.Contains(foreign, id) {
			dropped++
		} else {
			kept = append(kept, task.Raw())
		}
	}
	if dropped == 0 {
		return d, nil
	}
	listOf(d).Replace("[" + strings.Join(kept, ",") + "]")
	if total := Payload(d).Get("totalsize"); total.Exists() {
		count, _ := strconv.Atoi(total.String())
		total.Replace(strconv.Itoa(max(len(kept), count-dropped)))
	}
	return Parse([]byte(d.Text()))
}

// PushesIn returns the push configurations in the answer to an operation on them.
func PushesIn(operation string, d *Document) (configurations []Value) {
	var walk func(Value)
	walk = func(v Value) {
		if v.Get("url").Exists() {
			configurations = append(configurations, v)
		}
		for item := range v.Items() {
			walk(item)
		}
	}
	if isPushOperation(operation) {
		walk(Payload(d))
	}
	return configurations
}
