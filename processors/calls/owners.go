package calls

import (
	"crypto/sha256"
	"slices"
	"strings"

	"example.com/sluice/events"
)

// generationSize is how many of a tenant's tasks and contexts a partition is sure to remember. Using one makes it new again.
const generationSize = 250_000

// A digest is short, but too long for a caller to find another text with the same.
type digest [12]byte

func digestOf(parts ...string) digest {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return digest(sum[:])
}

func taskKey(agent, id string) digest { return digestOf("task", agent, id) }

// contextKey ignores case, as an agent that parses UUIDs does. A caller may choose any context that is not taken.
func contextKey(agent, id string) digest { return digestOf("context", agent, strings.ToLower(id)) }

// owners says whose each task and context is. Nil is empty.
type owners struct {
	New, Old map[digest]digest
	Forgot   bool
}

func (o *owners) get(key digest) (owner digest, known bool) {
	if o == nil {
		return owner, false
	}
	if owner, known = o.New[key]; !known {
		owner, known = o.Old[key]
	}
	return owner, known
}

// foreignTasks returns those that a caller may not reach. One that is unknown was made behind the gateway, or has been forgotten.
func (o *owners) foreignTasks(agent string, request *events.CallRequest, tasks []string) []string {
	return slices.DeleteFunc(slices.Clone(tasks), func(id string) bool {
		owner, known := o.get(taskKey(agent, id))
		return known && owner == digestOf(request.Owner) || !known && request.Operator && !events.Value(o).Forgot
	})
}

func (o *owners) foreignContexts(agent string, request *events.CallRequest) []string {
	return slices.DeleteFunc(slices.Clone(request.Contexts), func(id string) bool {
		owner, known := o.get(contextKey(agent, id))
		return !known || owner == digestOf(request.Owner)
	})
}

// claim gives a caller what is nobody's yet.
func (o *owners) claim(agent, caller string, tasks, contexts []string) {
	keep := func(key digest) {
		owner, known := o.get(key)
		if !known {
			owner = digestOf(caller)
		}
		if o.New == nil || len(o.New) >= generationSize {
			o.New, o.Old, o.Forgot = map[digest]digest{}, o.New, o.Forgot || len(o.Old) > 0
		}
		o.New[key] = owner
	}
	for _, id := range tasks {
		keep(taskKey(agent, id))
	}
	for _, id := range contexts {
		keep(contextKey(agent, id))
	}
}
