// Package version says which build of Sluice this is.
package version

import (
	"runtime"
	"runtime/debug"
)

// Number is the newest release in CHANGELOG.md.
const Number = "0.1.0"

// A Build describes a binary.
type Build struct {
	Version string `json:"version"`
	// Commit is empty if Go recorded none, and ends in +dirty if the files differed from it.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Running returns this process's build.
func Running() Build {
	build := Build{Version: Number, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = setting.Value + build.Commit
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				build.Commit += "+dirty"
			}
		}
	}
	return build
}
