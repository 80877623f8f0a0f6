// Package task runs a command on this machine as a task: only once Sluice has approved it.
package task

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

const (
	// grace is how long an aborted command has between SIGTERM and SIGKILL.
	grace = 5 * time.Second
	// patience is how long calls are tried again while the server is away.
	patience = time.Minute
)

// ErrRefused is wrapped by the error for a command that was not run because it was not approved.
var ErrRefused = errors.New("not run")

// A Run is one command. A single argument is a line for bash; several are a program and its arguments.
type Run struct {
	API       *client.Client
	Action    events.Action // all but the command
	Arguments []string
	// Waiting is called if the task needs approval.
	Waiting func(*client.Task)
}

// Do returns the command's exit code. If ctx ends, or the task is aborted, the command is stopped.
func (r *Run) Do(ctx context.Context) (exitCode int, err error) {
	task, err := r.submit(ctx)
	if err != nil {
		return 0, err
	}
	if task.Status == "review" {
		r.Waiting(task)
	}
	for task.Status == "review" || task.Status == "validating" {
		if err := r.call(ctx, http.MethodGet, "/v1/tasks/"+task.ID+"?wait=60", nil, task); err != nil {
			return 0, errors.Join(err, r.report(task.ID, &events.Report{Status: "aborted", Output: new("The wait was given up.")}))
		}
	}
	if task.Status != "running" {
		return 0, fmt.Errorf("%w: task %s is %s: %s", ErrRefused, task.ID, task.Status, strings.TrimSpace(events.Value(task.Reason)+" "+task.Output))
	}
	return r.execute(ctx, task)
}

func (r *Run) submit(ctx context.Context) (*client.Task, error) {
	action := r.Action
	action.Command, action.EventID = r.Arguments[0], new(rand.Text())
	if len(r.Arguments) > 1 {
		words := make([]string, len(r.Arguments))
		for i, argument := range r.Arguments {
			var err error
			if words[i], err = syntax.Quote(argument, syntax.LangBash); err != nil {
				return nil, err
			}
		}
		action.Command = strings.Join(words, " ")
	}
	path := "/v1/tasks"
	if action.Pipeline != nil {
		path = "/v1/pipelines/" + url.PathEscape(*action.Pipeline) + "/tasks"
	}
	var task client.Task
	return &task, r.API.Call(ctx, http.MethodPost, path, &action, &task)
}

func (r *Run) execute(ctx context.Context, task *client.Task) (int, error) {
	arguments := r.Arguments
	if len(arguments) == 1 {
		arguments = []string{"bash", "-c", arguments[0]} // the dialect that it was judged in
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go r.watch(running, task.ID, stop)
	command := exec.CommandContext(running, arguments[0], arguments[1:]...)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = os.Stdin, os.Stdout, os.Stderr, grace
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	err := command.Run()
	if cause := context.Cause(running); cause != nil && ctx.Err() == nil {
		return 0, cause
	}

	// The output is not reported: it is the user's, and may be private.
	report := &events.Report{Status: "completed", ExitCode: new(exitCodeOf(command.ProcessState))}
	if command.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
	}
	if ctx.Err() != nil {
		report.Status = "aborted"
	} else if *report.ExitCode != 0 {
		report.Status = "failed"
	}
	if err := r.report(task.ID, report); err != nil {
		return 0, fmt.Errorf("the command ended with %d, but that could not be reported: %w", *report.ExitCode, err)
	}
	return *report.ExitCode, nil
}

// exitCodeOf follows the shell's customs.
func exitCodeOf(state *os.ProcessState) int {
	if state == nil {
		return 127
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// watch calls stop if the task ends while its command runs. A server that is away stops nothing.
func (r *Run) watch(ctx context.Context, id string, stop context.CancelCauseFunc) {
	for task := (client.Task{Status: "running"}); r.call(ctx, http.MethodGet, "/v1/tasks/"+id+"?wait=60", nil, &task) == nil; {
		if task.Status != "running" {
			stop(fmt.Errorf("the command was stopped, as task %s is %s: %s", id, task.Status, task.Output))
			return
		}
	}
}

func (r *Run) report(id string, report *events.Report) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return r.call(ctx, http.MethodPost, "/v1/tasks/"+id+"/report", report, nil)
}

// call tries again for as long as the failure is the server's, up to patience.
func (r *Run) call(ctx context.Context, method, path string, in, out any) error {
	for failures := 0; ; failures++ {
		err := r.API.Call(ctx, method, path, in, out)
		refusal, _ := errors.AsType[*client.APIError](err)
		if err == nil || ctx.Err() != nil || refusal != nil && refusal.Status < http.StatusTooManyRequests || failures >= int(patience.Seconds()) {
			return err
		}
		time.Sleep(time.Second)
	}
}
