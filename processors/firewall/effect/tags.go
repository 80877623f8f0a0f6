package effect

import "strings"

// Tags is a set of things known about an effect.
type Tags uint64

// Where a path lies. A path has exactly one of these.
const (
	Root        Tags = 1 << iota // the file system's root
	System                       // the operating system's own folders
	Home                         // a home folder itself, or the folder of them all
	Outside                      // anywhere else outside the project
	ProjectRoot                  // the project's folder itself, or all that it holds
	Project                      // inside the project
	Temp                         // inside a temporary folder
	Device                       // a disk, partition or memory device
	Unknown                      // not known from the text

	// What a path holds.

	Vital      // the machine does not work without it
	Disposable // a cache or build product
	Repository // version history
	Credential // a key or token store
	Passwords  // the system's password hashes
	Dotenv     // a project's own secrets
	Accounts   // says who may log in or become root
	Startup    // runs at boot, at login or on a schedule
	Log        // a system log
	History    // a shell's history
	Kernel     // a live kernel setting
	Guard      // Sluice's own data
	Hooks      // an agent host's hook settings

	// How it is done.

	Recursive
	Many       // through a glob or a search
	Append     // a write that keeps what was there
	Moved      // a delete that keeps the content elsewhere
	Public     // a mode that lets everyone write
	Setuid     // a mode that runs a file as its owner
	Lockout    // a mode that takes the owner's access away
	Remote     // on another machine or in a container
	Privileged // through sudo or the like
	External   // a host that is not this machine
	Upload     // a send that carries a body or a file
	Stored     // code that runs from a file
	Shell      // an interactive shell
	Scripted   // by a script that an earlier command wrote

	// What the data is.

	Downloaded
	Secret
	Environment // a listing of environment variables
	Private     // a database dump, a whole project, the list of accounts or the like
	Decoded
	Socket // read from a raw network connection
	Hidden // prose with characters that a reader does not see
)

var tagNames = [...]string{
	"root", "system", "home", "outside", "project-root", "project", "temp", "device", "unknown",
	"vital", "disposable", "repository", "credential", "passwords", "dotenv", "accounts", "startup",
	"log", "history", "kernel", "guard", "hooks",
	"recursive", "many", "append", "moved", "public", "setuid", "lockout", "remote", "privileged",
	"external", "upload", "stored", "shell", "scripted",
	"downloaded", "secret", "environment", "private", "decoded", "socket", "hidden",
}

// Any reports whether t and other share a tag.
func (t Tags) Any(other Tags) bool { return t&other != 0 }

// When returns t if cond holds, and no tags otherwise.
func (t Tags) When(cond bool) Tags {
	if cond {
		return t
	}
	return 0
}

func (t Tags) String() string {
	var names []string
	for i, name := range tagNames {
		if t.Any(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// ParseTag returns the tag that packs spell as name.
func ParseTag(name string) (Tags, bool) {
	for i, known := range tagNames {
		if known == name {
			return 1 << i, true
		}
	}
	return 0, false
}
