package pii

import (
	"strings"
	"testing"
)

func masked(name, text string) string {
	var out strings.Builder
	done := 0
	for _, s := range Find(name, text) {
		out.WriteString(text[done:s.Start] + "<" + s.Kind + ">")
		done = s.End
	}
	return out.String() + text[done:]
}

func TestFinds(t *testing.T) {
	for text, want := range map[string]string{
		"Hello, my SSN is 123-45-6789":               "Hello, my SSN is <ssn>",
		"SSN-219-09-9999, 219 09 9999.":              "SSN-<ssn>, <ssn>.",
		"social security number: 219099999":          "social security number: <ssn>",
		"２１９－０９－９９９９ and 219–09–99\u200b99!":         "<ssn> and <ssn>!",
		"write to contact@example.org.":              "write to <email>.",
		"<d.o'neil+x@mail.example.co.uk>, 'a@b.io'":  "<<email>>, '<email>'",
		"请发到josé@example.es谢谢":                       "请发到<email>谢谢",
		"4155550132@example.org":                     "<email>",
		"415-555-0132@example.org":                   "<email>",
		"https://example.org/?to=ann@example.org&x":  "https://example.org/?to=<email>&x",
		"I cannot ssh so mail ann@example.org":       "I cannot ssh so mail <email>",
		"4111 1111 1111 1111 12/27":                  "<card> 12/27",
		"5500-0000-0000-0004 or 378282246310005":     "<card> or <card>",
		"3782 822463 10005, 6011111111111117":        "<card>, <card>",
		"2 4111111111111111":                         "2 <card>",
		"GB29 NWBK 6016 1331 9268 19 is mine":        "<iban> is mine",
		"de89370400440532013000,NO9386011117947":     "<iban>,<iban>",
		"(415) 555-0132, 415-555-0132, 415.555.0132": "<phone>, <phone>, <phone>",
		"+1 (415) 555-0132 or 1-800-555-0199":        "<phone> or <phone>",
		"+44 20 7946 0958; +4930901820":              "<phone>; <phone>",
		"Phone: 020 7946 0958":                       "Phone: <phone>",
	} {
		if got := masked("", text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
	if got := masked("customerSsn", "219099999") + masked("phoneNumber", "4155550132"); got != "<ssn><phone>" {
		t.Errorf("fields' names gave %q", got)
	}
}

func TestLeavesAlone(t *testing.T) {
	for _, text := range []string{
		"built at 1798761600, release 2.14.0.3", "ts 1798761600004 id 41111111-1111-1111-a3f0-5d2c9e7b8a10", "a3f05d2c-4111-1111-1111-111111111111",
		"4111 1111 1111 1112", "0.4111111111111111", "000-12-3456 666-12-3456 900-12-3456 123-00-4567 123-45-0000", "order 219099999",
		"GB29 NWBK 6016 1331 9268 18", "2027-01-02T15:04:05.123456789+02:00", "192.168.100.200:8080", "255 255 1024", "x+12345678901",
		"git clone git@example.org:a/b.git", "ssh -p 22 root@example.org", "scp a.txt root@example.org:/tmp", "https://me:pw@example.org/",
		"npm i react@18.2.0 @types/node@latest", "logo@2x.png", "getty@tty1.service", "a@b.dot(c)", "+12.345678901", "phone bill of 2027-01-02",
	} {
		if got := masked("", text); got != text {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("ssn", "+1 (415) 555-0132@b.co GB29 NWBK 6016 1331 9268 19 ２１９\u200b\xff")
	f.Fuzz(func(t *testing.T, name, text string) {
		done := 0
		for _, s := range Find(name, text) {
			if s.Start < done || s.End <= s.Start || s.End > len(text) {
				t.Fatalf("%+v after %d", s, done)
			}
			done = s.End
		}
	})
}
