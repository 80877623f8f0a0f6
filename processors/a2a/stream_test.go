package a2a

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails"
)

// dialects have the shape of an artifact's chunk in each.
var dialects = []string{
	`{"jsonrpc":"2.0","id":7,"result":{"kind":"artifact-update","taskId":"t","append":%t,"artifact":{"artifactId":%q,"parts":[{"kind":"text","text":%s}]}}}`,
	`{"artifact_update":{"task_id":"t","append":%t,"artifact":{"artifact_id":%q,"parts":[{"text":%s}]}}}`,
	`{"jsonrpc":"2.0","id":"a","result":{"artifactUpdate":{"taskId":"t","append":%t,"artifact":{"artifactId":%q,"parts":[{"text":%s}]}}}}`,
}

var pemLine = strings.Repeat("MIIEvQIBADAN8gkq", 4)

var sensitive = []string{
	"write to contact@example.org today", "my SSN is " + ssn, "SSN 219 09 9999 it is", "card 4111 1111 1111 1111, thanks", "or 3782 822463 10005",
	"pay GB29 NWBK 6016 1331 9268 19 now", "pay mt84 malt 0110 0001 2345 mtlc ast0 01s now", "ring +1 (415) 555-0132 now", "ring (415) 555-0132", "Phone: 020 7946 0958.",
	"号码是２１９－０９－９９９９。", "发到ann@example.org谢谢", "219\u00a009\u00a09999", "use ghp_" + strings.Repeat("aB3", 12) + " here", "export DB_PASSWORD=hunter2hunter2 now",
	`password = "correct horse 9 staple" ok`, `{"api_key": "k9Zx81qPw7Lm2"}`, "mysql -u root -p'open sesame 77' db", "Authorization: Bearer abc123def456ghi789 x",
	"postgres://app:s3cretpw9@db.example.org/app", "key:\n-----BEGIN PRIVATE KEY-----\n" + pemLine + "\n" + pemLine + "\nAbc9==\n-----END PRIVATE KEY-----\ndone",
}

// A reader puts a stream's artifacts together, as a client does.
type reader struct {
	Stream
	t         *testing.T
	artifacts map[string]string
	events    []string
}

func newReader(t *testing.T, g *Guard) *reader {
	return &reader{Stream: Stream{Guard: g}, t: t, artifacts: map[string]string{}}
}

func (r *reader) add(event string) {
	r.Add(nil, parse(r.t, event))
	r.read()
}

func (r *reader) read() {
	for text, ok := r.Next(); ok; text, ok = r.Next() {
		u := updateOf(parse(r.t, text))
		id := u.owner.Get("artifactid").String()
		if r.events = append(r.events, text); !u.appends {
			r.artifacts[id] = ""
		}
		for part := range u.owner.Get("parts").Items() {
			r.artifacts[id] += part.Get("text").String()
		}
	}
}

func (r *reader) end() {
	r.End()
	r.read()
}

var labels = regexp.MustCompile(`__MASKED_\w+?_[0-9a-f]{8}__|\[[A-Z]+\]`)

// showsNoMore allows for more being masked, since a part is also read alone.
func showsNoMore(got, want string) bool {
	want = labels.ReplaceAllString(want, "")
	for _, r := range labels.ReplaceAllString(got, "") {
		var ok bool
		if _, want, ok = strings.Cut(want, string(r)); !ok {
			return false
		}
	}
	return true
}

func wholly(t *testing.T, g *Guard, text string) string {
	return parse(t, checked(t, g, Quote(text))).Root().String()
}

func TestValuesCutAtEveryPosition(t *testing.T) {
	for n, text := range sensitive {
		want := wholly(t, masker(), text)
		if want == text {
			t.Errorf("nothing is found in %q", text)
		}
		for cut := range text {
			for _, pause := range []bool{false, true} {
				r, shape := newReader(t, masker()), dialects[(n+cut)%len(dialects)]
				if r.add(fmt.Sprintf(shape, false, "a", Quote(text[:cut]))); pause {
					r.Release()
					r.read()
				}
				r.add(fmt.Sprintf(shape, true, "a", Quote(text[cut:])))
				if r.end(); r.artifacts["a"] != want || r.Reading().Text != want {
					t.Fatalf("cut at %d, pause %t: got %q, recorded %q, want %q", cut, pause, r.artifacts["a"], r.Reading().Text, want)
				}
			}
			parts := parse(t, checked(t, masker(), message(`{"text":`+Quote(text[:cut])+`},{"text":`+Quote(text[cut:])+`}`)))
			joined := ""
			for part := range parts.Root().Get("message").Get("parts").Items() {
				joined += part.Get("text").String()
			}
			if !showsNoMore(joined, want) {
				t.Fatalf("parts cut at %d: got %q, want %q", cut, joined, want)
			}
		}
	}
}

func TestInterleavedArtifactsInRandomChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	for range 150 {
		r, shape := newReader(t, masker()), dialects[random.IntN(len(dialects))]
		ids, texts, left := []string{"a", "b"}, [2]string{}, [2][]rune{}
		for i := range texts {
			for range 12 {
				texts[i] += sensitive[random.IntN(len(sensitive))] + ".\nIt's all that there is to say, isn't it?\n"
			}
			left[i] = []rune(texts[i])
			r.add(fmt.Sprintf(shape, false, ids[i], `""`))
		}
		for len(left[0])+len(left[1]) > 0 {
			i := random.IntN(2)
			size := min(len(left[i]), 1+random.IntN(1+random.IntN(40)))
			r.add(fmt.Sprintf(shape, true, ids[i], Quote(string(left[i][:size]))))
			if left[i] = left[i][size:]; random.IntN(4) == 0 {
				r.Release()
				r.read()
			}
		}
		r.add(`{"statusUpdate":{"status":{"state":"TASK_STATE_COMPLETED"}}}`)
		for i, id := range ids {
			if want := wholly(t, masker(), texts[i]); r.artifacts[id] != want {
				t.Fatalf("got  %q\nwant %q", r.artifacts[id], want)
			}
		}
		if !strings.Contains(r.events[len(r.events)-1], "COMPLETED") {
			t.Fatal("text came after the end")
		}
	}
}

func TestACleanStreamIsUnchangedAndBarelyHeld(t *testing.T) {
	r := newReader(t, masker())
	for i := range 50 {
		event := fmt.Sprintf(dialects[0], i > 0, "a", Quote(fmt.Sprintf(" Sentence %d is clean.", i)))
		if r.add(event); len(r.events) < i || i > 0 && !strings.Contains(r.events[i-1], fmt.Sprintf(`" Sentence %d is clean."`, i-1)) {
			t.Fatalf("after %d events: %q", i+1, r.events)
		}
	}
	r.add(fmt.Sprintf(dialects[0], true, "a", Quote(strings.Repeat("x", 1<<20))))
	r.Release()
	if r.read(); len(r.artifacts["a"]) < 1<<20-guardrails.Reach {
		t.Errorf("only %d bytes of a long word were sent", len(r.artifacts["a"]))
	}
}

func TestABlockSendsNoPieceOfTheValue(t *testing.T) {
	custom, _ := guardrails.New("codename", &events.Guardrail{Type: guardrails.TypePatterns, Patterns: []string{"the 219 project"}})
	for _, text := range []string{"number " + ssn + " and more", "on the 219 project now"} {
		for cut := range text {
			r := newReader(t, guardOf("block-ssn"))
			r.Guardrails = append(r.Guardrails, custom)
			r.add(fmt.Sprintf(dialects[1], false, "a", Quote(text[:cut])))
			r.Release()
			r.read()
			r.add(fmt.Sprintf(dialects[1], true, "a", Quote(text[cut:])))
			if r.end(); !r.Blocked() || strings.Contains(r.artifacts["a"]+r.Reading().Text, "2") {
				t.Fatalf("cut at %d: sent %q, recorded %+v", cut, r.artifacts["a"], r.Reading())
			}
		}
	}
}

func TestTokensAsMessagesAndAfterASnapshot(t *testing.T) {
	r := newReader(t, masker())
	for _, token := range []string{"to contact@exa", "mple.org"} {
		r.add(`{"statusUpdate":{"status":{"state":"TASK_STATE_WORKING","message":{"parts":[{"text":"` + token + `"}]}}}}`)
	}
	r.add(`{"task":{"id":"t","status":{"state":"TASK_STATE_WORKING"},"artifacts":[{"artifactId":"a","parts":[{"text":"SSN 219-0"}]}]}}`)
	r.add(fmt.Sprintf(dialects[2], true, "a", `"9-9999 ok"`))
	if r.end(); r.artifacts[""] != "" && r.artifacts[""] != "to [EMAIL]" || !strings.Contains(r.events[0], "to [EMAIL]") || r.artifacts["a"] != "[SSN] ok" {
		t.Errorf("got %q", r.events)
	}
}

func frames(body io.Reader) (out string, err error) {
	s, in := Stream{Guard: masker()}, NewFrameReader(body)
	for err == nil {
		var frame *Frame
		var d *Document
		if frame, d, err = in.Next(); err == nil {
			s.Add(frame, d)
			s.Release()
		} else {
			s.End()
		}
		for text, ok := s.Next(); ok; text, ok = s.Next() {
			out += text
		}
	}
	return out, err
}

func TestFrames(t *testing.T) {
	for text, want := range map[string]string{
		": keep-alive\n\nid: 1\ndata:{\"a\": 1}\n\n":                     ": keep-alive\n\nid: 1\ndata:{\"a\": 1}\n\n",
		"\ufeffdata: {\"a\":\r\nid: 2\r\ndata: \"" + ssn + "\"}\r\n\r\n": "id: 2\r\ndata: {\"a\":\r\ndata: \"[SSN]\"}\r\n\r\n",
		"\n\ndata: \"" + ssn + "\"\r\rdata: [DONE]":                      "data: \"[SSN]\"\r\n\r\ndata: [DONE]\n\n",
		": " + ssn + "\n\n": "",
	} {
		for _, body := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := frames(body); got != want || !errors.Is(err, io.EOF) {
				t.Errorf("%q gave %q, %v", text, got, err)
			}
		}
	}
	if got, err := frames(strings.NewReader("data: not JSON\n\n")); got != "" || errors.Is(err, io.EOF) {
		t.Errorf("text that cannot be read gave %q, %v", got, err)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add("data: " + fmt.Sprintf(dialects[0], false, "a", `"to a@b"`) + "\r\n\r\nid: 1\ndata: " + fmt.Sprintf(dialects[0], true, "a", `".io x"`) + "\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		out, _ := frames(strings.NewReader(text))
		if _, err := frames(strings.NewReader(out)); !errors.Is(err, io.EOF) {
			t.Fatalf("%q became %q: %v", text, out, err)
		}
	})
}
