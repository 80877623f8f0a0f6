// Command dist builds release archives in ./dist, for this machine or for each OS/ARCH that it is given.
package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/minilm"
	"example.com/sluice/internal/version"
)

const (
	folder = "dist"
	host   = runtime.GOOS + "/" + runtime.GOARCH
)

func main() {
	platforms := os.Args[1:]
	if len(platforms) == 0 {
		platforms = []string{host}
	}
	if err := run(context.Background(), platforms); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, platforms []string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		name, sum, err := release(ctx, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Println(filepath.Join(folder, name))
		sums = appendSum(sums, sum, name)
	}
	return os.WriteFile(filepath.Join(folder, sumsName), sums, 0o644)
}

// release returns the name and the hash of the archive that it wrote.
func release(ctx context.Context, platform string) (name string, sum []byte, err error) {
	binary := filepath.Join(folder, "sluice.partial")
	defer os.Remove(binary)
	if _, err := goTool(ctx, platform, "build", "-trimpath", "-o", binary, "./cmd/sluice"); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	files, err := contents(ctx, platform)
	if err != nil {
		return "", nil, err
	}
	files["bin/sluice"] = binary
	name = fmt.Sprintf("sluice-%s-%s", version.Number, strings.ReplaceAll(platform, "/", "-"))
	if platform != host {
		name += "-without-engine"
	}
	// With the commit's time on every file, one commit always gives the same archive.
	modified := time.Unix(0, 0)
	for _, setting := range info.Settings {
		if at, err := time.Parse(time.RFC3339, setting.Value); err == nil && setting.Key == "vcs.time" {
			modified = at
		}
	}
	sum, err = writeArchive(filepath.Join(folder, name+".tar.gz"), name, files, modified)
	return name + ".tar.gz", sum, err
}

func goTool(ctx context.Context, platform string, arguments ...string) (string, error) {
	system, architecture, _ := strings.Cut(platform, "/")
	command := exec.CommandContext(ctx, "go", arguments...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", arguments[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}

// contents maps the archive's names to the files that they come from, apart from the binary.
func contents(ctx context.Context, platform string) (map[string]string, error) {
	files, err := licences(ctx, platform)
	if err != nil {
		return nil, err
	}
	// deploy/.env holds passwords, so nothing is taken that starts with a dot.
	for _, pattern := range []string{"LICENSE", "*.md", "docs/[^.]*.*", "docs/examples/[^.]*.*", "deploy/[^.]*.*", "deploy/*/[^.]*.*", "deploy/Dockerfile", "schemas/openapi.yaml"} {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		for _, name := range found {
			files[name] = name
		}
	}
	model, err := minilm.Fetch(ctx, func(step string) { fmt.Fprintln(os.Stderr, step) })
	if err != nil {
		return nil, err
	}
	downloads := []string{filepath.Join(model, "vocab.txt"), filepath.Join(model, "model.safetensors")}
	if platform == host {
		engine, err := embedded.FetchEngine(ctx, os.Stderr)
		if err != nil {
			return nil, err
		}
		downloads = append(downloads, engine)
	}
	for _, file := range downloads {
		files[path.Join(embedded.BundleDir, filepath.Base(filepath.Dir(file)), filepath.Base(file))] = file
	}
	return files, nil
}

// licences finds those of every module in the binary. A module without one is an error.
func licences(ctx context.Context, platform string) (map[string]string, error) {
	listed, err := goTool(ctx, platform, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/sluice")
	if err != nil {
		return nil, err
	}
	modules := map[string]string{}
	for line := range strings.SplitSeq(listed, "\n") {
		module, dir, _ := strings.Cut(line, " ")
		modules[module] = dir
	}
	files := map[string]string{"licenses/README.md": "internal/dist/licenses.md"}
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		entries, err := os.ReadDir(modules[module])
		if err != nil {
			return nil, err
		}
		before := len(files)
		for _, entry := range entries {
			if isLicence(entry.Name()) && !entry.IsDir() {
				files[path.Join("licenses", module, entry.Name())] = filepath.Join(modules[module], entry.Name())
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s has no licence file in %s", module, modules[module])
		}
	}
	return files, nil
}

func isLicence(name string) bool {
	return slices.ContainsFunc([]string{"LICEN", "COPYING", "NOTICE", "PATENTS"}, func(start string) bool { return strings.HasPrefix(strings.ToUpper(name), start) })
}
