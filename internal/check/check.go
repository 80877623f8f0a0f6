// Package check judges actions without a server or a log, through the same admission and processor as the live service.
package check

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/rules"
)

// step is how long after its session's last action one without a time comes.
const step = 5 * time.Second

// A Checker judges actions in order.
type Checker struct {
	policy   control.Policy
	admitter *admit.Admitter
	machine  *stream.Machine[events.ActionInput, events.ActionVerdict]
	// An agent's new session follows its last, so that patterns across sessions see them in order.
	agents   map[string]time.Time
	sessions map[[2]string]time.Time
}

// epoch is the partition's clock. It stands still, so that no window is evicted by another session's times.
var epoch = time.UnixMilli(0).UTC()

// New returns a Checker of the built-in rules and some packs, whose YAML is given by name.
func New(packs map[string]string) (*Checker, error) {
	store := control.NewStore()
	apply := func(kind *control.Kind, id string, resource events.Resource) error {
		change := &events.PolicyChange{Stamp: events.Stamp{Tenant: events.DefaultTenant}, Operation: control.Create, Kind: kind.Name, ID: id, Resource: resource}
		if verdict := store.Apply(change); verdict.Rejection != nil {
			return verdict.Rejection
		}
		return nil
	}
	err := apply(control.Tenants, events.DefaultTenant, events.Resource{Tenant: &events.Tenant{History: true}})
	for name, source := range packs {
		err = errors.Join(err, apply(control.Packs, name, events.Resource{Pack: &events.Pack{Source: source}}))
	}
	return &Checker{
		policy: store.Latest(), admitter: &admit.Admitter{Key: []byte("check")}, machine: stream.NewMachine(stream.Actions, 0),
		agents: map[string]time.Time{}, sessions: map[[2]string]time.Time{},
	}, err
}

// Check returns the verdict on the next action. One with neither agent nor session stands alone.
func (c *Checker) Check(action *events.Action) (*events.ActionVerdict, error) {
	if action.Report != nil {
		return nil, errors.New("a task's report needs a server")
	}
	in, err := c.admitter.Action(c.policy, events.Stamp{Tenant: events.DefaultTenant, Time: epoch, PolicyVersion: c.policy.Version}, action)
	if err != nil {
		return nil, err
	}
	in.Gate2Mode = events.ModeSkip // there is no judge to ask
	if in.GroundRules != "" {
		return nil, errors.New("ground rules need a server")
	}
	if in.Agent == admit.Anonymous && in.Session == "" {
		in.Agent = "" // no other action has this name, and nothing is remembered under it
	} else {
		c.setTime(in)
	}
	verdict := c.machine.State().Decide(c.policy, c.machine.Link(in, 0, 0), in)
	remembered := verdict
	if in.Agent == "" {
		remembered = &events.ActionVerdict{Link: verdict.Link, Retry: true}
	}
	c.machine.Evolve(remembered, stream.Hash{})
	if verdict.Rejection != nil {
		return nil, verdict.Rejection
	}
	return verdict, nil
}

func (c *Checker) setTime(in *events.ActionInput) {
	session := [2]string{in.Agent, in.Session}
	if in.OccurredAt == nil {
		last, ok := c.sessions[session]
		if !ok {
			if last, ok = c.agents[in.Agent]; !ok {
				last = epoch
			}
		}
		in.OccurredAt = new(last.Add(step))
	}
	c.sessions[session], c.agents[in.Agent] = *in.OccurredAt, *in.OccurredAt
}

func (c *Checker) firewall() *firewall.Firewall {
	gates, _ := c.policy.Firewall(events.DefaultTenant) // New has checked that the packs load
	return gates
}

// Rules lists the rules in use.
func (c *Checker) Rules() []rules.Info { return c.firewall().Rules() }

// A Result is the outcome of one line.
type Result struct {
	Line int `json:"line"`
	*events.Answer
	// Effects are what Gate 1 understood the command to do.
	Effects []string `json:"effects,omitzero"`
	Error   string   `json:"error,omitempty"`
	Command string   `json:"-"`
}

// File judges JSON Lines, and calls print for each line in order. It returns how many got no verdict.
func (c *Checker) File(in io.Reader, out io.Writer, explain bool, print func(io.Writer, *Result) error) (failed int, err error) {
	buffered := bufio.NewWriterSize(out, 64<<10)
	for line, err := range events.Lines(in) {
		if err != nil {
			return failed, errors.Join(fmt.Errorf("line %d: %w", line.Number, err), buffered.Flush())
		}
		result := c.line(line, explain)
		if result.Error != "" {
			failed++
		}
		if err = print(buffered, result); err == nil && line.Idle {
			err = buffered.Flush()
		}
		if err != nil {
			return failed, err
		}
	}
	return failed, buffered.Flush()
}

func (c *Checker) line(line events.Line, explain bool) *Result {
	var verdict *events.ActionVerdict
	action, err := events.ParseAction(line.Text)
	if err == nil {
		verdict, err = c.Check(action)
	}
	if err != nil {
		return &Result{Line: line.Number, Answer: &events.Answer{Backend: events.Backend}, Error: c.admitter.Mask(err.Error())}
	}
	result := &Result{Line: line.Number, Answer: verdict.Decision.Answer(), Command: verdict.Input.Command}
	result.EventID = verdict.Input.Stamp.EventID
	if explain {
		inspection := c.firewall().Inspect(actions.CommandOf(&verdict.Input))
		result.Effects = append([]string{}, inspection.Explain()...)
	}
	return result
}

// PrintJSON prints a result as one line of JSON.
func PrintJSON(w io.Writer, result *Result) error {
	if err := json.MarshalWrite(w, result, events.LenientText); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
