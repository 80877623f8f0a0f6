package firewall

import (
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/shell"
)

// maxCommandsBytes caps what Commands returns, as wrappers repeat their arguments.
const maxCommandsBytes = 4 << 20

// Commands returns the text as sent, and then each command found inside it, with quoting, variables and wrappers resolved.
// It reports false if there were too many to list.
func Commands(c Command) (commands []string, whole bool) {
	commands, size := []string{c.Text}, 0
	shell.Analyze(c.input(), func(e *effect.Effect) {
		if size > maxCommandsBytes || e.Kind != effect.Run && e.Kind != effect.SQL && e.Kind != effect.Mongo {
			return
		}
		command := strings.Join(append([]string{e.Target}, e.Args...), " ")
		if size += len(command); command != c.Text {
			commands = append(commands, command)
		}
	})
	return commands, size <= maxCommandsBytes
}
