package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/events"
)

const (
	agents        = 10_000
	busySessions  = 16 // that the one busy agent has open at a time
	sessionLength = 50
)

// A corpus makes an endless series of actions from real commands.
type corpus struct {
	path    string
	actions []*events.Action // as recorded
	// A session takes its commands from one of these, so each is listed as often as it should be drawn.
	sources [][]template
}

// readCorpus prefers real agents' commands, which are kept outside the repository.
func readCorpus() (c *corpus, err error) {
	c = &corpus{path: "../shared/corpora/agent-sessions.jsonl"}
	others := []string{"nl2bash.jsonl", "tldr.jsonl"}
	if _, err := os.Stat(c.path); err != nil {
		c.path, others = "internal/demo/sessions.jsonl", nil
	}
	if c.actions, err = readActions(c.path); err != nil {
		return nil, err
	}
	c.sources = slices.Repeat([][]template{templates(c.actions)}, 8)
	for _, name := range others {
		actions, err := readActions(filepath.Join(filepath.Dir(c.path), name))
		if err != nil {
			return nil, err
		}
		c.sources = append(c.sources, templates(actions))
	}
	return c, nil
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

// A template is a command, cut wherever a session puts a name of its own.
type template []string

var (
	// ownName ends after a file's stem or a project's folder. It knows nothing of the shell's grammar.
	ownName    = regexp.MustCompile(`(/(?:home|workspace|tmp)/[\w-]+|path/to)|[\s/"'=*]([A-Za-z_][\w-]+)\.[a-z]{1,4}\b`)
	systemPath = regexp.MustCompile(`/(etc|dev|proc|sys|boot|usr|bin)/|://`)
)

// templates keeps the commands' order, and drops repeats. A command that names no file runs in a folder of the session's.
func templates(actions []*events.Action) (all []template) {
	seen := map[string]bool{}
	for _, action := range actions {
		command := action.Command
		if seen[command] {
			continue
		}
		seen[command] = true
		var pieces template
		from := 0
		for _, match := range ownName.FindAllStringSubmatchIndex(command, -1) {
			end := max(match[3], match[5])
			if word := command[strings.LastIndexAny(command[:end], " \n")+1 : end]; !systemPath.MatchString(word) {
				pieces, from = append(pieces, command[from:end]), end
			}
		}
		if pieces == nil {
			pieces, command = template{"cd ~/src/app"}, " && "+command
		}
		all = append(all, append(pieces, command[from:]))
	}
	return all
}

// A crowd is who sends a series of actions.
type crowd struct {
	name   string
	action func(n int) *events.Action
}

func (c *corpus) crowds() []crowd {
	return []crowd{{"10,000 agents", c.action}, {"one busy agent", c.busyAction}}
}

// action returns the nth of a series in which all the agents take turns.
func (c *corpus) action(n int) *events.Action {
	return c.inSession("agent-"+strconv.Itoa(n%agents), n, agents)
}

// busyAction returns the nth of a series that is all one agent's, and so all one partition's.
func (c *corpus) busyAction(n int) *events.Action { return c.inSession("busy", n, busySessions) }

// inSession deals the series out to so many open sessions. Each follows a corpus from a place of its own, and has its own names
// for files and folders. So no two commands are the same, and yet a session runs the script that it wrote.
func (c *corpus) inSession(agent string, n, open int) *events.Action {
	step := n/open + n%open // so that the sessions do not all end together
	session := uint64(step/sessionLength*open + n%open)
	var random rand.PCG
	random.Seed(session, uint64(open))
	source := c.sources[random.Uint64()%uint64(len(c.sources))]
	first := int(random.Uint64() % uint64(len(source)))
	step %= sessionLength
	name := "_" + strconv.FormatUint(random.Uint64()>>24+uint64(step/len(source)), 36)
	return &events.Action{
		Command: strings.Join(source[(first+step)%len(source)], name),
		Agent:   &agent, Session: new(strconv.FormatUint(random.Uint64(), 16)), Cwd: new("/home/dev/src/app" + name),
	}
}
