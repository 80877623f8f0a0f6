package main

import (
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

func TestNoCommandComesTwice(t *testing.T) {
	t.Chdir(testenv.Path())
	c, err := readCorpus()
	testenv.Must(t, err)
	for i, from := range c.crowds() {
		commands, senders := map[string]int{}, map[string]bool{}
		for n := range 30_000 {
			action := from.action(n)
			if earlier, ok := commands[action.Command]; ok {
				t.Fatalf("%s: actions %d and %d are both %q", from.name, earlier, n, action.Command)
			}
			commands[action.Command], senders[events.Value(action.Agent)] = n, true
		}
		if want := []int{agents, 1}[i]; len(senders) != want {
			t.Errorf("%s: %d agents", from.name, len(senders))
		}
	}
}
