package server

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// releaseStartUpPages unmaps the binary's read-only pages, many of which only start-up has touched. They stay
// in the kernel's cache, and those that are still needed come back at their next use.
func releaseStartUpPages() {
	binary, err := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is released
	var start, end uintptr
	for line := range strings.Lines(string(mappings)) {
		var access string
		if err == nil && strings.HasSuffix(line, " "+binary+"\n") {
			if _, bad := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); bad != nil || strings.Contains(access, "w") {
				end = start
			}
		} else if size, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			if end > start && strings.TrimSpace(size) == "0 kB" { // else the loader has changed some, and that would be lost
				_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
			}
			end = start
		}
	}
}
