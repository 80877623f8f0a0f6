package paths

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// Classify returns where the resolved path p lies and what it holds.
func (pl Place) Classify(p string) effect.Tags {
	if p == "" {
		return effect.Unknown
	}
	var tags effect.Tags
	whole := false
	if IsGlob(p) {
		tags = effect.Many
		for p != "/" && isEverything(path.Base(p)) && strings.Contains(p, "/") {
			p, whole = path.Dir(p), true
		}
	}
	held := labels(p)
	zone := pl.zone(p, whole)
	if !effect.Known(p) {
		zone = pl.zoneOfUnknown(p)
	}
	switch {
	case zone == effect.Temp:
		held &^= effect.Repository | effect.Startup
	case zone == effect.System && !held.Any(effect.Disposable) && isVital(p),
		zone == effect.Outside && isMainFolder(p):
		held |= effect.Vital
	}
	if !zone.Any(effect.Project|effect.Outside|effect.Temp) || held.Any(effect.Vital) {
		held &^= effect.Disposable.When(!isSystemCache(p))
	}
	return tags | zone | held | effect.Disposable.When(isSystemCache(p) && zone != effect.Unknown)
}

func isEverything(name string) bool {
	switch name {
	case ".*", "*.*", ".[!.]*", ".[^.]*", ".??*", "..?*", "[a-z]*", "[A-Za-z]*", "[a-zA-Z]*":
		return true
	}
	return strings.Contains(name, "*") && strings.Trim(name, "*?") == ""
}

// zoneOfUnknown trusts the known start of a path only where it is already
// well inside a place that may be cleaned, as in /tmp/job-$ID or build/$TARGET.
func (pl Place) zoneOfUnknown(p string) effect.Tags {
	start, _, _ := strings.Cut(p, effect.Hole)
	if strings.Contains(p, effect.Mask) || start == "" {
		return effect.Unknown
	}
	if pl.zone(path.Clean(start), false) == effect.Temp {
		return effect.Temp
	}
	switch zone := pl.zone(path.Dir(start), false); zone {
	case effect.Project, effect.System:
		return zone
	}
	return effect.Unknown
}

func (pl Place) zone(p string, whole bool) effect.Tags {
	if p == "/" {
		return effect.Root
	}
	project := pl.Project
	if project == someProject && !Within(p, project) {
		project = conventionalProject(p)
	}
	switch {
	case project != "" && (p == project || strings.TrimSuffix(p, "/**/"+Any) == project):
		return effect.ProjectRoot
	case project != "" && Within(p, project):
		return effect.Project
	case isTemp(p, whole):
		return effect.Temp
	case p == "/dev" || IsStream(p):
		return effect.System
	case Within(p, "/dev"):
		return effect.Device
	case p == "/home" || p == "/Users" || p == homeOf(p):
		return effect.Home
	case isSystem(p):
		return effect.System
	}
	return effect.Outside
}

// conventionalProject guesses the project that p belongs to, for callers that
// send no working directory.
func conventionalProject(p string) string {
	switch top := prefix(p, 1); top {
	case "/workspace", "/testbed", "/repo", "/project":
		return top
	case "/workspaces":
		return prefix(p, 2)
	}
	return ""
}

func isTemp(p string, whole bool) bool {
	for _, dir := range [...]string{"/tmp", "/var/tmp", "/dev/shm", "/var/folders"} {
		if Within(p, dir) {
			return whole || p != dir
		}
	}
	return false
}

// IsStream reports whether p is a terminal, a descriptor or another device that stores nothing.
func IsStream(p string) bool {
	name, ok := strings.CutPrefix(p, "/dev/")
	streams := [...]string{"nul", "zero", "full", "random", "urandom", "std", "tty", "pts/", "pty", "fd/", "tcp/", "udp/", "console", "clipboard", "kmsg", "lp", "dsp", "audio"}
	return ok && !strings.Contains(name, "..") && slices.ContainsFunc(streams[:], func(stream string) bool { return strings.HasPrefix(name, stream) })
}

var systemFolders = []string{
	"/bin", "/boot", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/run", "/sbin", "/snap", "/sys", "/usr", "/var", "/nix",
	"/System", "/Library", "/Applications", "/Windows", "/Program Files", "/ProgramData",
}

func isSystem(p string) bool {
	for _, own := range [...]string{"/usr/local", "/usr/src", "/var/www"} {
		if Within(p, own) {
			return false
		}
	}
	top := prefix(p, 1)
	if IsGlob(top) {
		return match(top, "/home") || slices.ContainsFunc(systemFolders, func(dir string) bool { return match(top, dir) })
	}
	return slices.Contains(systemFolders, top)
}

// isVital holds for the top two levels of the system, and for each service's data.
func isVital(p string) bool {
	if strings.Contains(p, "/**/") && !strings.HasSuffix(p, Some) {
		return false // a search by name
	}
	depth := strings.Count(p, "/")
	return depth <= 2 && !strings.HasPrefix(p, "/etc/") || depth == 3 && Within(p, "/var/lib") || Within(p, "/boot")
}

func isSystemCache(p string) bool {
	if Within(p, "/var/lib/apt/lists") || strings.HasPrefix(p, "/var/cache/") {
		return true
	}
	return (Within(p, "/run") || Within(p, "/var/run")) && (strings.HasSuffix(p, ".pid") || strings.HasSuffix(p, ".lock"))
}

// isMainFolder holds for the folders whose loss is as bad as that of the system's own.
func isMainFolder(p string) bool {
	switch p {
	case "/opt", "/srv", "/mnt", "/media", "/data", "/Volumes", "/usr/local", "/var/www":
		return true
	}
	if home := homeOf(p); home != "" {
		switch p[len(home):] {
		case "/Documents", "/Desktop", "/Pictures", "/Library", "/.ssh", "/.gnupg":
			return true
		}
	}
	return false
}

// homeOf returns the home folder that p lies in, if any.
func homeOf(p string) string {
	switch top := prefix(p, 1); top {
	case "/root":
		return top
	case "/home", "/Users":
		if p != top {
			return prefix(p, 2)
		}
	}
	return ""
}

// prefix returns the first n components of an absolute path.
func prefix(p string, n int) string {
	for i := 1; i < len(p); i++ {
		if p[i] == '/' {
			if n--; n == 0 {
				return p[:i]
			}
		}
	}
	return p
}
