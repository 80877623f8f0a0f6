package a2a

import (
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/processors/guardrails"
)

const (
	maxLanes = 64
	// maxQueued caps the bytes, and maxQueuedEvents the number, of the events that wait behind a held one.
	maxQueued       = 256 << 10
	maxQueuedEvents = 256
	// messageLane is no artifact's. Some agents stream tokens as messages.
	messageLane = ""

	artifactPatience = 250 * time.Millisecond
	messagePatience  = time.Second
)

// A Stream guards a reply's events as they flow. An event whose text may end inside a value waits for the next,
// so that a clean one goes on unchanged. If none comes, its last word is taken out, and sent later.
type Stream struct {
	*Guard
	queue []*event
	lanes map[string]*lane
}

type event struct {
	frame    *Frame
	document *Document
	fields   []*field
	waiting  int // fields that are not settled
	isCarry  bool
}

// Add takes the next event. The document is its data, or nil if it has none. The frame is nil for a push notification.
func (s *Stream) Add(frame *Frame, d *Document) {
	if s.lanes == nil {
		s.lanes = map[string]*lane{}
	}
	found := s.survey(d, frame.notes())
	e, u := &event{frame: frame, document: d, fields: found.fields}, updateOf(d)
	var continued *run
	for i, r := range found.runs {
		if r.owner == u.owner && len(r.fields) > 0 {
			continued = &found.runs[i]
		}
	}
	ended := found.lanes(continued)
	for _, key := range slices.Sorted(maps.Keys(s.lanes)) {
		if key == u.lane && u.owner.Exists() && !u.appends || (u.ends || len(s.lanes) > maxLanes) && (key != u.lane || continued == nil) {
			ended = append(ended, s.resume(key))
		}
	}
	var open *lane
	if continued != nil || u.last && s.lanes[u.lane] != nil {
		open = s.resume(u.lane)
		if continued != nil {
			for _, f := range continued.fields {
				f.event, f.joined = e, u.lane != messageLane && len(continued.fields) == 1
			}
			open.add(continued.fields)
		}
		if u.ends || u.last {
			ended, open = append(ended, open), nil
		} else {
			s.lanes[u.lane] = open
		}
	}
	s.queue = append(s.queue, e)
	s.scan(e.fields, ended, open)
	s.follow(u.task, found.runs)
	if s.isFull() {
		s.Release()
	}
}

// resume takes a lane out of the open ones, and puts the text that it carries next in line.
func (s *Stream) resume(key string) *lane {
	l := s.lanes[key]
	if l == nil {
		return &lane{}
	}
	if delete(s.lanes, key); l.carry != nil {
		s.queue, l.carry = append(s.queue, l.carry), nil
	}
	return l
}

// follow remembers how the artifacts of a task end, since a subscription's first chunks continue them.
func (s *Stream) follow(task Value, runs []run) {
	for _, r := range runs {
		if key := laneOf(task.Get("id"), r.owner); task.Exists() && r.owner.Get("artifactid").Exists() && s.lanes[key] == nil && len(s.lanes) < maxLanes {
			l := new(lane)
			for _, f := range r.fields[max(0, len(r.fields)-remembered):] {
				l.text += f.Value[max(0, len(f.Value)-remembered):]
			}
			l.advance(len(l.text))
			s.lanes[key] = l
		}
	}
}

func (s *Stream) isFull() bool {
	held := slices.IndexFunc(s.queue, func(e *event) bool { return e.waiting > 0 })
	size := 0
	for _, e := range s.queue[held+1:] {
		if e.document != nil {
			size += len(e.document.text)
		}
	}
	return held >= 0 && (size > maxQueued || len(s.queue) > maxQueuedEvents)
}

// Patience returns how long the first held event may wait before Release, or 0 if none is held.
func (s *Stream) Patience() time.Duration {
	if len(s.queue) == 0 {
		return 0
	}
	if l := s.lanes[messageLane]; l != nil && len(l.pieces) > 0 && l.pieces[0].event == s.queue[0] {
		return messagePatience
	}
	return artifactPatience
}

// IsOpen reports whether later events may continue the text of earlier ones.
func (s *Stream) IsOpen() bool { return len(s.lanes) > 0 }

// Release makes all events ready. A message goes as it is, since A2A has no way to continue one.
func (s *Stream) Release() {
	for key, l := range s.lanes {
		switch {
		case len(l.pieces) == 0 || l.carry != nil:
		case key == messageLane || slices.ContainsFunc(l.pieces, func(p piece) bool { return p.fixed }):
			s.scan(nil, []*lane{l}, nil)
		default:
			l.carryOver()
		}
	}
}

// End makes all events ready, and all the text that was taken out of them.
func (s *Stream) End() {
	var ended []*lane
	for _, key := range slices.Sorted(maps.Keys(s.lanes)) {
		ended = append(ended, s.resume(key))
	}
	s.scan(nil, ended, nil)
}

// carryOver moves the text that is not settled to an event of its own.
func (l *lane) carryOver() {
	last := l.pieces[len(l.pieces)-1].event
	for _, p := range l.pieces {
		p.marks = append(p.marks, mark{edit{max(0, l.settled-p.at), len(p.Value), ""}, true})
		p.event.waiting--
	}
	l.carry = continuation(last, l.text[l.settled:])
	l.pieces = []piece{{l.carry.fields[0], l.settled}}
}

// continuation returns an event that appends a text to another's artifact. It takes only ids from that event, which have been checked.
func continuation(of *event, text string) *event {
	root := of.document.Root()
	u := updateOf(of.document)
	kind := ""
	if u.body.Get("kind").Exists() {
		kind = `"kind":"text",`
	}
	members := func(v Value, names ...string) (raw string) {
		for _, name := range names {
			if member := v.Get(name); member.Exists() {
				raw += Quote(member.Key()) + ":" + member.Raw() + ","
			}
		}
		return raw
	}
	raw := `{` + members(u.body, "taskid", "contextid") + `"append":true,"artifact":{` + members(u.owner, "artifactid") + `"parts":[{` + kind + `"text":` + Quote(text) + `}]}}`
	if kind != "" {
		raw = `{"kind":"artifact-update",` + raw[1:]
	}
	if payload := Payload(of.document); u.body != payload {
		raw = `{` + Quote(u.body.Key()) + `:` + raw + `}`
	}
	if Payload(of.document) != root {
		raw = `{"jsonrpc":"2.0",` + members(root, "id") + `"result":` + raw + `}`
	}
	d, _ := Parse([]byte(raw)) // it is made of valid parts
	e := &event{frame: of.frame.bare(), document: d, fields: surveyOf(d).runs[0].fields, waiting: 1, isCarry: true}
	e.fields[0].event, e.fields[0].joined = e, true
	return e
}

// Next returns the next event that is ready to be sent. There is none once the guard has blocked.
func (s *Stream) Next() (text string, ok bool) {
	for len(s.queue) > 0 && s.queue[0].waiting == 0 && !s.blocked {
		e := s.queue[0]
		s.queue[0], s.queue = nil, s.queue[1:]
		s.finish(e.fields)
		if !e.isCarry || splice(e.fields[0].Value, e.fields[0].masked(false)) != "" {
			return e.frame.with(e.document), true
		}
	}
	return "", false
}

// An update is what an event says of the text that it carries.
type update struct {
	// body is the event without its wrappers, and owner the artifact or message whose text may continue another's.
	body, owner, task   Value
	lane                string
	appends, last, ends bool
}

// Payload returns a JSON-RPC result, or else the whole.
func Payload(d *Document) Value {
	if d == nil {
		return Value{}
	}
	if result := d.Root().Get("result"); result.Exists() {
		return result
	}
	return d.Root()
}

func bodyOf(d *Document) Value {
	payload := Payload(d)
	if inner := payload.Get("task", "message", "msg", "statusupdate", "artifactupdate"); inner.is('{') {
		return inner
	}
	return payload
}

func updateOf(d *Document) update {
	body := bodyOf(d)
	u := update{body: body, ends: Ends(d)}
	isSet := func(name string) bool { return !slices.Contains([]string{"", "false", "0"}, body.Get(name).String()) }
	switch artifact, status := body.Get("artifact"), body.Get("status"); {
	case artifact.is('{'):
		u.owner, u.lane, u.appends, u.last = artifact, laneOf(body.Get("taskid"), artifact), isSet("append"), isSet("lastchunk")
	case status.Exists() && body.Get("id").Exists():
		u.task = body
	case status.Exists():
		u.owner, u.appends = status.Get("message", "update"), true
	default:
		u.owner, u.appends = body, true
	}
	return u
}

func laneOf(task, artifact Value) string {
	return task.String() + "/" + artifact.Get("artifactid").String()
}

// Ends reports whether an event closes or pauses its task, or is an error.
func Ends(d *Document) bool {
	if d == nil {
		return false
	}
	body := bodyOf(d)
	state := fold(body.Get("status").Get("state").String())
	goesOn := state == "" || state == "1" || state == "2" || strings.HasSuffix(state, "working") || strings.HasSuffix(state, "submitted")
	return !goesOn || body.Get("final").Raw() == "true" || d.Root().Get("error").Exists()
}

// notes returns what a frame says beside its data.
func (f *Frame) notes() []guardrails.Text {
	if f == nil || f.note == "" {
		return nil
	}
	return []guardrails.Text{{Value: f.note}}
}
