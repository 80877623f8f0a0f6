package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"example.com/sluice/processors/guardrails"
)

// cleanProse is the licence and some of the manual, which have nothing for a guardrail to find.
func cleanProse() (string, error) {
	var words []string
	for _, name := range []string{"docs/architecture.md", "LICENSE", "docs/embedded.md"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(text)) {
			if !strings.ContainsAny(line, "|│─") { // no tables or diagrams
				words = append(words, strings.Fields(line)...)
			}
		}
	}
	return strings.Join(words, " "), nil
}

func (b *bench) scan(context.Context) error {
	prose, err := cleanProse()
	if err != nil {
		return err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	rate := func(names ...string) (float64, error) {
		began, size := time.Now(), 0
		for ; time.Since(began) < b.duration/2; size += len(prose) {
			for _, name := range names {
				if found, err := guardrails.BuiltIn(name).Detect(nil, []guardrails.Text{{Value: prose}}, nil); err != nil || found != nil {
					return 0, fmt.Errorf("%s found %v in clean text: %w", name, found, err)
				}
			}
		}
		return float64(size) / 1e6 / time.Since(began).Seconds(), nil
	}
	for _, name := range allGuardrails {
		alone, err := rate(name)
		if err != nil {
			return err
		}
		report("clean text through guardrail "+name+", one core", "%.0f MB/s", alone)
	}
	all, err := rate(allGuardrails...)
	b.atLeast("clean text through all three guardrails, one core", "%.0f MB/s", all, 100)
	return err
}
