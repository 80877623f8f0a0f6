package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"example.com/sluice/internal/launch"
)

// A process is measured through Linux's interfaces. Elsewhere its figures are 0.
type process int

// cpu is the time that all its threads have run.
func (p process) cpu() time.Duration {
	if p < 0 {
		return 0
	}
	var used unix.Timespec
	_ = unix.ClockGettime(^int32(p)<<3|2, &used) // the clock that clock_getcpuclockid(3) names
	return time.Duration(used.Nano())
}

// megabytes reads a size from the process's status, such as VmHWM, its peak.
func (p process) megabytes(name string) (size float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	_, rest, _ := strings.Cut(string(status), name+":")
	_, _ = fmt.Sscan(rest, &size)
	return size * 1024 / 1e6
}

func (p process) peak() float64 { return p.megabytes("VmHWM") }

func (p process) files() int {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p))
	return len(open)
}

// child is -1 if there is none. A server's is its ClickHouse.
func (p process) child() process {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		if id, err := strconv.Atoi(strings.Split(string(text), " ")[0]); err == nil {
			return process(id)
		}
	}
	return -1
}

func processOf(server *launch.Server) process { return process(server.Process.Pid) }

// A usage is the CPU time of a server, its ClickHouse and this program, which makes the load.
type usage struct{ server, clickhouse, load time.Duration }

// meter returns a function that gives the usage since meter was called.
func meter(server *launch.Server) func() usage {
	node, engine, self := processOf(server), processOf(server).child(), process(os.Getpid())
	was := usage{node.cpu(), engine.cpu(), self.cpu()}
	return func() usage {
		if now := node.child(); now != engine { // it has restarted, and the old one's time is lost
			engine, was.clickhouse = now, 0
		}
		return usage{node.cpu() - was.server, engine.cpu() - was.clickhouse, self.cpu() - was.load}
	}
}

func (u usage) each(count int) string {
	return fmt.Sprintf("server %.1f µs, ClickHouse %.1f µs, load %.1f µs", microsEach(u.server, count), microsEach(u.clickhouse, count), microsEach(u.load, count))
}

func microsEach(d time.Duration, count int) float64 { return d.Seconds() * 1e6 / float64(count) }
