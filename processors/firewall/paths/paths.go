// Package paths says where a path lies and what it holds, from its text alone.
// Paths may contain globs and the stand-ins of package effect.
package paths

import (
	"path"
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

// IsSensitive reports whether dir is a known folder in which relative paths
// must not pass for a project's own: a home or system folder, or one of keys or settings.
func IsSensitive(dir string) bool {
	if !effect.Known(dir) || IsGlob(dir) {
		return false
	}
	place, _ := At(dir)
	class := place.Classify(dir)
	return place.Project == "" && dir != "/tmp" || class.Any(effect.Credential|effect.Guard|effect.Hooks|effect.Repository)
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
	// Three vectorised searches: a script's every read tests the path of every file that it wrote.
	return strings.IndexByte(p, '*') >= 0 || strings.IndexByte(p, '?') >= 0 || strings.IndexByte(p, '[') >= 0
}

// match is path.Match with the shell's spelling of a negated class.
func match(glob, name string) bool {
	if len(glob) > maxGlob {
		return true
	}
	ok, _ := path.Match(strings.ReplaceAll(glob, "[!", "[^"), name)
	return ok
}
