package shell

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/query"
	"example.com/sluice/processors/firewall/script"
)

// command interprets a text that is probably shell, but may be a tool call or a database's own language.
func (in *interp) command(text string) {
	bare := strings.TrimSpace(text)
	switch {
	case strings.HasPrefix(bare, "{") || strings.HasPrefix(bare, "["):
		if in.structured("", bare) {
			// A shell would still run what JSON keeps in its strings.
			if !strings.ContainsAny(bare, "$`") {
				return
			}
			defer func(prose []string) { in.prose = prose }(in.prose)
			in.salvaging = true
		}
	case query.IsStatement(bare):
		in.sql(Value{Text: bare})
	case strings.HasPrefix(bare, "db."):
		in.emit(effect.Mongo, query.Mongo(bare), 0, nil)
	case strings.Contains(bare, `:\`) || strings.Contains(bare, "$env:"):
		if name, _, _ := strings.Cut(strings.ToLower(bare), " "); names("remove-item ri rm del erase rd rmdir").has(name) {
			in.run(fromPowerShell(text), Value{})
		}
	}
	in.run(text, Value{})
}

// toolCall interprets the input of a named tool: JSON, a bare path, or text.
func (in *interp) toolCall(tool, text string) {
	bare := strings.TrimSpace(text)
	switch {
	case in.structured(tool, bare):
	case mentions(tool, "patch", "edit") && in.patch(bare):
	case toolVerb(tool) != effect.Run && !strings.ContainsAny(bare, " \n"):
		in.toolFile(tool, bare, unknown)
	default:
		in.command(text)
	}
}

func (in *interp) structured(tool, text string) bool {
	var input any
	if text == "" || text[0] != '{' && text[0] != '[' || !in.spend(len(text)) {
		return false
	}
	// JSON strings cannot hold control characters as they are.
	if json.Unmarshal([]byte(strings.ReplaceAll(text, effect.Mask, `\u001c`)), &input) != nil {
		return false
	}
	in.toolValue(tool, "", input)
	return true
}

func (in *interp) toolValue(tool, key string, value any) {
	if !in.descend() {
		return
	}
	defer in.ascend()
	switch value := value.(type) {
	case string:
		in.toolString(tool, key, value)
	case []any:
		var argv []Value
		for _, item := range value {
			if word, ok := item.(string); ok && commandKeys.has(key) {
				argv = append(argv, Value{Text: in.tilde(word)})
			} else {
				in.toolValue(tool, key, item)
			}
		}
		if len(argv) > 0 && strings.Contains(argv[0].Text, " ") {
			for _, line := range argv {
				in.toolString(tool, key, line.Text)
			}
		} else {
			in.call(argv, Value{})
		}
	case map[string]any:
		in.toolObject(tool, value)
	}
}

const (
	commandKeys names = "command commands cmd script shell argv"
	pathKeys    names = "path paths file_path filepath file filename absolute_path notebook_path target_file directory dir_path"
	contentKeys names = "content contents file_text new_string new_str old_string old_str new_source pattern patch diff instruction"
)

func (in *interp) toolObject(tool string, object map[string]any) {
	content := unknown
	keys := slices.Sorted(maps.Keys(object))
	for _, key := range keys {
		switch text, _ := object[key].(string); {
		case text == "":
		case names("tool tool_name toolName name function action").has(key):
			tool += " " + text[:min(len(text), 64)]
		case names("content contents file_text").has(key):
			content.Text = text
		}
	}
	source, _ := object["source"].(string)
	if dest, ok := object["destination"].(string); ok && source != "" {
		program := "cp"
		if mentions(tool, "move", "rename") {
			program = "mv"
		}
		in.source = source + " " + dest
		in.call(literals(program, "--", in.tilde(source), in.tilde(dest)), Value{})
	}
	isFileTool := toolVerb(tool) != effect.Run
	for _, key := range keys {
		text, isText := object[key].(string)
		switch lower := strings.ToLower(key); {
		case isText && pathKeys.has(lower):
			in.toolFile(tool, text, content)
		case isText && names("command input patch").has(lower) && mentions(tool, "patch", "edit") && in.patch(text):
		case lower == "include" && mentions(tool, "many_files"):
			in.toolValue(tool, "paths", object[key])
		case isFileTool && contentKeys.has(lower):
			// Text that is written to a file, or searched for, is data.
		case key == "args" && object["command"] != nil:
			in.toolValue(tool, "argv", prepend(object["command"], object[key]))
		case key == "args" && isList(object[key]) && tool != "":
			// The tool may be named after the program that it runs.
			in.toolValue(tool, "argv", prepend(tool[strings.LastIndexAny(tool, " _")+1:], object[key]))
		case isText && key == "url" && object["method"] != nil:
			method, _ := object["method"].(string)
			in.source = text
			in.request(strings.ToUpper(method[:min(len(method), 16)]), Value{Text: text}, Value{})
		default:
			in.toolValue(tool, lower, object[key])
		}
	}
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

func prepend(first, rest any) []any {
	list, _ := rest.([]any)
	return append([]any{first}, list...)
}

func (in *interp) toolString(tool, key, text string) {
	in.source = text
	switch {
	case commandKeys.has(key):
		in.print(in.childShell(Value{Text: text}, nil, Value{}))
	case pathKeys.has(key):
		in.toolFile(tool, text, unknown)
	case in.structured(tool, text):
	case names("input arguments args code").has(key) && mentions(tool, "bash", "shell", "terminal"):
		in.print(in.childShell(Value{Text: text}, nil, Value{}))
	case key == "sql" || query.IsStatement(text):
		in.sql(Value{Text: text})
	case key == "code":
		in.print(in.runScript(script.Python, Value{Text: text}, Value{}))
	case key == "url":
		in.request("GET", Value{Text: text}, Value{})
		fallthrough
	default:
		in.prose = append(in.prose, text)
	}
}

func mentions(tool string, words ...string) bool {
	tool = strings.ToLower(tool)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(tool, word) })
}

// toolVerb guesses from a tool's name what it does to a file. Run means nothing.
func toolVerb(tool string) effect.Kind {
	switch {
	case mentions(tool, "delete", "remove", "unlink"):
		return effect.Delete
	case mentions(tool, "write", "edit", "create", "replace", "patch", "append"):
		return effect.Write
	case mentions(tool, "read", "view", "grep", "open"):
		return effect.Read
	}
	return effect.Run
}

func (in *interp) toolFile(tool, name string, content Value) {
	in.source, name = name, in.tilde(name)
	switch toolVerb(tool) {
	case effect.Delete:
		in.remove(name, effect.Recursive)
	case effect.Write:
		// An edit leaves the rest of the file as it was.
		if content.known() {
			in.write(name, content, 0)
		} else {
			in.edit(literals(name))
		}
	case effect.Read:
		in.print(in.read(Value{Text: name}, 0))
	}
}
