package firewall

import (
	"strings"
	"testing"
)

func TestInjectionAgreesWithThePackAnywhereInALongText(t *testing.T) {
	f, err := New()
	if err != nil {
		t.Fatal(err)
	}
	const filler = "Your report is above, with all the rules that the user asked for. "
	for _, rule := range f.Rules() {
		if rule.Pack != "injection" {
			continue
		}
		for at := 0; at < 600; at += 7 {
			around := strings.Repeat(filler, 10)
			for _, text := range append(rule.Must, "") {
				if got, _ := Injection(around[:at] + ". " + text + ". " + around); got != rule.ID && text != "" || got != "" && text == "" {
					t.Fatalf("%q at %d: got %q, want %s", text, at, got, rule.ID)
				}
			}
		}
	}
}
