// Command demo shows the main job on a throwaway server. The agents' commands are judged, never run.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"example.com/sluice/internal/launch"
)

var steps = []struct {
	title     string
	arguments []string
}{
	{"Three agents' sessions go through Kafka, and their verdicts come back.", []string{"produce", "--wait", "actions", "internal/demo/sessions.jsonl"}},
	{"The audit trail in SQL: what was stopped, and where a secret was masked.", []string{
		"sql", "--format", "PrettyCompact", "SELECT agent, command, verdict, gate, rule FROM evaluations WHERE NOT allowed OR notEmpty(secrets) ORDER BY agent, log_seq",
	}},
	{"Replay decides the whole log again, and compares.", []string{"replay", "verify"}},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: demo PATH-TO-SLUICE")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	data, err := os.MkdirTemp("", "sluice-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	server, err := launch.Serve(ctx, binary, data, os.Stderr, "--log-level", "error", "--log-format", "text")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	for _, step := range steps {
		fmt.Printf("\n# %s\n$ sluice %s\n", step.title, typed(step.arguments))
		command := server.Command(ctx, step.arguments...)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return err
		}
	}
	fmt.Println("\n# Next: run bin/sluice serve, and in another terminal bin/sluice eval 'git push --force'.")
	return nil
}

func typed(arguments []string) string {
	words := make([]string, len(arguments))
	for i, word := range arguments {
		if words[i] = word; strings.Contains(word, " ") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
