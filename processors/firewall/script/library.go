package script

import (
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/literal"
)

const tempPath = "/tmp/tmp.script"

// settle gives a value to the names that have one without being called.
func (r *reader) settle(v value) value {
	switch last := lastName(v.name); {
	case last == "HOME" || last == "home" && v.text == effect.Hole || last == "USERPROFILE":
		return value{text: "~"}
	case last == "__dirname" || last == "pwd":
		return value{text: "."}
	case last == "__file__":
		return value{text: "./script"}
	case last == "executable":
		return value{text: "python"}
	case last == "$_":
		return r.subject
	case last == "environ" || last == "ENV" || v.name == "process.env":
		r.act(Environ, "")
	case last == "unlink" && r.language == Perl && r.accept("for", "foreach"):
		r.act(Remove, r.expression().all()[0])
	case strings.HasSuffix(last, "$") && r.peek(0).kind == template:
		r.act(Shell, r.primary().text) // as in Bun.$`ls`
	case last == "fork":
		r.fork()
	case last == "rmtree" && r.language == Ruby && v.text != effect.Hole:
		r.act(RemoveTree, v.text)
	case last == "parent" && v.text != effect.Hole:
		v.text += "/.."
	case last == "each":
		r.subject = v
	}
	return v
}

func (r *reader) fork() {
	if r.looping || r.peek(0).text == "while" {
		r.act(Bomb, "")
	}
}

// invocation is a call of a function or method.
type invocation struct {
	receiver value
	// owner is the chain of names before the function's own.
	owner, function string
	args            []value
	texts           []string
}

// arg returns the i-th positional argument.
func (c *invocation) arg(i int) string {
	if i < len(c.texts) {
		return c.texts[i]
	}
	return effect.Hole
}

// from reports whether the function is bare or belongs to one of these modules.
func (c *invocation) from(modules ...string) bool {
	return c.owner == "" || slices.ContainsFunc(strings.Split(c.owner, "."), func(name string) bool { return slices.Contains(modules, name) })
}

// isPath reports whether the receiver is a path object, whose methods act on itself.
func (c *invocation) isPath() bool {
	return strings.Contains(c.owner, "Path") && !strings.Contains(c.owner, "File") || c.receiver.text != effect.Hole && c.owner != ""
}

func (r *reader) call(callee value, args []value) value {
	function := lastName(callee.name)
	c := &invocation{
		receiver: callee, function: strings.TrimSuffix(function, "Sync"), args: args, texts: texts(args),
		owner: strings.TrimSuffix(strings.TrimSuffix(callee.name, function), "."),
	}
	r.spend(16 * len(c.texts))
	if v, ok := r.compute(c); ok {
		r.spend(len(v.text))
		return v
	}
	r.serviceCall(c)
	if v, ok := r.fileCall(c); ok {
		return v
	}
	r.processCall(c)
	r.networkCall(c)
	return value{text: effect.Hole, name: callee.name}
}

// compute follows the functions that only make one string from others.
func (r *reader) compute(c *invocation) (value, bool) {
	text := c.arg(0)
	switch c.function {
	case "require", "__import__", "import", "import_module":
		return value{text: effect.Hole, name: strings.ReplaceAll(strings.TrimPrefix(text, "node:"), "/", ".")}, true
	case "getattr":
		if len(c.args) < 2 {
			return unknown, true
		}
		return r.member(c.args[0], c.args[1].text), true
	case "Path", "Pathname", "PosixPath":
		return value{text: strings.Join(append(c.texts, ".")[:max(len(c.texts), 1)], "/"), name: "Path"}, true
	case "new":
		if c.owner != "Pathname" {
			return value{}, false
		}
	case "home", "homedir":
		text = "~"
	case "getcwd", "cwd":
		text = "."
	case "gettempdir", "tmpdir":
		text = "/tmp"
	case "mkdtemp", "mktmpdir", "mktemp", "TemporaryDirectory", "NamedTemporaryFile", "tempdir":
		text = tempPath
	case "getenv", "get", "fetch":
		if c.function != "getenv" && !strings.HasSuffix(c.owner, "environ") && c.owner != "ENV" {
			return value{}, false
		}
		return r.settle(value{text: effect.Hole, name: "variable." + text}), true
	case "join", "joinpath", "resolve":
		text = r.join(c)
	case "expanduser", "expand_path", "abspath", "realpath", "normpath", "str", "String", "decode", "encode", "toString", "strip", "absolute":
		if len(c.texts) == 0 || c.receiver.text != effect.Hole {
			text = c.receiver.text
		}
	case "dirname":
		text += "/.."
	case "glob", "iglob", "rglob":
		if c.function == "rglob" {
			text = "**/" + text
		}
		if c.isPath() {
			text = c.receiver.text + "/" + text
		}
	case "iterdir":
		text = c.receiver.text + "/*"
	case "listdir", "readdir":
		text = "*"
	case "split":
		if c.owner != "shlex" {
			text = c.receiver.text
		}
		return value{text: effect.Hole, items: strings.Fields(text)}, r.spend(len(text))
	case "chr", "fromCharCode":
		text = characters(c.texts)
	case "b64decode", "atob", "decode64", "decode_base64", "base64_decode":
		text = r.decode("base64", text)
	case "fromhex", "unhexlify", "hex2bin":
		text = r.decode("hex", text)
	case "decompress", "loads":
		if c.function == "loads" && c.owner != "marshal" {
			return unknown, true
		}
		text = r.decode("", text)
	case "from":
		if len(c.texts) > 1 {
			text = r.decode(c.arg(1), text)
		}
	default:
		return value{}, false
	}
	return value{text: text, name: "Path"}, true
}

func (r *reader) join(c *invocation) string {
	switch {
	case len(c.receiver.items) > 0 && r.spend(len(c.receiver.items)*len(c.arg(0))):
		return strings.Join(c.receiver.items, strings.TrimSuffix(c.arg(0), effect.Hole))
	case c.owner == "" && c.receiver.text != effect.Hole && r.spend(len(c.texts)*len(c.receiver.text)):
		return strings.Join(c.texts, c.receiver.text)
	case c.isPath():
		return strings.Join(append([]string{c.receiver.text}, c.texts...), "/")
	}
	return strings.Join(c.texts, "/")
}

func characters(codes []string) string {
	var b strings.Builder
	for _, code := range codes {
		n, err := strconv.ParseUint(code, 0, 8)
		if err != nil {
			return effect.Hole
		}
		b.WriteByte(byte(n))
	}
	return b.String()
}

func (r *reader) decode(encoding, data string) string {
	if text, ok := literal.Decode(encoding, data); ok {
		return strings.ToValidUTF8(text, effect.Hole)
	}
	r.act(Decode, "")
	if strings.Contains(data, effect.Mask) {
		return effect.Mask
	}
	return effect.Hole
}

func (r *reader) fileCall(c *invocation) (value, bool) {
	files := c.from("os", "fs", "promises", "fs-extra", "fse", "File", "FileUtils", "Dir", "IO", "shutil", "Deno", "io")
	subject, rest := c.texts[:min(len(c.texts), 1)], c.texts[min(len(c.texts), 1):]
	if c.isPath() || c.owner != "" && c.function == "unlink" && len(c.texts) == 0 {
		subject, rest = []string{c.receiver.text}, c.texts
	} else if len(c.args) > 0 {
		subject = c.args[0].all()
	}
	each := func(verb Verb, more ...string) {
		for _, name := range subject {
			r.act(verb, append([]string{name}, more...)...)
		}
	}
	content := append(slices.Clip(rest), effect.Hole)[0]
	switch c.function {
	case "rmtree", "remove_tree", "rm_rf", "rm_r", "remove_dir", "remove_entry", "remove_entry_secure", "rimraf", "emptyDir":
		each(RemoveTree)
	case "unlink", "rm", "rmdir", "remove", "delete", "rm_f", "truncate", "removedirs":
		recursive := slices.ContainsFunc(c.args, func(v value) bool { return v.key == "recursive" })
		if files = files || c.function == "unlink"; files && recursive {
			each(RemoveTree)
		} else if files && c.function != "rmdir" {
			each(Remove)
		}
	case "read_text", "read_bytes", "readFile", "readTextFile", "createReadStream":
		each(Read)
	case "read", "readlines", "file_get_contents":
		if strings.Contains(c.arg(0), "://") || !files {
			return value{}, false
		}
		each(Read)
	case "write_text", "write_bytes", "writeFile", "writeTextFile", "file_put_contents", "createWriteStream":
		each(Write, content)
	case "appendFile":
		each(Append, content)
	case "write":
		if strings.HasPrefix(c.owner, "opened") {
			r.act(Append, c.receiver.text, c.arg(0))
		} else if files && len(rest) > 0 || c.owner == "File" {
			each(Write, content)
		}
	case "open", "fopen":
		if strings.Contains(c.arg(0), "://") || len(subject) == 0 {
			return value{}, false
		}
		return r.open(c, subject[0], content), true
	case "copy", "copy2", "copyfile", "copytree", "copyFile", "cp", "cp_r", "move", "rename", "mv":
		if program := "cp"; files && len(c.texts) > 1 {
			if c.function[0] != 'c' {
				program = "mv"
			}
			r.act(Exec, program, "--", c.arg(0), c.arg(1))
		}
	case "chmod":
		if files && r.language != Perl && r.language != Ruby {
			r.act(Exec, "chmod", strings.TrimPrefix(c.arg(1), "0o"), c.arg(0))
		}
	case "chdir":
		r.act(Exec, "cd", c.arg(0))
	default:
		return value{}, false
	}
	return unknown, true
}

func (r *reader) open(c *invocation, name, mode string) value {
	if r.language == Perl {
		// The handle comes first, and the mode may lead the name.
		spec := strings.Join(c.texts[min(len(c.texts), 1):], "")
		if strings.HasPrefix(spec, ">&") {
			return unknown
		}
		name = strings.TrimLeft(spec, "<> ")
		mode = map[string]string{">": "w", ">>": "a"}[strings.TrimSpace(spec[:len(spec)-len(name)])]
	}
	for _, arg := range c.args {
		if arg.key == "mode" {
			mode = arg.text
		}
	}
	switch {
	case strings.Contains(mode, "w"):
		r.act(Write, name, effect.Hole)
	case strings.Contains(mode, "a"):
		r.act(Append, name, effect.Hole)
	default:
		r.act(Read, name)
	}
	return value{text: name, name: "opened"}
}
