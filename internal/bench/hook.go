package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/hook"
	"example.com/sluice/internal/launch"
)

const (
	hookRuns    = 200
	storedCalls = 10_000
	safetyNet   = ".tools/node/node_modules/cc-safety-net/dist/bin/cc-safety-net.js"
)

// hook measures a laptop: an empty home, and the server that the first hook starts there.
func (b *bench) hook(ctx context.Context) (err error) {
	home, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	data := filepath.Join(home, ".sluice")
	defer func() { err = errors.Join(err, launch.Stop(context.Background(), data)) }()
	run := func(into, cpu *sample, n int, command ...string) error {
		process := exec.CommandContext(ctx, command[0], command[1:]...)
		process.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		process.Stdin = strings.NewReader(hook.Named("claude").Sample(fmt.Sprint(n/50), fmt.Sprint(n), home, b.corpus.action(n).Command, false))
		began := time.Now()
		output, err := process.CombinedOutput()
		if into.times = append(into.times, time.Since(began)); err != nil || strings.Contains(string(output), "gave no verdict") {
			return fmt.Errorf("%v (make tools installs cc-safety-net): %v: %s", command, err, output) //nolint:errorlint // it may be nil
		}
		cpu.times = append(cpu.times, process.ProcessState.UserTime()+process.ProcessState.SystemTime())
		return nil
	}
	var first, ours, theirs, ourCPU, theirCPU sample
	if err := run(&first, &sample{}, hookRuns, b.binary, "hook", "claude"); err != nil {
		return err
	}
	for n := range hookRuns {
		if err := errors.Join(run(&ours, &ourCPU, n, b.binary, "hook", "claude"), run(&theirs, &theirCPU, n, "node", safetyNet, "hook", "--coding-cli")); err != nil {
			return err
		}
	}
	const times = "median %.1f ms, p95 %.1f ms, CPU %.1f ms"
	report("the first hook, which makes a log and starts the server", "%.0f ms", first.quantile(0.5))
	report("cc-safety-net's hook process", times, theirs.quantile(0.5), theirs.quantile(0.95), theirCPU.quantile(0.5))
	report("sluice hook claude, with its durable record", times, ours.quantile(0.5), ours.quantile(0.95), ourCPU.quantile(0.5))
	b.versus("a whole hook process, median", "%.1f ms", ours.quantile(0.5), "cc-safety-net", theirs.quantile(0.5), most(0.2))
	return b.idleLaptop(ctx, data)
}

func (b *bench) idleLaptop(ctx context.Context, data string) error {
	api, _, err := hook.Gate{Data: data}.Connect(ctx)
	// One at a time, as hooks come, since the broker holds memory for each batch.
	for n := hookRuns + 1; err == nil && n < storedCalls; n++ {
		agent, session, call := "claude-code", fmt.Sprint(n/50), fmt.Sprintf("%024d", n)
		_, err = api.Evaluate(ctx, &events.Action{Command: b.corpus.action(n).Command, Agent: &agent, Session: &session, Cwd: new("/home/u/p"), Call: &call, EventID: &call})
		if err == nil {
			err = api.Call(ctx, http.MethodPost, "/v1/outcomes", client.Outcome{Agent: agent, Session: session, Call: call, Status: events.OutcomeCompleted}, nil)
		}
	}
	if err == nil { // it would do this within a minute
		err = launch.Running(data).Client().Call(ctx, http.MethodPost, "/v1/checkpoints", nil, nil)
	}
	if err != nil {
		return err
	}
	id, err := launch.Process(data)
	if err != nil {
		return err
	}
	time.Sleep(8 * time.Second)
	megabytes := process(id).megabytes
	b.atMost(fmt.Sprintf("the local server, idle after %d calls and their outcomes", storedCalls), "%.1f MB", megabytes("VmRSS"), 60)
	report("  of which is its own, and not the mapped binary", "%.1f MB", megabytes("RssAnon"))
	return nil
}
