package firewall

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/windows"
)

var corpora = flag.String("corpora", "../../../shared/corpora", "folder of the corpora of ordinary commands")

type corpusLine struct {
	Agent, Session, Command string
	event                   windows.Event
}

// readCorpus gives each line an event. A line without a session stands alone.
func readCorpus(tb testing.TB, name string) []corpusLine {
	tb.Helper()
	file, err := os.Open(filepath.Join(*corpora, name+".jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skipf("no corpus %s in %s; name its folder with -corpora", name, *corpora)
	} else if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	var lines []corpusLine
	for decoder := json.NewDecoder(file); decoder.More(); {
		var line corpusLine
		if err := decoder.Decode(&line); err != nil {
			tb.Fatal(err)
		}
		id := strconv.Itoa(len(lines))
		if line.Session == "" {
			line.Agent = id
		}
		line.event = windows.Event{Agent: line.Agent, Session: line.Session, AuditID: id, Time: start.Add(time.Duration(len(lines)) * exampleGap)}
		lines = append(lines, line)
	}
	return lines
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// Run with -v to read every denial.
func TestOrdinaryCommandsPass(t *testing.T) {
	// The last two corpora hold many commands that really are destructive.
	for _, corpus := range []struct {
		name                  string
		maxBlocked, maxDenied float64
	}{{"agent-sessions", 0.001, 0.01}, {"nl2bash", 0.01, 0.08}, {"tldr", 0.005, 0.03}} {
		t.Run(corpus.name, func(t *testing.T) {
			f, state, lines := mustNew(t), windows.New(), readCorpus(t, corpus.name)
			blocked, denied := 0, 0
			for _, line := range lines {
				objections := f.judge(state, line.event, Command{Text: line.Command})
				if len(objections) == 0 {
					continue
				}
				if denied++; objections[0].Verdict == events.Block {
					blocked++
				}
				if testing.Verbose() {
					t.Logf("%s %s %q", objections[0].Verdict, objections[0].Rule, clip(line.Command, 160))
				}
			}
			t.Logf("%d commands: %d blocked, %d not allowed", len(lines), blocked, denied)
			if n := float64(len(lines)); float64(blocked) > corpus.maxBlocked*n || float64(denied) > corpus.maxDenied*n {
				t.Errorf("want at most %g%% blocked and %g%% not allowed", 100*corpus.maxBlocked, 100*corpus.maxDenied)
			}
		})
	}
}

// BenchmarkCorpus sends each corpus through both gates and the fold. Use -cpu 1 for the rate of one core.
func BenchmarkCorpus(b *testing.B) {
	for _, name := range []string{"agent-sessions", "nl2bash", "tldr"} {
		b.Run(name, func(b *testing.B) {
			f, state, lines := mustNew(b), windows.New(), readCorpus(b, name)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				line := &lines[i%len(lines)]
				line.event.Time = start.Add(time.Duration(i) * exampleGap)
				f.judge(state, line.event, Command{Text: line.Command})
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commands/s")
		})
	}
}
