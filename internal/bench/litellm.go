package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const liteLLMVersion = "1.108.22"

// installLiteLLM keeps it among the tools, since it is large.
func installLiteLLM(ctx context.Context) (program string, err error) {
	folder := filepath.Join(".tools", "litellm-"+liteLLMVersion)
	program = filepath.Join(folder, "bin", "litellm")
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	for _, step := range [][]string{
		{"python3", "-m", "venv", folder},
		{filepath.Join(folder, "bin", "pip"), "install", "--quiet", "litellm[proxy]==" + liteLLMVersion, "a2a-sdk==1.4.1"},
	} {
		if output, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("install LiteLLM: %w\n%s", err, output)
		}
	}
	return program, nil
}

// startLiteLLM puts it in front of an agent with a worker for each core, and points a caller at it once it is warm.
func startLiteLLM(ctx context.Context, agent string, caller *a2aCaller) (stop func(), err error) {
	program, err := installLiteLLM(ctx)
	if err != nil {
		return nil, err
	}
	config, err := os.CreateTemp("", "sluice-peer*.yaml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(config.Name())
	caller.token = "sk-for-the-length-of-one-benchmark"
	fmt.Fprintf(config, "general_settings: {master_key: %s}\nagents:\n- agent_name: mock\n  agent_card_params: "+cardFormat+"\n", caller.token, agent)
	config.Close()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	caller.url = "http://" + free.Addr().String() + "/a2a/mock"
	command := exec.Command(program, "--config", config.Name(), "--host", "127.0.0.1", "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port),
		"--num_workers", fmt.Sprint(runtime.NumCPU()), "--telemetry", "False")
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOG=ERROR"}
	if err := command.Start(); err != nil {
		return nil, err
	}
	stop = func() { _, _ = command.Process.Signal(syscall.SIGTERM), command.Wait() }
	for answered, deadline := 0, time.Now().Add(3*time.Minute); answered < 300; answered++ {
		for err = caller.send(ctx, answered); err != nil; err = caller.send(ctx, answered) {
			if time.Sleep(time.Second); ctx.Err() != nil || time.Now().After(deadline) {
				stop()
				return nil, fmt.Errorf("start LiteLLM: %w", err)
			}
		}
	}
	return stop, nil
}
