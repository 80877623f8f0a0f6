// Package version says which build of Sluice this is.
package version

import (
	"runtime"
	"runtime/debug"
)

// A Build is what the Go toolchain recorded in a binary.
type Build struct {
	// Version is the commit's tag, or else a pseudo-version. Built outside a repository, it is (devel).
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Running returns this process's build.
func Running() Build {
	build := Build{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		build.Version = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = setting.Value
			}
		}
	}
	return build
}
