package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/windows"
)

func (b *bench) firewall(ctx context.Context) error {
	gates, err := firewall.New()
	if err != nil {
		return err
	}
	cores := runtime.GOMAXPROCS(1) // the garbage collector's work counts too
	state, judged, began := windows.New(), 0, time.Now()
	for clock := began; time.Since(began) < b.duration; {
		for _, action := range b.corpus.actions {
			clock = clock.Add(5 * time.Second)
			judge(gates, state, action.Command, windows.Event{Agent: events.Value(action.Agent), Session: events.Value(action.Session), Time: clock})
		}
		judged += len(b.corpus.actions)
	}
	rate := perSecond(judged, began)
	runtime.GOMAXPROCS(cores)
	b.atLeast("both gates, on one core", "%.0f commands/s", rate, 100_000)

	peer, err := b.safetyNet(ctx)
	if err != nil {
		return fmt.Errorf("cc-safety-net: %w", err)
	}
	b.versus("both gates, on one core", "%.0f commands/s", rate, "cc-safety-net", peer, least(50))

	state = windows.New()
	for n := range 1_000_000 {
		judge(gates, state, "cat /etc/passwd", windows.Event{Agent: strconv.Itoa(n % agents), Session: strconv.Itoa(n), Time: began})
	}
	busy := state.Len()
	judge(gates, state, "ls", windows.Event{Time: began.Add(48 * time.Hour)})
	report("windows held for a million sessions, and once they idle", "%d, then %d", busy, state.Len())
	if state.Len() > 0 {
		return fmt.Errorf("%d windows outlived their sessions", state.Len())
	}
	return nil
}

func judge(gates *firewall.Firewall, state *windows.State, command string, event windows.Event) {
	inspection := gates.Inspect(firewall.Command{Text: command})
	verdict := events.Allow
	if objections := append(gates.Correlate(state, event, &inspection), inspection.Objections...); len(objections) > 0 {
		verdict = objections[0].Verdict
	}
	state.Record(event, inspection.Facts, verdict, event.Time)
}

const safetyNetVersion = "2.4.5"

// safetyNetScript passes over the commands once to warm up, and times a second pass. It only analyses them.
const safetyNetScript = `
import { checkCommand } from "cc-safety-net/api";
import { readFileSync } from "node:fs";
const commands = JSON.parse(readFileSync(0, "utf8"));
const pass = () => commands.forEach((command) => checkCommand({ command, cwd: process.cwd() }));
pass();
const began = performance.now();
pass();
console.log((commands.length * 1000) / (performance.now() - began));
`

func (b *bench) safetyNet(ctx context.Context) (perSecond float64, err error) {
	folder, err := os.MkdirTemp("", "sluice-peer")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	install := exec.CommandContext(ctx, "npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--silent", "cc-safety-net@"+safetyNetVersion)
	if install.Stderr = os.Stderr; install.Run() != nil {
		return 0, fmt.Errorf("npm install: %v", install.ProcessState)
	}
	var commands []string
	for _, action := range b.corpus.actions {
		commands = append(commands, action.Command)
	}
	input, err := json.Marshal(commands)
	if err != nil {
		return 0, err
	}
	node := exec.CommandContext(ctx, "node", "--input-type=module", "--eval", safetyNetScript)
	home := filepath.Join(folder, "home")
	node.Env = append(os.Environ(), "CC_SAFETY_NET_HOME="+home, "CC_SAFETY_NET_AUDIT_HOME="+home)
	node.Dir, node.Stdin, node.Stderr = folder, bytes.NewReader(input), os.Stderr
	output, err := node.Output()
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
}
