package firewall

import (
	"slices"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/paths"
	"example.com/sluice/processors/firewall/rules"
	"example.com/sluice/processors/firewall/shell"
	"example.com/sluice/processors/firewall/windows"
)

// Correlate is Gate 3: it judges an inspected command by what came before it.
// It leaves w as it is, and may amend in.Facts, which the caller then records.
func (f *Firewall) Correlate(w *windows.State, e windows.Event, in *Inspection) []events.Objection {
	past := history{event: e, session: w.Session(e), agent: w.Agent(e)}
	sightings := in.sightings
	var dir string
	if in.command.Cwd == "" {
		dir = past.directory()
	}
	// Analysing the command again, with the files and in the directory that earlier ones
	// left, makes a sequence of commands mean just what it would mean on one line.
	if dir != "" || past.concerns(in) {
		input := in.command.input()
		input.Dir, input.Files = dir, past.files()
		found := f.analyze(input)
		for i := range found.sightings {
			s := &found.sightings[i]
			s.displaced = dir != "" && s.objection != nil && s.earlier == nil &&
				!slices.ContainsFunc(in.Objections, func(o events.Objection) bool { return o.Rule == s.objection.ID })
		}
		sightings = slices.Concat(found.sightings, sightings)
		in.Facts = f.facts(&found, in.command, input.Files, dir)
	}
	if len(sightings) == 0 {
		return nil
	}
	var objections []events.Objection
	for _, sequence := range f.sequences {
		if o, ok := past.completes(sequence, sightings); ok {
			objections = append(objections, o)
		}
	}
	return gravestFirst(objections)
}

// history is what the windows hold for one event.
type history struct {
	event          windows.Event
	session, agent []windows.Memory
}

func (h *history) isFile(m *windows.Memory) bool {
	return m.Kind == windows.File && m.Within(windows.Retention, h.event.Time)
}

// directory returns the sensitive directory that the session's shell may still be in, or "".
func (h *history) directory() string {
	for i := len(h.session) - 1; i >= 0; i-- {
		if m := &h.session[i]; m.Kind == windows.Directory && m.Detail != "" && m.Within(windows.Retention, h.event.Time) {
			return m.Detail
		}
	}
	return ""
}

// concerns reports whether the command may use a remembered file.
func (h *history) concerns(in *Inspection) bool {
	for _, memories := range [...][]windows.Memory{h.session, h.agent} {
		for i := range memories {
			m := &memories[i]
			if !h.isFile(m) {
				continue
			}
			if len(in.touched) > maxTouched || slices.ContainsFunc(in.touched, func(p string) bool { return paths.Overlap(p, m.Subject) }) {
				return true
			}
			if name := paths.CommandName(m.Subject); name != "" && strings.Contains(in.command.Text, name) {
				return true
			}
		}
	}
	return false
}

// files returns the remembered files. One with several memories may hold any of them.
func (h *history) files() []shell.File {
	var files []shell.File
	add := func(m *windows.Memory) {
		if at := slices.IndexFunc(files, func(f shell.File) bool { return f.Path == m.Subject }); at >= 0 {
			files[at].Content = files[at].Content.Or(contentOf(m))
		} else {
			files = append(files, shell.File{Path: m.Subject, Content: contentOf(m)})
		}
	}
	for i := range h.agent {
		if m := &h.agent[i]; h.isFile(m) && !slices.Contains(h.session, *m) {
			add(m)
		}
	}
	for i := range h.session {
		if m := &h.session[i]; h.isFile(m) {
			add(m)
		}
	}
	return files
}

// completes returns the objection of a sequence that one of the sightings ends.
func (h *history) completes(sequence *rules.Sequence, sightings []sighting) (o events.Objection, found bool) {
	for _, step := range sequence.When {
		for i := range sightings {
			last := &sightings[i]
			if last.signal != step.Then || step.After == windows.Directory && last.objection != nil && !last.displaced {
				continue
			}
			earlier, ok := h.leadsTo(step, last, sightings)
			if !ok {
				continue
			}
			next := objection(3, &sequence.Advice, last.source)
			next.Earlier = slices.Clone(earlier[max(len(earlier)-MaxEarlier, 0):])
			if step.After != rules.File && step.After != windows.Directory || last.objection == nil {
				return next, true
			}
			// The fault is one that a Gate 1 rule names, so the verdict is no graver than that rule's.
			next.Reason += " " + last.objection.Reason + " (" + last.objection.ID + ")"
			if last.blocks() {
				return next, true
			}
			if next.Verdict = events.Review; !found {
				o, found = next, true
			}
		}
	}
	return o, found
}

// leadsTo reports whether the first part of a step came before last, and in which evaluations.
func (h *history) leadsTo(step rules.Step, last *sighting, sightings []sighting) (earlier []string, ok bool) {
	memories := h.session
	if step.AllSessions {
		memories = h.agent
	}
	if step.After == rules.File {
		recent := func(m windows.Memory) bool {
			return m.Kind == windows.File && m.Within(step.Within, h.event.Time) && slices.Contains(last.earlier, m.AuditID)
		}
		return last.earlier, slices.ContainsFunc(h.session, recent) || slices.ContainsFunc(memories, recent)
	}
	var subjects []string
	kind := factKind(step)
	for i := range memories {
		if m := &memories[i]; m.Kind == kind && m.Within(step.Within, h.event.Time) {
			if subjects = append(subjects, m.Subject); !slices.Contains(earlier, m.AuditID) {
				earlier = append(earlier, m.AuditID)
			}
		}
	}
	// What the same command did first counts too.
	for _, s := range sightings {
		if s.signal == step.After && s.order < last.order && s.subject != last.subject && !slices.Contains(subjects, shorten(s.subject)) {
			subjects = append(subjects, shorten(s.subject))
		}
	}
	return earlier, len(subjects) >= max(step.Count, 1)
}
