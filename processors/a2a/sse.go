package a2a

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"example.com/sluice/events"
)

// A Frame is one server-sent event, or a comment.
type Frame struct {
	lines []string
	// ending is how its lines end, and note is those that are not JSON data.
	ending, note string
}

// A FrameReader reads server-sent events with any line endings.
type FrameReader struct {
	in      *bufio.Reader
	begun   bool
	afterCR bool
}

// NewFrameReader returns a reader of a stream's body.
func NewFrameReader(body io.Reader) *FrameReader { return &FrameReader{in: bufio.NewReader(body)} }

// Next returns a frame and its data, which is nil if it has none. At the end it returns io.EOF.
// An error for what the stream holds is an *events.Rejection.
func (r *FrameReader) Next() (*Frame, *Document, error) {
	f := &Frame{ending: "\n"}
	for room := MaxBytes; ; {
		line, err := r.line(room)
		if r.afterCR {
			f.ending = "\r\n"
		}
		if line != "" {
			f.lines, room = append(f.lines, line), room-len(line)-16 // for the line itself
		}
		switch {
		case err != nil && (!errors.Is(err, io.EOF) || len(f.lines) == 0):
			return nil, nil, err
		case err != nil || line == "" && len(f.lines) > 0:
			d, err := f.parse()
			return f, d, err
		}
	}
}

func (r *FrameReader) line(room int) (string, error) {
	var line []byte
	for {
		if _, err := r.in.Peek(1); err != nil {
			return string(line), err
		}
		chunk, _ := r.in.Peek(r.in.Buffered())
		if skip := r.afterCR && chunk[0] == '\n'; skip {
			chunk = chunk[1:]
			_, _ = r.in.Discard(1)
		}
		r.afterCR = false
		end := bytes.IndexAny(chunk, "\r\n")
		taken := end + 1
		if end < 0 {
			end, taken = len(chunk), len(chunk)
		}
		if line = append(line, chunk[:end]...); len(line) > room {
			return "", events.Reject(events.CodeTooLarge, "an event is over the limit of %d bytes", MaxBytes)
		}
		r.afterCR = taken > end && chunk[end] == '\r'
		if _, _ = r.in.Discard(taken); taken > end {
			if !r.begun {
				line, r.begun = bytes.TrimPrefix(line, []byte("\ufeff")), true
			}
			return string(line), nil
		}
	}
}

func dataOf(line string) (data string, ok bool) {
	name, data, _ := strings.Cut(line, ":")
	return strings.TrimPrefix(data, " "), name == "data"
}

func (f *Frame) parse() (*Document, error) {
	var data []byte
	var notes []string
	for _, line := range f.lines {
		if text, ok := dataOf(line); ok {
			data = append(append(data, text...), '\n')
		} else {
			notes = append(notes, line)
		}
	}
	f.note = strings.Join(notes, "\n")
	if data = bytes.TrimSuffix(data, []byte("\n")); slices.Contains([]string{"", "[DONE]", "ping"}, string(bytes.TrimSpace(data))) {
		return nil, nil
	}
	return Parse(data)
}

// bare returns a frame like this one that has nothing but data.
func (f *Frame) bare() *Frame {
	if f == nil {
		return nil
	}
	return &Frame{ending: f.ending}
}

// with returns the frame's text, with a document's edits. Without a frame, that is the document alone.
func (f *Frame) with(d *Document) string {
	if f == nil {
		return d.Text()
	}
	lines := f.lines
	if d != nil && (len(d.edits) > 0 || lines == nil) {
		lines = slices.DeleteFunc(lines, func(line string) bool { _, ok := dataOf(line); return ok })
		for line := range strings.SplitSeq(d.Text(), "\n") {
			lines = append(lines, "data: "+line)
		}
	}
	return strings.Join(append(lines, "", ""), f.ending)
}
