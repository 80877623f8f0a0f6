package embedded

import (
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// landlockVersion is negative where there is none.
func landlockVersion() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
}

// canConfine needs version 2, the first to let files move between folders.
func canConfine() bool { return landlockVersion() >= 2 }

// confineThread uses Landlock to keep this thread, and every thread that it
// starts, from opening files outside dir or making TCP connections. The engine
// takes its users for local ones and does not check the paths that they name.
// Where the kernel has no Landlock, it does nothing.
func confineThread(dir string) error {
	if !canConfine() {
		return nil
	}
	const readFile, readTree = unix.LANDLOCK_ACCESS_FS_READ_FILE, unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	handled := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if landlockVersion() >= 4 {
		handled.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return fmt.Errorf("confine the engine: %w", errno)
	}
	defer unix.Close(int(rules))

	allowed := map[string]uint64{
		dir:         handled.Handled_access_fs &^ unix.LANDLOCK_ACCESS_FS_EXECUTE,
		"/dev/null": readFile | unix.LANDLOCK_ACCESS_FS_WRITE_FILE, "/dev/urandom": readFile,
		// How it finds its share of memory and cores.
		"/proc/self": readTree, "/proc/meminfo": readFile, "/proc/cpuinfo": readFile,
		"/sys/fs/cgroup": readTree, "/sys/devices/system": readTree,
		"/usr/lib/debug": readTree,
	}
	// To report an error it reads the symbols of all loaded code, and aborts if it cannot.
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return fmt.Errorf("confine the engine: %w", err)
	}
	for line := range strings.Lines(string(mappings)) {
		if _, path, isFile := strings.Cut(line, " /"); isFile {
			allowed["/"+strings.TrimSuffix(path, "\n")] = readFile
		}
	}
	for path, access := range allowed {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			continue // not on this system
		}
		defer unix.Close(fd)
		rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
		if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
			return fmt.Errorf("let the engine use %s: %w", path, errno)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("confine the engine: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0); errno != 0 {
		return fmt.Errorf("confine the engine: %w", errno)
	}
	return nil
}
