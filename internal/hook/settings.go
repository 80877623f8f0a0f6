package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"example.com/sluice/internal/embedded"
)

// settings are a host's file, edited so that the user's order, layout and comments stay as they are.
type settings struct {
	tree                  hujson.Value
	root                  *hujson.Object
	mark, newline, indent string
}

func parseSettings(text []byte) (s *settings, err error) {
	s = &settings{newline: "\n", indent: "  "}
	if rest, ok := bytes.CutPrefix(text, []byte("\uFEFF")); ok {
		s.mark, text = "\uFEFF", rest
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	if bytes.Contains(text, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	if s.tree, err = hujson.Parse(bytes.Clone(text)); err != nil {
		return nil, fmt.Errorf("it is not JSON in UTF-8: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if s.root, _ = s.tree.Value.(*hujson.Object); s.root == nil {
		return nil, errors.New("it is not a JSON object")
	}
	if len(s.root.Members) > 0 {
		before := string(s.root.Members[0].Name.BeforeExtra)
		if line := strings.LastIndexByte(before, '\n'); line >= 0 && strings.TrimSpace(before[line:]) == "" {
			s.indent = strings.ReplaceAll(before[line+1:], "\r", "")
		}
	}
	return s, nil
}

func readSettings(path string) (*settings, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s, err := parseSettings(text)
	if err != nil {
		return nil, fmt.Errorf("%s was left as it is: %w", path, err)
	}
	return s, nil
}

func (s *settings) text() []byte { return append([]byte(s.mark), s.tree.Pack()...) }

// save keeps the file's mode, and a link to it, as dotfile managers make.
func (s *settings) save(path string) error {
	mode := fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := embedded.ReplaceFile(path, s.text()); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

func textOf(value hujson.ValueTrimmed) string {
	if literal, ok := value.(hujson.Literal); ok {
		return literal.String()
	}
	return ""
}

// member returns the value that a name has last, which is the one that hosts read, or nil.
func member(value hujson.ValueTrimmed, name string) hujson.ValueTrimmed {
	if object, ok := value.(*hujson.Object); ok {
		for _, m := range slices.Backward(object.Members) {
			if textOf(m.Name.Value) == name {
				return m.Value.Value
			}
		}
	}
	return nil
}

func (s *settings) margin(depth int) hujson.Extra {
	return hujson.Extra(s.newline + strings.Repeat(s.indent, depth))
}

// lead returns what is to come before a new last item. A comment after the old last one stays on its line.
func (s *settings) lead(after *hujson.Extra, depth int, empty bool) hujson.Extra {
	comment := bytes.TrimRight(*after, " \t\r\n")
	if *after = (*after)[len(comment):]; empty && len(*after) == 0 {
		*after = s.margin(depth - 1)
	}
	return slices.Concat(comment, s.margin(depth))
}

// ensure returns an object's member at a depth, which it adds with a fresh value if need be.
func (s *settings) ensure(object *hujson.Object, name string, depth int, fresh hujson.ValueTrimmed) hujson.ValueTrimmed {
	if value := member(object, name); value != nil {
		return value
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: s.lead(&object.AfterExtra, depth, len(object.Members) == 0), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: fresh},
	})
	return fresh
}

// add puts the hook under each of a host's events, in place of any that is there. The command gates a call, or tells of its end.
func (s *settings) add(host *Host, command func(gates bool) string) error {
	s.remove(host, false)
	if host.versioned {
		s.ensure(s.root, "version", 1, hujson.Int(1))
	}
	hooks, ok := s.ensure(s.root, "hooks", 1, &hujson.Object{}).(*hujson.Object)
	if !ok {
		return errors.New("hooks is not an object")
	}
	for i, event := range append([]string{host.before}, host.after...) {
		list, ok := s.ensure(hooks, event, 2, &hujson.Array{}).(*hujson.Array)
		if !ok {
			return fmt.Errorf("hooks.%s is not a list", event)
		}
		text, err := json.Marshal(host.entry(command(i == 0), i == 0), jsontext.WithIndent(s.indent))
		if err != nil {
			return err
		}
		entry, err := hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), s.margin(3)))
		if err != nil {
			return err
		}
		entry.BeforeExtra = s.lead(&list.AfterExtra, 3, len(list.Elements) == 0)
		list.Elements = append(list.Elements, entry)
	}
	return nil
}

// commandOf returns a handler's command if that is Sluice's hook for a host, or else "".
func commandOf(handler hujson.ValueTrimmed, host *Host) string {
	for _, field := range []string{"command", "bash"} {
		command := textOf(member(handler, field))
		program, _, found := strings.Cut(command+" ", " hook "+host.Name+" ")
		if found && (strings.Contains(program, "sluice") || strings.Contains(command, installedFlags)) {
			return command
		}
	}
	return ""
}

// installed returns the command that is run for an event, or "".
func (s *settings) installed(host *Host, event string) string {
	list := hujson.Value{Value: member(member(s.root, "hooks"), event)}
	for value := range list.All() {
		if command := commandOf(value.Value, host); command != "" {
			return command
		}
	}
	return ""
}

// remove takes out a host's hooks, and reports whether there were any. With tidy, what they leave empty goes too.
func (s *settings) remove(host *Host, tidy bool) (removed bool) {
	hooks, ok := member(s.root, "hooks").(*hujson.Object)
	if !ok {
		return false
	}
	var strip func(hujson.ValueTrimmed) (emptied bool)
	strip = func(value hujson.ValueTrimmed) bool {
		list, ok := value.(*hujson.Array)
		return ok && cut(&list.Elements, &list.AfterExtra, func(v *hujson.Value) *hujson.Value { return v }, func(entry *hujson.Value) bool {
			ours := commandOf(entry.Value, host) != ""
			removed = removed || ours
			return ours || strip(member(entry.Value, "hooks"))
		})
	}
	name := func(m *hujson.ObjectMember) *hujson.Value { return &m.Name }
	if cut(&hooks.Members, &hooks.AfterExtra, name, func(m *hujson.ObjectMember) bool { return strip(m.Value.Value) && tidy }) {
		cut(&s.root.Members, &s.root.AfterExtra, name, func(m *hujson.ObjectMember) bool { return m.Value.Value == hooks })
	}
	return removed
}

// cut deletes some of a list's items, but not the comments before them. It reports whether that emptied the list.
func cut[T any](items *[]T, after *hujson.Extra, start func(*T) *hujson.Value, unwanted func(*T) bool) (emptied bool) {
	var kept []T
	var comments hujson.Extra
	for i := range *items {
		item := &(*items)[i]
		if first := start(item); unwanted(item) {
			comments = slices.Concat(comments, first.BeforeExtra)
			comments = bytes.TrimRight(comments, " \t\r\n")
		} else {
			first.BeforeExtra, comments = joinExtra(comments, first.BeforeExtra), nil
			kept = append(kept, *item)
		}
	}
	if emptied = len(kept) == 0 && len(*items) > 0; emptied && len(bytes.TrimSpace(*after))+len(comments) == 0 {
		*after = nil
	}
	*items, *after = kept, joinExtra(comments, *after)
	return emptied
}

// joinExtra ends a comment that runs to the end of its line.
func joinExtra(comments, rest hujson.Extra) hujson.Extra {
	if bytes.Contains(comments, []byte("//")) && !bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r"), []byte("\n")) {
		return slices.Concat(comments, hujson.Extra("\n"), rest)
	}
	return slices.Concat(comments, rest)
}

// isBare reports whether nothing of the user's is left.
func (s *settings) isBare() bool {
	text := strings.Join(strings.Fields(string(s.tree.Pack())), "")
	return text == "{}" || text == `{"version":1}`
}

// switchedOff returns the setting that keeps a host from running any hook, or "".
func (s *settings) switchedOff() string {
	switch {
	case textOf(member(s.root, "disableAllHooks")) == "true":
		return "disableAllHooks"
	case textOf(member(member(s.root, "hooksConfig"), "enabled")) == "false":
		return "hooksConfig.enabled"
	}
	return ""
}
