package policyfile

import (
	"strings"
	"testing"

	"example.com/sluice/processors/control"
)

func TestAFileOfAnotherShapeIsToldInItsOwnTerms(t *testing.T) {
	for text, want := range map[string]string{
		"plans: []\npacks: house": `line 2: section "packs" must be a list`,
		"packs: {id: house}":      `line 1: section "packs" must be a list`,
		"rule: 1":                 `section "rule" is unknown`,
		"- id: house":             "expected sections",
		"packs: []\npacks: []":    "already defined",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if file, err := Parse("packs:"); err != nil || file[control.Packs] == nil {
		t.Errorf("an empty section gave %v, %v", file, err)
	}
}
