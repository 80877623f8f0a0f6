package firewall

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/rules"
	"example.com/sluice/processors/firewall/windows"
)

// exampleGap is the time between the commands of a sequence's example.
const exampleGap = 5 * time.Second

// LoadPack reads a user's pack, and checks it against its own examples and safer ways.
// The name, usually the file's, is used in errors and names a pack that gives no name itself.
func LoadPack(name string, text []byte) (*rules.Pack, error) {
	pack, err := rules.Parse(name, text)
	if err != nil {
		return nil, err
	}
	f, err := New(pack)
	if err != nil {
		return nil, err
	}
	if err := f.check(pack); err != nil {
		return nil, fmt.Errorf("pack %s: %w", name, err)
	}
	return pack, nil
}

// check tries the examples and the safer ways of one of the firewall's packs.
func (f *Firewall) check(pack *rules.Pack) error {
	var errs []error
	try := func(advice *rules.Advice, must, mustNot [][]string) {
		for i, commands := range slices.Concat(must, mustNot) {
			fired := slices.ContainsFunc(f.play(commands), func(o events.Objection) bool { return o.Rule == advice.ID })
			if i < len(must) && !fired {
				errs = append(errs, fmt.Errorf("rule %q must match %q, and does not", advice.ID, commands))
			} else if i >= len(must) && fired {
				errs = append(errs, fmt.Errorf("rule %q must not match %q, and does", advice.ID, commands))
			}
		}
		for _, command := range advice.Commands() {
			if objections := f.play([]string{command}); len(objections) > 0 {
				errs = append(errs, fmt.Errorf("rule %q suggests %q, which rule %q stops", advice.ID, command, objections[0].Rule))
			}
		}
	}
	for _, r := range pack.Rules {
		try(&r.Advice, slices.Collect(slices.Chunk(r.Must, 1)), slices.Collect(slices.Chunk(r.MustNot, 1)))
	}
	for _, s := range pack.Sequences {
		try(&s.Advice, s.Must, s.MustNot)
	}
	return errors.Join(errs...)
}

// play sends commands through both gates as one session, and returns the objections to the last.
func (f *Firewall) play(commands []string) (objections []events.Objection) {
	state := windows.New()
	for i, text := range commands {
		e := windows.Event{AuditID: strconv.Itoa(i), Time: time.Unix(0, 0).Add(time.Duration(i) * exampleGap)}
		objections = f.judge(state, e, Command{Text: text})
	}
	return objections
}

// judge sends one command through both gates, records it, and returns the objections, gravest first.
func (f *Firewall) judge(state *windows.State, e windows.Event, c Command) []events.Objection {
	in := f.Inspect(c)
	if in.Verdict() != events.Block {
		in.Objections = gravestFirst(append(in.Objections, f.Correlate(state, e, &in)...))
	}
	state.Record(e, in.Facts, in.Verdict(), e.Time)
	return in.Objections
}
