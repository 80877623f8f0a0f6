package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"example.com/sluice/internal/testenv"
)

// chainRule has the conditions on which a Reader drops a record that does not continue the chain, or halts at it.
var chainRule = []string{"!bytes.Equal(link.Prev, r.head[:])", "link.Seq != r.seq+1"}

func readerPath() string { return testenv.Path("internal", "stream", "reader.go") }

// unchainedReader returns the Reader's source without the rule. The product itself has no such switch.
func unchainedReader() ([]byte, error) {
	text, err := os.ReadFile(readerPath())
	if err != nil {
		return nil, err
	}
	source := string(text)
	for _, condition := range chainRule {
		if n := strings.Count(source, "if "+condition); n != 1 {
			return nil, fmt.Errorf("%s has `if %s` %d times, not once: make chainRule match it", readerPath(), condition, n)
		}
		source = strings.Replace(source, "if "+condition, "if false && "+condition, 1)
	}
	return []byte(source), nil
}

// build has the flags of make build, and so shares its cache.
func build(ctx context.Context, binary string, unchained bool) error {
	command := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", binary)
	if unchained {
		source, err := unchainedReader()
		overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {readerPath(): binary + ".reader"}}) // it holds only strings
		if err := errors.Join(err, os.WriteFile(binary+".reader", source, 0o600), os.WriteFile(binary+".overlay", overlay, 0o600)); err != nil {
			return err
		}
		command.Args = append(command.Args, "-overlay", binary+".overlay")
	}
	command.Args, command.Env = append(command.Args, "example.com/sluice/cmd/sluice"), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("build sluice: %w: %s", err, output)
	}
	return nil
}
