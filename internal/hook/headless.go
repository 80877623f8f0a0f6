package hook

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
)

// geminiAsks is false if Gemini CLI runs with no prompt, since it would then wait for an answer for ever.
// Its events do not say, so this looks at the processes above the hook.
func geminiAsks(*event) bool {
	const levels = 4
	id := strconv.Itoa(os.Getppid())
	for range levels {
		line, err := exec.Command("ps", "-ww", "-o", "ppid=", "-o", "tty=", "-o", "args=", "-p", id).Output()
		fields := strings.Fields(string(line))
		if err != nil || len(fields) < 3 {
			break
		}
		if found, headless := isGemini(fields[1], fields[2:]); found {
			return !headless
		}
		id = fields[0]
	}
	return true
}

func isGemini(terminal string, arguments []string) (found, headless bool) {
	// It is the program, or the script that Node runs.
	script := slices.IndexFunc(arguments[1:], func(word string) bool { return !strings.HasPrefix(word, "-") }) + 1
	for _, word := range []string{arguments[0], arguments[script]} {
		found = found || strings.TrimSuffix(path.Base(word), ".js") == "gemini" || strings.Contains(word, "/gemini-cli/")
	}
	return found, strings.HasPrefix(terminal, "?") || slices.ContainsFunc(arguments, func(word string) bool {
		return word == "-p" || word == "--prompt" || strings.HasPrefix(word, "--prompt=")
	})
}
