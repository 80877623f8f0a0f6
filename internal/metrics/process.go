package metrics

import (
	"fmt"
	"os"
	runtime "runtime/metrics"
	"strings"
	"syscall"
	"time"
)

// ReadProcess sets the figures of Go's runtime and of the process, under the names that Prometheus's client gives them.
func (r *Registry) ReadProcess() {
	for _, m := range []struct{ name, source, help string }{
		{"go_goroutines", "/sched/goroutines:goroutines", "Goroutines that exist."},
		{"go_threads", "/sched/threads/total:threads", "Threads of the operating system."},
		{"go_sched_gomaxprocs_threads", "/sched/gomaxprocs:threads", "Threads that may run Go code at once."},
		{"go_memstats_heap_alloc_bytes", "/memory/classes/heap/objects:bytes", "Heap objects, live or not yet swept."},
		{"go_memstats_sys_bytes", "/memory/classes/total:bytes", "Memory that the runtime has mapped."},
		{"go_memstats_alloc_bytes_total", "/gc/heap/allocs:bytes", "Bytes allocated on the heap."},
		{"go_gc_heap_live_bytes", "/gc/heap/live:bytes", "Heap that was live at the last collection."},
		{"go_gc_gomemlimit_bytes", "/gc/gomemlimit:bytes", "The runtime's memory limit."},
		{"go_gc_cycles_total_gc_cycles_total", "/gc/cycles/total:gc-cycles", "Collections that have ended."},
	} {
		sample, family := []runtime.Sample{{Name: m.source}}, r.Gauge
		if runtime.Read(sample); strings.HasSuffix(m.name, "_total") {
			family = r.Counter
		}
		family(m.name, m.help).With().Set(float64(sample[0].Value.Uint64()))
	}
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		r.Counter("process_cpu_seconds_total", "User and system CPU time.").With().Set(time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds())
	}
	r.Gauge("process_max_fds", "The limit on open files.").With().Set(float64(MaxFiles()))
	if files, err := os.ReadDir("/dev/fd"); err == nil {
		r.Gauge("process_open_fds", "Open files and sockets.").With().Set(float64(len(files)))
	}
	var mapped, resident int
	statm, _ := os.ReadFile("/proc/self/statm") // only Linux has it
	if _, err := fmt.Sscan(string(statm), &mapped, &resident); err == nil {
		r.Gauge("process_resident_memory_bytes", "Resident memory, without the embedded ClickHouse's.").With().Set(float64(resident * os.Getpagesize()))
	}
}

// MaxFiles returns how many files and sockets the process may have open.
func MaxFiles() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for an unknown resource
	return int(min(limit.Cur, 1<<30))
}
