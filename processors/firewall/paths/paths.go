// Package paths says where a path lies and what it holds, from its text alone.
// Paths may contain globs and the stand-ins of package effect.
package paths

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// Without a working directory, commands are judged as if they ran in a project
// two levels below an unnamed home folder.
const (
	someHome    = "/home/~"
	someParent  = someHome + "/~code"
	someProject = someParent + "/~project"
)

// A path longer than maxPath counts as unknown, and a glob longer than maxGlob as matching.
const (
	maxPath = 4096
	maxGlob = 256
)

// Globs for what a search finds.
const (
	// Some is "some of the files here", chosen by a filter that cannot be followed.
	Some = "*…"
	// Any is "files of any name", chosen by age, size or owner.
	Any = "?" + Some
)

// Place is what paths are judged against.
type Place struct {
	Home string
	// Project is empty where the working directory is no project, such as / or /etc.
	Project string
}

// At returns the place of a command that runs in cwd, which may be empty, and
// the directory that its relative paths start from.
func At(cwd string) (Place, string) {
	if cwd == "~" || strings.HasPrefix(cwd, "~/") {
		cwd = someHome + cwd[1:]
	}
	if cwd = fromWindows(cwd); !strings.HasPrefix(cwd, "/") {
		return Place{Home: someHome, Project: someProject}, someProject
	}
	if cwd = Resolve("/", cwd); !effect.Known(cwd) {
		return Place{Home: someHome}, effect.Hole
	}
	place := Place{Home: homeOf(cwd)}
	if place.Home == "" {
		place.Home = someHome
	}
	if tags := place.Classify(cwd); tags.Any(effect.Outside|effect.Temp) && !tags.Any(effect.Vital) && cwd != "/tmp" {
		place.Project = cwd
	}
	return place, cwd
}

// Resolve returns the clean, absolute form of p. A path that starts with
// unknown text stays as it is, since it may be absolute already.
func Resolve(cwd, p string) string {
	if len(cwd)+len(p) > maxPath {
		return effect.Hole
	}
	p = fromWindows(p)
	if p == "" || !effect.Known(p[:1]) {
		return p
	}
	if p[0] != '/' {
		p = cwd + "/" + p
	}
	if !effect.Known(p) && strings.Contains(p, "..") {
		return effect.Hole + "/" + path.Base(p)
	}
	p = path.Clean(p)
	for _, alias := range [...]string{"/proc/self/root", "/proc/1/root", "/private"} {
		if Within(p, alias) {
			p = path.Clean("/" + p[len(alias):])
		}
	}
	return p
}

// fromWindows maps a path with a drive letter onto the one tree used here.
func fromWindows(p string) string {
	if len(p) < 2 || p[1] != ':' || p[0]|0x20 < 'a' || p[0]|0x20 > 'z' || len(p) > 2 && p[2] != '\\' && p[2] != '/' {
		return p
	}
	return "/" + strings.ReplaceAll(p[2:], `\`, "/")
}

// Display writes a resolved path without the stand-ins for an unknown home and project.
func Display(p string) string {
	for _, s := range [...][2]string{{someProject, "."}, {someParent, ".."}, {someHome, "~"}} {
		p = strings.ReplaceAll(p, s[0], s[1])
	}
	return p
}

// Within reports whether p is dir or lies below it.
func Within(p, dir string) bool {
	return strings.HasPrefix(p, dir) && (len(p) == len(dir) || p[len(dir)] == '/' || dir == "/")
}

// Same reports whether the resolved path or glob p can name file. Where the
// working directory of either is not known, equal names are enough.
func Same(p, file string) bool {
	if p == file || IsGlob(p) && match(p, file) || IsGlob(file) && match(strings.TrimSuffix(file, "…"), p) {
		return true
	}
	return p != someProject && file != someProject && Within(p, someProject) != Within(file, someProject) &&
		(strings.HasSuffix(p, strings.TrimPrefix(file, someProject)) || strings.HasSuffix(file, strings.TrimPrefix(p, someProject)))
}

// Overlap reports whether reading p, or all below it, can read some of file.
func Overlap(p, file string) bool {
	dir, _, _ := strings.Cut(p, "/**")
	return Same(p, file) || Within(file, dir) || Within(p, file)
}

// CommandName returns the bare name that runs the file p, if p is in a bin folder.
func CommandName(p string) string {
	if dir, name := path.Split(p); strings.HasSuffix(dir, "bin/") {
		return name
	}
	return ""
}

// IsGlob reports whether p has a wildcard.
func IsGlob(p string) bool {
	for i := range len(p) {
		if c := p[i]; c == '*' || c == '?' || c == '[' {
			return true
		}
	}
	return false
}

// match is path.Match with the shell's spelling of a negated class.
func match(glob, name string) bool {
	if len(glob) > maxGlob {
		return true
	}
	ok, _ := path.Match(strings.ReplaceAll(glob, "[!", "[^"), name)
	return ok
}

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
