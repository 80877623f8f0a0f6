package policyfile

import "net/http"

// A Step is a change as people read it, with the request that makes it.
type Step struct {
	Title   string   `json:"title"`
	Diff    []string `json:"diff"`
	Request Request  `json:"request"`
}

// A Request is a call of the API.
type Request struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Body   any    `json:"body,omitzero"`
}

// Steps plans a policy file, or a rule pack that is to join the others. The name is that of a pack that has none itself.
func Steps(current File, name, text string) (steps []Step, err error) {
	wanted, err := parseEither(current, name, text)
	if err != nil {
		return nil, err
	}
	changes, err := Plan(current, wanted)
	for _, change := range changes {
		steps = append(steps, Step{change.Title(), change.Diff(), change.request()})
	}
	return steps, err
}

func (c Change) request() Request {
	switch {
	case c.Before == nil:
		return Request{http.MethodPost, "/v1/" + c.After.Kind.Plural(), c.After.body()}
	case c.After == nil:
		return Request{http.MethodDelete, c.path(), nil}
	}
	return Request{http.MethodPatch, c.path(), c.After.body()}
}
