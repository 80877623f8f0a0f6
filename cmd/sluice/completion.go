package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// The scripts ask the binary itself, so they never go out of date. With no answer, they complete file names.
var completionScripts = map[string]string{
	"bash": `_sluice() {
  local IFS=$'\n'
  COMPREPLY=($("$1" completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _sluice sluice
`,
	"zsh": `#compdef sluice
_sluice() {
  local -a found
  found=(${(f)"$("$words[1]" completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then _describe sluice found; else _files; fi
}
if [[ $funcstack[1] == _sluice ]]; then _sluice "$@"; else compdef _sluice sluice; fi
`,
	"fish": `function __sluice_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    $words[1] completion fish -- $words[2..] "$word" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$word"
end
complete -c sluice -f -a '(__sluice_complete)'
`,
}

type completionCommand struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Words []string `arg:"" optional:"" help:"The script's own: print what the last of these words could be."`
}

func (c *completionCommand) Run(parsed *kong.Context) error {
	if len(c.Words) == 0 {
		_, err := fmt.Print(completionScripts[c.Shell])
		return err
	}
	for _, found := range complete(parsed.Model.Node, c.Words) {
		if separator := map[string]string{"zsh": ":", "fish": "\t"}[c.Shell]; separator != "" && found.help != "" {
			found.word += separator + found.help
		}
		fmt.Println(found.word)
	}
	return nil
}

type candidate struct{ word, help string }

// complete returns what the last word could be, after the others.
func complete(node *kong.Node, words []string) (found []candidate) {
	last, arguments := words[len(words)-1], 0
	var wanted *kong.Value // of a flag that was just named
	for _, word := range words[:len(words)-1] {
		flags := slices.Concat(node.AllFlags(true)...)
		flag := slices.IndexFunc(flags, func(f *kong.Flag) bool { return word == "--"+f.Name || word == "-"+string(f.Short) })
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case word == "--":
			return nil
		case word == "=": // bash makes it a word
		case wanted != nil:
			wanted = nil
		case flag >= 0 && !flags[flag].IsBool():
			wanted = flags[flag].Value
		case child >= 0:
			node = node.Children[child]
		case !strings.HasPrefix(word, "-"):
			arguments++
		}
	}
	offer := func(word, help string) {
		if word != "" && strings.HasPrefix(word, last) {
			first, _, _ := strings.Cut(help, ". ")
			found = append(found, candidate{word, strings.TrimSuffix(first, ".")})
		}
	}
	switch {
	case wanted != nil:
	case strings.HasPrefix(last, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			offer("--"+flag.Name, flag.Help)
		}
	case arguments < len(node.Positional):
		wanted = node.Positional[arguments]
	case arguments == 0:
		for _, child := range node.Children {
			if !child.Hidden {
				offer(child.Name, child.Help)
			}
		}
	}
	if wanted != nil {
		for _, value := range wanted.EnumSlice() {
			offer(value, "")
		}
	}
	return found
}
