package main

import (
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	root := newParser(&commands{}).Model.Node
	for line, want := range map[string]string{
		"ver":                         "verify version",
		"--data verify replay ti":     "timeline",
		"--data = /srv replay ti":     "timeline",
		"status --j":                  "--json",
		"status --json --ten":         "--tenant",
		"serve --log-format ":         "auto text json",
		"serve --snapshot":            "",
		"serve --master-key-file ":    "",
		"completion ":                 "bash zsh fish",
		"completion zsh ":             "",
		"run -- ls --ti":              "",
		"no-such-command and-another": "",
	} {
		var got []string
		for _, found := range complete(root, strings.Split(line, " ")) {
			got = append(got, found.word)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}
