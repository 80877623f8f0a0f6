// Package rules reads packs of rules and matches them against effects.
// Built-in packs and users' packs have the same format, which docs/firewall.md describes.
package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/windows"
)

// MaxPackBytes caps the text of one pack.
const MaxPackBytes = 256 << 10

// maxAdvice caps a reason or a safer way, since each is copied into verdicts.
const maxAdvice = 512

// Names that a sequence can use beside those of signals.
const (
	// Objection, as Then, is any Gate 1 objection to the current command.
	Objection = "objection"
	// File, as After, is an earlier command that wrote a file which feeds the Then effect.
	File = "file"
)

// Pack is a parsed pack. It must not be changed.
type Pack struct {
	Name, About string
	Rules       []*Rule
	Signals     []*Signal
	Sequences   []*Sequence
}

type packFile struct {
	Pack  string `yaml:"pack"`
	About string `yaml:"about"`
	// Options maps programs to those of their options that take a value.
	Options   map[string]string `yaml:"options"`
	Rules     []*Rule           `yaml:"rules"`
	Signals   []*Signal         `yaml:"signals"`
	Sequences []*Sequence       `yaml:"sequences"`
}

// Advice is what a rule tells the caller when it fires.
type Advice struct {
	ID      string `yaml:"id"`
	Verdict string `yaml:"verdict"`
	Reason  string `yaml:"reason"`
	// Safer has its commands in backquotes.
	Safer string `yaml:"safer"`
}

// Rule objects to a single effect (Gate 1).
type Rule struct {
	Advice  `yaml:",inline"`
	Match   `yaml:",inline"`
	Must    []string `yaml:"must"`
	MustNot []string `yaml:"must_not"`
}

// Signal names a kind of effect for sequences to speak of.
type Signal struct {
	Name  string `yaml:"name"`
	Match `yaml:",inline"`
	// PerCommand counts distinct commands, where the default is distinct targets.
	PerCommand bool `yaml:"per_command"`
}

// Sequence objects to a command because of those before it (Gate 3).
type Sequence struct {
	Advice  `yaml:",inline"`
	When    []Step     `yaml:"when"`
	Must    [][]string `yaml:"must"`
	MustNot [][]string `yaml:"must_not"`
}

// Step is one way in which a sequence fires: Count signals named After, then one named Then.
type Step struct {
	After  string        `yaml:"after"`
	Count  int           `yaml:"count"`
	Within time.Duration `yaml:"within"`
	// AllSessions looks at all of the agent's sessions.
	AllSessions bool   `yaml:"all_sessions"`
	Then        string `yaml:"then"`
}

// Info describes a rule or a sequence for people.
type Info struct {
	ID      string `json:"id"`
	Pack    string `json:"pack"`
	Gate    int    `json:"gate"`
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	Safer   string `json:"safer"`
	// Must and MustNot are examples. The commands of a Gate 3 example are joined by " → ".
	Must    []string `json:"must"`
	MustNot []string `json:"must_not"`
}

// Info describes the pack's rules, then its sequences.
func (p *Pack) Info() []Info {
	var all []Info
	add := func(a Advice, gate int, must, mustNot []string) {
		all = append(all, Info{a.ID, p.Name, gate, a.Verdict, a.Reason, a.Safer, must, mustNot})
	}
	flatten := func(examples [][]string) (joined []string) {
		for _, commands := range examples {
			joined = append(joined, strings.Join(commands, " → "))
		}
		return joined
	}
	for _, r := range p.Rules {
		add(r.Advice, 1, append([]string(nil), r.Must...), append([]string(nil), r.MustNot...))
	}
	for _, s := range p.Sequences {
		add(s.Advice, 3, flatten(s.Must), flatten(s.MustNot))
	}
	return all
}

// Commands returns the commands that the safer way suggests.
func (a *Advice) Commands() []string {
	var commands []string
	for i, part := range strings.Split(a.Safer, "`") {
		if i%2 == 1 {
			commands = append(commands, part)
		}
	}
	return commands
}

// Parse reads a pack and checks its form, but not its examples. The name is
// used in errors, and as the pack's name if the text gives none.
func Parse(name string, text []byte) (*Pack, error) {
	pack, err := parse(name, text)
	if err != nil {
		return nil, fmt.Errorf("pack %s: %w", name, err)
	}
	return pack, nil
}

func parse(name string, text []byte) (*Pack, error) {
	if len(text) > MaxPackBytes {
		return nil, fmt.Errorf("larger than %d KiB", MaxPackBytes>>10)
	}
	file := packFile{Pack: name}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, plain(err)
	}
	if !errors.Is(decoder.Decode(new(any)), io.EOF) {
		return nil, errors.New("more than one YAML document")
	}
	if len(file.Rules)+len(file.Sequences) == 0 {
		return nil, errors.New("has no rules or sequences")
	}
	valued := valuedOptions(file.Options)
	var errs []error
	note := func(what, id string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %q: %w", what, id, err))
		}
	}
	for _, r := range file.Rules {
		r = orEmpty(r)
		note("rule", r.ID, r.check(len(r.Must), len(r.MustNot)))
		note("rule", r.ID, r.compile(valued))
	}
	for _, s := range file.Signals {
		s = orEmpty(s)
		note("signal", s.Name, checkName(s.Name, Objection, File, windows.Blocked, windows.Overflow, windows.Directory))
		note("signal", s.Name, s.compile(valued))
	}
	for _, s := range file.Sequences {
		s = orEmpty(s)
		note("sequence", s.ID, s.check(len(s.Must), len(s.MustNot)))
		note("sequence", s.ID, s.checkSteps())
	}
	return &Pack{file.Pack, file.About, file.Rules, file.Signals, file.Sequences}, errors.Join(errs...)
}

// orEmpty lets a list's empty item fail the same checks as any other.
func orEmpty[T any](item *T) *T {
	if item == nil {
		return new(T)
	}
	return item
}

// plain rewrites the YAML library's errors without the names of Go types.
func plain(err error) error {
	typeErr, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return err
	}
	text := strings.Join(typeErr.Errors, "; ")
	return errors.New(regexp.MustCompile(`field (\S+) not found in type [\w.]+`).ReplaceAllString(text, `unknown field "$1"`))
}

func checkName(name string, reserved ...string) error {
	if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return errors.New("needs a name of up to 64 lower-case letters, digits, dots, hyphens and underscores")
	}
	for _, taken := range reserved {
		if name == taken {
			return errors.New("the name is reserved")
		}
	}
	return nil
}

func (a *Advice) check(must, mustNot int) error {
	switch {
	case a.Verdict != events.Review && a.Verdict != events.Block:
		return fmt.Errorf("verdict is %q, and must be review or block", a.Verdict)
	case a.Reason == "" || a.Safer == "":
		return errors.New("needs a reason and a safer way")
	case len(a.Reason) > maxAdvice || len(a.Safer) > maxAdvice:
		return fmt.Errorf("reason and safer may each have %d bytes", maxAdvice)
	case must == 0 || mustNot == 0:
		return errors.New("needs at least one example under must and one under must_not")
	}
	return checkName(a.ID)
}

func (s *Sequence) checkSteps() error {
	if len(s.When) == 0 {
		return errors.New("needs at least one entry under when")
	}
	for _, step := range s.When {
		switch {
		case step.After == "" || step.Then == "":
			return errors.New("each entry under when needs after and then")
		case step.Within <= 0 || step.Within > windows.Retention:
			return fmt.Errorf("within must be a duration of up to %v, such as 10m", windows.Retention)
		case step.Count < 0 || step.Count > windows.MaxFactsPerKind:
			return fmt.Errorf("count may be at most %d", windows.MaxFactsPerKind)
		case step.AllSessions && (step.After == windows.Blocked || step.After == windows.Overflow || step.After == windows.Directory):
			return fmt.Errorf("%s is known only within one session", step.After)
		}
	}
	return nil
}
