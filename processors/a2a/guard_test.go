package a2a

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails"
)

const ssn = "219-09-9999"

func guardOf(names ...string) *Guard {
	g := &Guard{Direction: events.DirectionReply, Now: time.Now}
	for _, name := range names {
		g.Guardrails = append(g.Guardrails, guardrails.BuiltIn(name))
	}
	return g
}

func masker() *Guard { return guardOf("pii-filter", "secrets") }

func parse(t testing.TB, text string) *Document {
	t.Helper()
	d, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return d
}

func checked(t testing.TB, g *Guard, text string) string {
	t.Helper()
	d := parse(t, text)
	g.Check(d)
	return d.Text()
}

func message(parts string) string { return `{"message":{"parts":[` + parts + `]}}` }

func TestEveryPlaceIsMasked(t *testing.T) {
	for _, shape := range []string{
		message(`{"kind":"text","text":"a $ b"}`), message(`{"kind":"data","text":"$"}`), `{"message":{"parts":[],"content":[{"text":"$"}]}}`,
		message(`{"data":{"a":[{"b":"$"}],"id":"$","kind":"$"}}`), message(`{"data":{"data":{"$":1}}}`), message(`{"data":"$"}`),
		message(`{"file":{"name":"$.txt","uri":"https://example.org/?q=$"}}`), message(`{"url":"https://example.org/$","filename":"$","metadata":{"m":"$"}}`),
		`{"result":{"status":{"message":{"parts":[{"text":"$"}]}},"history":[{"parts":[{"text":"$"}]}],"artifacts":[{"name":"$","description":"$"}]}}`,
		`{"tasks":[{"metadata":{"m":"$"}}]}`, `{"status_update":{"status":{"update":{"content":[{"TEXT":"$"}]}}}}`,
		`{"error":{"message":"$","data":[{"a":"$"}],"details":["$"]}}`, `{"x-later":{"$":["$"]},"role":"$"}`, `"$"`,
	} {
		g := masker()
		got, want := checked(t, g, strings.ReplaceAll(shape, "$", ssn)), strings.ReplaceAll(shape, "$", "[SSN]")
		if got != want || g.Blocked() || strings.Contains(g.Reading().Text, ssn) {
			t.Errorf("got %s, want %s; recorded %+v", got, want, g.Reading())
		}
	}
}

func TestMaskingInPlace(t *testing.T) {
	encode := base64.StdEncoding.EncodeToString
	twice := func(text string) string { return encode([]byte(encode([]byte(text)))) }
	for text, want := range map[string]string{
		message(`{ "text" : "\u00e9\ud83d\ude00\ud83d\n\/ \u003219-09-999\u0039\t" }`): message(`{ "text" : "\u00e9\ud83d\ude00\ud83d\n\/ [SSN]\t" }`),
		message(`{"data":{"card":4111111111111111,"n":9007199254740995,"p":1.10}}`):    message(`{"data":{"card":"[CARD]","n":9007199254740995,"p":1.10}}`),
		message(`{"data":{"a@example.org":1,"b@example.org":2}}`):                      message(`{"data":{"[EMAIL]":1,"[EMAIL]#2":2}}`),
		message(`{"text":"SSN 219-0"},{"data":{}},{"text":"9-9999 ok"}`):               message(`{"text":"SSN [SSN]"},{"data":{}},{"text":" ok"}`),
		message(`{"text":"room 12"},{"text":"219-09-9999"}`):                           message(`{"text":"room 12"},{"text":"[SSN]"}`),
		message(`{"url":"https://example.org/?to=a%40example.org&b=%20"}`):             message(`{"url":"https://example.org/?to=[EMAIL]&b=%20"}`),
		message(`{"raw":"` + encode([]byte("a "+ssn)) + `"}`):                          message(`{"raw":"` + encode([]byte("a [SSN]")) + `"}`),
		message(`{"url":"data:text/plain;base64,` + encode([]byte(ssn)) + `"}`):        message(`{"url":"data:text/plain;base64,` + encode([]byte("[SSN]")) + `"}`),
		message(`{"file":{"fileWithBytes":"` + twice(ssn) + `"}}`):                     message(`{"file":{"fileWithBytes":"` + twice("[SSN]") + `"}}`),
	} {
		if got := checked(t, masker(), text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, data := range []string{`{"password":"hunter2hunter2"}`, `{"name":"DB_PASSWORD","value":"hunter2hunter2"}`, `{"headers":{"Authorization":"Bearer hunter2hunter2"}}`} {
		if got := checked(t, masker(), message(`{"data":`+data+`}`)); strings.Contains(got, "hunter2") {
			t.Errorf("got %s", got)
		}
	}
}

func TestWhatCannotBeMaskedBlocks(t *testing.T) {
	binary := base64.RawURLEncoding.EncodeToString([]byte("\x00\xff\xfethe number is " + ssn + "\x00"))
	for _, text := range []string{`{"message":{"messageId":"ghp_` + strings.Repeat("aB3", 12) + `"}}`, `{"id":"` + ssn + `"}`, message(`{"raw":"` + binary + `"}`)} {
		if g := masker(); checked(t, g, text) != text || !g.Blocked() {
			t.Errorf("%s: %+v", text, g.Reading())
		}
	}
}

func TestUnreadContentIsNoted(t *testing.T) {
	for part, want := range map[string]string{`{"raw":"AAEC"}`: UnreadBinary, `{"raw":"?"}`: UnreadBinary, `{"file":{"uri":"https://example.org/a"}}`: UnreadLink} {
		for _, block := range []bool{false, true} {
			g := masker()
			g.BlockUnread = block
			if checked(t, g, message(part)); fmt.Sprint(g.Reading().Unread) != "["+want+"]" || g.Blocked() != block {
				t.Errorf("%s: %+v", part, g.Reading())
			}
		}
	}
}

func TestOrdinaryTrafficIsUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	sets := map[string][]string{}
	for range 3000 {
		a, b := random.Uint64(), random.Uint64()
		at := time.Unix(1.7e9+int64(a%2e8), int64(b%1e9))
		sets["ids"] = append(sets["ids"], fmt.Sprintf("id %08x-%04x-4%03x-a%03x-%012x commit %016x%016x%08x", a>>32, a&0xffff, b&0xfff, a>>16&0xfff, b>>16, a, b, b>>32),
			fmt.Sprint(at.Format(time.RFC3339Nano), " ", at.Unix(), " ", at.UnixMilli(), " ", at.UnixMicro(), " ", at.UnixNano(), " ", random.Float64()))
	}
	for _, name := range []string{"../firewall/shell/words.go", "../firewall/shell/network.go", "../control/keys.go", "../../docs/examples/guard.py", "../../docs/examples/guard.ts"} {
		code, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		sets["code"] = append(sets["code"], strings.Split(string(code), "\n\n")...)
	}
	for _, name := range []string{"agent-sessions", "nl2bash", "tldr"} {
		text, err := os.ReadFile("../../../shared/corpora/" + name + ".jsonl")
		if err != nil {
			t.Logf("skipped: ../shared/corpora/%s.jsonl is not there", name)
		}
		for line := range strings.Lines(string(text)) {
			sets["commands"] = append(sets["commands"], parse(t, line).Root().Get("command").String())
		}
	}
	// Commit trailers and mail commands hold addresses, which are what the filter is for.
	address := regexp.MustCompile(`\b[\w.+-]+@example\.(com|org|net)\b`)
	for name, texts := range sets {
		var changed []string
		addresses := 0
		for _, text := range texts {
			g, body := guardOf("pii-filter", "secrets", "prompt-injection"), message(`{"text":`+Quote(text)+`}`)
			got := checked(t, g, body)
			if got != body && !g.Blocked() && got == address.ReplaceAllLiteralString(body, "[EMAIL]") {
				addresses++
			} else if got != body || g.Blocked() {
				changed = append(changed, fmt.Sprintf("%v %.200q", g.Reading().Hits, text))
			}
		}
		if t.Logf("%s: %d of %d changed, and %d more only in their e-mail addresses", name, len(changed), len(texts), addresses); len(changed)*1000 >= len(texts) {
			t.Errorf("that is too many:\n%s", strings.Join(changed, "\n"))
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":1,"\u0061":2}`: events.CodeInvalid, `{"a":1}{}`: events.CodeMalformed, "\"\xff\"": events.CodeMalformed, ``: events.CodeMalformed, `{"a":[1,`: events.CodeMalformed,
		strings.Repeat("[", MaxDepth+2) + strings.Repeat("]", MaxDepth+2): events.CodeTooLarge,
	} {
		if _, err := Parse([]byte(text)); err == nil || events.AsRejection(err, "").Code != want {
			t.Errorf("%.40s: %v, want %s", text, err, want)
		}
	}
}

func FuzzGuard(f *testing.F) {
	f.Add(`{"method":"message/send","params":` + message(`{"text":"\ud83d a@b.io 219-0"},{"text":"9-9999"},{"raw":"YUBiLmlv"},{"url":"a%40b.io"},{"data":{"a@b.io":4111111111111111}}`) + `}`)
	f.Fuzz(func(t *testing.T, text string) {
		_ = NewRequest(Route{}).Read(url.Values{}, []byte(text), nil)
		d, err := Parse([]byte(text))
		if err != nil {
			return
		}
		g := masker()
		if g.Check(d); !json.Valid([]byte(d.Text())) || len(g.Reading().Hits) == 0 && d.Text() != text {
			t.Fatalf("%s became %s", text, d.Text())
		}
	})
}
