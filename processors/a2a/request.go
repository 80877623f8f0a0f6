package a2a

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails"
)

// Limits on the tasks and contexts that one request, reply or event names.
const (
	MaxRequestIDs = 256
	MaxReplyIDs   = 1000
)

// A Request is a caller's, as far as it could be read.
type Request struct {
	Route
	// Old is set for A2A 0.3.
	Old, IsREST bool
	// Document is nil if there is no body. Params are those of JSON-RPC, or the body of REST.
	Document *Document
	Params   Value
	Named
	// Guardrails are those that the caller adds.
	Guardrails []string
	// Pushes are the push configurations that it sets.
	Pushes []Value
	// Beside is the text of its URL.
	Beside []guardrails.Text

	id string
}

// Named lists tasks and contexts.
type Named struct{ Tasks, Contexts []string }

// Dialect names the request's version and binding.
func (r *Request) Dialect() string {
	version, binding := "1.0", "jsonrpc"
	if r.Old {
		version = "0.3"
	}
	if r.IsREST {
		binding = "rest"
	}
	return version + "-" + binding
}

// NewRequest returns a request whose body is yet to be read.
func NewRequest(route Route) *Request {
	return &Request{Route: route, Old: route.old, IsREST: route.Operation != "", id: "null"}
}

// Read takes the query and the body. Other methods are those of JSON-RPC that are let through beside A2A's.
func (r *Request) Read(query url.Values, body []byte, otherMethods []string) *Error {
	if len(body) > 0 || !r.IsREST {
		var err error
		if r.Document, err = Parse(body); err != nil {
			return ErrorOf(err)
		}
		if r.Params = r.Document.Root(); !r.Params.is('{') {
			return InvalidRequest.Because("the body must be one JSON object; batches are not served")
		}
	}
	if !r.IsREST {
		if err := r.readEnvelope(otherMethods); err != nil {
			return err
		}
	}
	// An agent that ignores the path would take it for another call than was checked.
	if r.IsREST && r.Params.Get("jsonrpc", "method").Exists() {
		return InvalidRequest.Because("a JSON-RPC call cannot be sent to a REST path")
	}
	if r.Task != "" {
		r.Tasks = []string{r.Task}
	}
	return cmp.Or(r.readQuery(query), r.walk(r.Params, r.Operation == CreatePush), r.readParams())
}

func (r *Request) readEnvelope(otherMethods []string) *Error {
	root := r.Params
	if id := root.Member("id"); id.is('{') || id.is('[') {
		return InvalidRequest.Because("id must be a string or a number")
	} else if id.Exists() {
		r.id = id.Raw()
	}
	method := root.Get("method")
	r.Params = root.Get("params")
	if r.Operation, r.Old = operationOf(method.String()); slices.Contains(otherMethods, method.String()) {
		r.Operation = cmp.Or(r.Operation, method.String())
	}
	switch {
	case !method.is('"'):
		return InvalidRequest.Because("method is required")
	case r.Operation == "":
		return NoSuchMethod.Because("the gateway serves no such method")
	case r.Params.Exists() && !r.Params.is('{'):
		return InvalidParams.Because("params must be an object")
	}
	return unambiguous(root)
}

// unambiguous refuses an object in which two readers could take different members for the same one.
func unambiguous(object Value) *Error {
	var names []string
	for member := range object.Items() {
		names = append(names, fold(member.Key()))
	}
	slices.Sort(names)
	if count := len(names); len(slices.Compact(names)) < count {
		return InvalidRequest.Because("two names in an object differ only in case or underscores")
	}
	return nil
}

func (r *Request) readQuery(query url.Values) *Error {
	if path := strings.Join(slices.Concat(r.Base, r.Rest), " "); path != "" {
		r.Beside = append(r.Beside, guardrails.Text{Value: path})
	}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		name := fold(key[strings.LastIndexByte(key, '.')+1:])
		if name == "url" || name == "method" || name == "params" {
			return InvalidRequest.Because("%s cannot be given in the query", name)
		}
		for _, value := range query[key] {
			text := guardrails.Text{Name: key, Value: value}
			if ids[name] {
				text.Name = ""
			}
			r.Beside = append(r.Beside, guardrails.Text{Value: key}, text)
			r.note(name, value)
			r.noteOwn(name, value)
		}
	}
	return nil
}

// note takes a member that names a task or a context wherever it stands.
func (n *Named) note(name, id string) {
	switch name {
	case "taskid", "referencetaskids":
		n.Tasks = with(n.Tasks, id)
	case "contextid":
		n.Contexts = with(n.Contexts, id)
	}
}

// noteOwn takes a parameter that names a task in some operations.
func (r *Request) noteOwn(name, id string) {
	isOfTask := r.Operation == GetTask || r.Operation == CancelTask || r.Operation == Subscribe
	if name == "id" && (isOfTask || r.Old && !r.IsREST && isPushOperation(r.Operation) && r.Operation != CreatePush) {
		r.Tasks = with(r.Tasks, id)
	}
	if path, ok := strings.CutPrefix(id, "tasks/"); ok && (name == "name" || name == "parent") {
		task, _, _ := strings.Cut(path, "/")
		r.Tasks = with(r.Tasks, task)
	}
}

func isPushOperation(operation string) bool { return strings.Contains(operation, "PushNotification") }

func with(list []string, id string) []string {
	if id == "" || len(list) > MaxReplyIDs || slices.Contains(list, id) {
		return list
	}
	return append(list, id)
}

func (r *Request) walk(v Value, inConfiguration bool) *Error {
	if v.is('{') {
		if err := unambiguous(v); err != nil {
			return err
		}
	}
	for member := range v.Items() {
		name := fold(member.Key())
		switch {
		case name == "data" || name == "metadata" || name == "parts":
			continue
		case name == "url" && inConfiguration && member.Exists():
			r.Pushes = append(r.Pushes, v)
		case member.is('['):
			for id := range member.Items() {
				r.note(name, id.String())
			}
		case name == "name" && inConfiguration:
			r.noteOwn(name, member.String())
		default:
			r.note(name, member.String())
		}
		if err := r.walk(member, inConfiguration || name == "configuration"); err != nil {
			return err
		}
	}
	return nil
}

// Message returns the message that is sent, if any.
func (r *Request) Message() Value { return r.Params.Get("message", "request", "msg") }

func (r *Request) readParams() *Error {
	for member := range r.Params.Items() {
		r.noteOwn(fold(member.Key()), member.String())
	}
	if isPushOperation(r.Operation) && len(r.Tasks) == 0 {
		r.Tasks = with(nil, r.Params.Get("id").String())
	}
	for _, holder := range []Value{r.Params, r.Message()} {
		list := holder.Get("metadata").Member("guardrails")
		if list.Exists() && !list.is('[') {
			return InvalidParams.Because("metadata.guardrails must be a list of names")
		}
		for name := range list.Items() {
			r.Guardrails = with(r.Guardrails, name.String())
		}
	}
	if !r.fit(MaxRequestIDs) {
		return InvalidParams.Because("a request can name %d tasks and contexts, each of up to %d bytes", MaxRequestIDs, events.MaxNameBytes)
	}
	return nil
}

func (n *Named) fit(limit int) bool {
	all := slices.Concat(n.Tasks, n.Contexts)
	return len(all) <= limit && !slices.ContainsFunc(all, func(id string) bool { return len(id) > events.MaxNameBytes })
}

// ExemptCredentials hides what a push configuration is meant to carry to the agent and back.
func ExemptCredentials(configuration Value) {
	configuration.Get("token").Exempt()
	configuration.Get("authentication").Get("credentials").Exempt()
}
