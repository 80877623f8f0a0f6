package firewall

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
	"example.com/sluice/processors/firewall/shell"
	"example.com/sluice/processors/firewall/windows"
)

const (
	// maxScript caps the content kept of one file. A larger one is judged when it is written.
	maxScript = 8 << 10
	// maxJudged caps the files of one command that are judged when they are written.
	maxJudged   = 8
	maxFragment = 128
	maxSubject  = 96

	taints = effect.Downloaded | effect.Secret | effect.Environment | effect.Private | effect.Decoded
)

// facts returns what Gate 3 must remember of an analysis. It is told the files
// and the directory already remembered, since replacing one of those is worth a fact too.
func (f *Firewall) facts(found *findings, c Command, remembered []shell.File, dir string) []events.Fact {
	var facts []events.Fact
	room, overflow := MaxFactBytes-len(windows.Overflow), false
	add := func(fact events.Fact) {
		if size := len(fact.Kind) + len(fact.Subject) + len(fact.Detail); size <= room {
			facts, room = append(facts, fact), room-size
		} else {
			overflow = true
		}
	}
	// A caller that sends a working directory knows better where its shell is.
	if c.Cwd == "" && found.entered != "" {
		if paths.IsSensitive(found.entered) {
			add(events.Fact{Kind: windows.Directory, Detail: strings.ToValidUTF8(found.entered, "?")})
		} else if dir != "" {
			add(events.Fact{Kind: windows.Directory})
		}
	}
	for _, s := range found.sightings {
		for _, kind := range f.remembered[s.signal] {
			if fact := (events.Fact{Kind: kind, Subject: shorten(s.subject)}); !slices.Contains(facts, fact) {
				add(fact)
			}
		}
	}
	judged := 0
	for i, file := range found.files {
		samePath := func(other shell.File) bool { return other.Path == file.Path }
		if strings.HasPrefix(file.Path, "/dev/fd/") || slices.ContainsFunc(found.files[i+1:], samePath) {
			continue
		}
		if file.Content.Text = f.worthKeeping(file, c.Cwd, &judged); file.Content.Text != "" || slices.ContainsFunc(remembered, samePath) {
			add(fileFact(file))
		}
	}
	if overflow {
		facts = append(facts, events.Fact{Kind: windows.Overflow})
	}
	return facts
}

// shorten keeps long subjects distinct without keeping them.
func shorten(subject string) string {
	if len(subject) <= maxSubject {
		return strings.ToValidUTF8(subject, "?")
	}
	hash := fnv.New64a()
	hash.Write([]byte(subject))
	return fmt.Sprintf("%s%016x", clip(subject[:maxSubject], maxSubject-16), hash.Sum64())
}

// worthKeeping returns the text to remember for a file: nothing for an ordinary
// one, and effect.Mask, which nothing may run unreviewed, for one that is
// objectionable but cannot be kept.
func (f *Firewall) worthKeeping(file shell.File, cwd string, judged *int) string {
	var tags effect.Tags
	if file.Content.Flow != nil {
		tags = file.Content.Flow.Tags & taints
	}
	// Of a file whose text is not worth keeping, only the taint is remembered.
	taintOnly := func(tags effect.Tags) string {
		if tags == 0 {
			return ""
		}
		return effect.Hole
	}
	text := file.Content.Text
	if strings.Trim(text, effect.Hole+"\n") == "" {
		return taintOnly(tags)
	}
	// Decoded text has not been through masking, so it must not reach the log.
	keepable := len(text) <= maxScript && !tags.Any(effect.Decoded)
	// What shell code does depends on how it is run, and an unfinished line on what is appended to it.
	unfinished := len(text) <= maxFragment && (!strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\\\n"))
	if *judged++; *judged <= maxJudged && (!keepable || !shell.IsShellScript(file) && !unfinished) {
		found := f.analyze(shell.Input{Text: text, Cwd: cwd, Language: shell.Stored, Name: file.Path})
		if len(found.objections) == 0 && (!keepable || len(found.sightings)+len(found.files) == 0) {
			return taintOnly(tags &^ effect.Decoded)
		}
	}
	if !keepable {
		return effect.Mask
	}
	return text
}

// fileFact writes a file's tags, origin, earlier audit ids and text on successive lines.
func fileFact(file shell.File) events.Fact {
	fact := events.Fact{Kind: windows.File, Subject: strings.ToValidUTF8(file.Path, "?")}
	if file.Content.Text == "" {
		return fact
	}
	var flow shell.Flow
	if file.Content.Flow != nil {
		flow = *file.Content.Flow
	}
	fact.Detail = strings.Join([]string{
		(flow.Tags & taints).String(), strconv.Quote(shorten(flow.Origin)), strings.Join(flow.Earlier, " "),
		strings.ToValidUTF8(file.Content.Text, "?"),
	}, "\n")
	return fact
}

// contentOf reverses fileFact.
func contentOf(m *windows.Memory) shell.Value {
	lines := strings.SplitN(m.Detail, "\n", 4)
	if len(lines) < 4 {
		return shell.Value{}
	}
	earlier := strings.Fields(lines[2])
	flow := &shell.Flow{Earlier: append(earlier[:min(len(earlier), MaxEarlier-1)], m.AuditID)}
	flow.Origin, _ = strconv.Unquote(lines[1])
	for name := range strings.FieldsSeq(lines[0]) {
		tag, _ := effect.ParseTag(name)
		flow.Tags |= tag
	}
	return shell.Value{Text: lines[3], Flow: flow}
}
