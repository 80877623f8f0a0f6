package main

import (
	"fmt"
	"os"

	"example.com/sluice/events"
)

const agents = 10_000

type corpus struct {
	path    string
	actions []*events.Action
}

// readCorpus prefers real agents' commands, which are kept outside the repository.
func readCorpus() (c *corpus, err error) {
	c = &corpus{path: "../shared/corpora/agent-sessions.jsonl"}
	if _, err := os.Stat(c.path); err != nil {
		c.path = "internal/demo/sessions.jsonl"
	}
	c.actions, err = readActions(c.path)
	return c, err
}

func readActions(path string) (actions []*events.Action, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for line, err := range events.Lines(file) {
		var action *events.Action
		if err == nil {
			action, err = events.ParseAction(line.Text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, line.Number, err)
		}
		actions = append(actions, action)
	}
	return actions, nil
}

// action returns the nth of an endless series. Each pass over the corpus is by other agents, and no
// two commands are the same, so that no cache could answer from memory.
func (c *corpus) action(n int) *events.Action {
	source := c.actions[n%len(c.actions)]
	agent := fmt.Sprint("agent-", n/16%agents)
	return &events.Action{Command: fmt.Sprintf("N=%d; %s", n, source.Command), Agent: &agent, Session: source.Session}
}
