package e2e

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/sluice/internal/testenv"
)

// deployNamesWhatExists checks deploy and its two pages against a running server and the binary's help.
func deployNamesWhatExists(s *server) {
	t := s.t
	scraped := s.call("GET /metrics", "").want(200).text
	var help string
	for _, command := range []string{"serve", "status", "keys create", "version", "console"} {
		help += offline(t, "", append(strings.Fields(command), "--help")...).want(t, 0).stdout
	}
	hasWord := func(text, word string) bool {
		return regexp.MustCompile(regexp.QuoteMeta(word) + `[^\w-]`).MatchString(text)
	}
	isMetric := func(name string) bool {
		return hasWord(scraped, "\n"+name) || hasWord(scraped, "# TYPE "+name) || name == "process_resident_memory_bytes" // only Linux has that
	}
	othersFlags := []string{"--no-install-recommends", "--mount", "--strip-components", "--from", "--chown", "--start-period", "--bootstrap-server", "--from-literal", "--from-file", "--build"}
	checks := map[string]func(string) bool{
		`\b(?:sluice|go|process)_[a-z_]+\b`: isMetric,
		`\bSLUICE_[A-Z_]+`:                  func(name string) bool { return hasWord(help, "$"+name) || name == "SLUICE_CACHE" },
		`--[a-z][a-z-]+`:                    func(flag string) bool { return hasWord(help, flag) || slices.Contains(othersFlags, flag) },
		`path: /\w+`:                        func(probe string) bool { return s.as("", "GET "+probe[len("path: "):], "").status == 200 },
	}
	manual := testenv.Path("docs", "operations.md")
	files := []string{manual, testenv.Path("docs", "install.md")}
	testenv.Must(t, filepath.WalkDir(testenv.Path("deploy"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, path)
		}
		return err
	}))
	for _, file := range files {
		text, err := os.ReadFile(file)
		testenv.Must(t, err)
		if err := parses(filepath.Ext(file), text); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		for pattern, exists := range checks {
			for _, name := range regexp.MustCompile(pattern).FindAllString(string(text), -1) {
				if !exists(name) {
					t.Errorf("%s names %s, which does not exist", file, name)
				}
			}
		}
		for _, family := range regexp.MustCompile(`# TYPE (sluice_\w+)`).FindAllStringSubmatch(scraped, -1) {
			if file == manual && !hasWord(string(text), family[1]) {
				t.Errorf("%s leaves out %s", file, family[1])
			}
		}
	}
}

func parses(extension string, text []byte) (err error) {
	switch extension {
	case ".json":
		return json.Unmarshal(text, new(any))
	case ".xml":
		return xml.Unmarshal(text, new(struct{}))
	case ".yaml", ".yml":
		for documents := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
			err = documents.Decode(new(any))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
