package shell

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// recipes returns the shell lines of a makefile, whatever their target. Lines
// with make's own variables are left out, since those are not followed.
func recipes(makefile string) string {
	var lines []string
	for line := range strings.Lines(makefile) {
		if line = strings.ReplaceAll(line, "$(HOME)", "~"); strings.HasPrefix(line, "\t") && !strings.Contains(line, "$") {
			lines = append(lines, "("+strings.Trim(line, "\t@\\;& \n")+"\n)\n")
		}
	}
	return strings.Join(lines, "")
}

// packageScript runs a script of the package.json in the current directory, if the file's text is known.
func (in *interp) packageScript(name string) {
	p, _ := in.touch(effect.Read, "package.json", 0, nil)
	if content, exact := in.recall(p); exact {
		in.runText(p, content, "npm", literals(name))
	}
}

// packageScripts returns the shell code that "npm run" would run with these arguments. Without any, it returns every script.
func packageScripts(manifest string, args []Value) string {
	var file struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(strings.ReplaceAll(manifest, effect.Mask, `\u001c`)), &file) != nil {
		return ""
	}
	var code strings.Builder
	for _, name := range slices.Sorted(maps.Keys(file.Scripts)) {
		if len(args) == 0 || name == args[0].Text || name == "pre"+args[0].Text || name == "post"+args[0].Text {
			code.WriteString("(" + file.Scripts[name] + "\n)\n")
		}
	}
	return code.String()
}
