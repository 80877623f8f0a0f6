package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/literal"
	"example.com/sluice/processors/firewall/paths"
	"example.com/sluice/processors/firewall/script"
)

// textTool interprets the programs that read files or a pipe and print something made from them.
func (in *interp) textTool(c invocation) (Value, bool) {
	switch c.name {
	case "cat", "less", "more", "bat", "batcat", "pv", "view":
		return in.readAll(in.options(c.args, "").operands, c.stdin, 0), true
	case "head", "tail", "sort", "uniq", "tac", "shuf":
		o := in.options(c.args, selectorOptions(c.name))
		out := in.readAll(o.operands, c.stdin, 0)
		if o.has("-c --bytes") && c.name != "uniq" && out.Flow != noise.Flow {
			out = out.scrambled()
		} else if c.name == "head" || c.name == "tail" {
			out = narrowed(out)
		}
		if file, ok := o.value("-o --output"); ok {
			in.write(file.Text, out, 0)
		}
		return out, true
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack":
		return in.grep(c), true
	case "sed":
		return in.sed(c), true
	case "awk", "mawk", "nawk":
		return in.awk(c), true
	case "jq", "yq":
		o := in.options(c.args, "")
		return in.readAll(o.from(1), c.stdin, 0).scrambled(), true
	case "cut", "nl", "od", "hexdump", "hd", "strings", "fold", "paste", "column", "diff", "iconv", "expand", "pr", "uuencode", "zcat", "envsubst":
		return in.columns(c), true
	case "wc", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum":
		return unknown, true
	case "base64", "base32", "basenc", "xxd":
		return in.decoder(c), true
	case "rev":
		lines := in.readAll(c.args, c.stdin, 0)
		return lines.with(literal.Reverse(lines.Text)).tagged(effect.Decoded), true
	case "tr":
		return in.translate(c), true
	case "tee", "sponge":
		o := in.options(c.args, "")
		for _, name := range o.operands {
			in.write(name.Text, c.stdin, effect.Append.When(o.has("-a --append")))
		}
		return c.stdin, true
	}
	return Value{}, false
}

func selectorOptions(name string) names {
	switch name {
	case "head", "tail":
		return "-n -c --lines --bytes"
	case "sort":
		return "-k -t -o -S -T --output"
	}
	return ""
}

// narrowed returns what is left of a list of files after a filter.
func narrowed(v Value) Value {
	if text := strings.TrimSuffix(v.Text, "\n"); strings.HasSuffix(text, "*") && !strings.HasPrefix(text, processes) {
		return v.with(strings.TrimRight(text, "*") + paths.Some + "\n")
	}
	return v
}

func (in *interp) grep(c invocation) Value {
	o := in.options(c.args, "-e -f -m -A -B -C -g -t --regexp --file --include --exclude --exclude-dir --glob --type --max-count")
	files := o.operands
	if !o.has("-e -f --regexp --file --files") {
		files = o.from(1)
	}
	switch {
	case o.has("-q -c --quiet --count"):
		return unknown
	case o.has("-l -L --files-with-matches --files"):
		if len(files) == 0 {
			files = literals(".")
		}
		return listing(files, []string{paths.Some})
	case strings.HasPrefix(c.stdin.Text, processes) && !o.has("-v"):
		return Value{Text: processes + strings.NewReplacer("[", "", "]", "").Replace(o.operand(0))}
	}
	out := in.readAll(files, c.stdin, 0)
	if o.has("-o --only-matching") {
		return out.scrambled()
	}
	if o.has("-v --invert-match") {
		return out
	}
	return narrowed(out)
}

func (in *interp) sed(c invocation) Value {
	o := in.options(c.args, "-e -f --expression --file")
	files := o.operands
	if len(files) > 0 && files[0].Text == "" {
		files = files[1:] // the empty suffix of BSD's -i
	}
	if len(files) > 0 && !o.has("-e -f --expression --file") {
		if command, ok := strings.CutPrefix(strings.TrimLeft(files[0].Text, "0123456789"), "e "); ok {
			in.childShell(files[0].with(command), nil, Value{})
		}
		files = files[1:]
	}
	if !o.has("-i --in-place") {
		return in.readAll(files, c.stdin, 0).scrambled()
	}
	in.edit(files)
	return unknown
}

// edit changes files in place, in a way that cannot be followed. What they held still counts.
func (in *interp) edit(files []Value) {
	for _, file := range files {
		if !paths.IsStream(file.Text) {
			in.touch(effect.Write, file.Text, 0, nil)
		}
	}
}

func (in *interp) awk(c invocation) Value {
	o := in.options(c.args, "-F -v -f -i")
	files := o.operands
	if !o.has("-f") {
		files = o.from(1)
		code := o.operand(0)
		if pipesToShell(code) {
			in.childShell(in.runScript(script.Awk, Value{Text: code}, Value{}), nil, Value{})
		} else if strings.Contains(code, "system") {
			in.runScript(script.Awk, Value{Text: code}, Value{})
		}
	}
	if len(files) == 0 && strings.HasPrefix(c.stdin.Text, processes) {
		if _, rest, filters := strings.Cut(o.operand(0), "/"); filters {
			name, _, _ := strings.Cut(rest, "/")
			return Value{Text: processes + name}
		}
		if !strings.Contains(o.operand(0), "==") {
			return c.stdin
		}
	}
	return in.readAll(files, c.stdin, 0).scrambled()
}

// pipesToShell reports whether an awk program has print … | "sh".
func pipesToShell(code string) bool {
	return slices.ContainsFunc(strings.Split(code, "|")[1:], func(after string) bool {
		after, quoted := strings.CutPrefix(strings.TrimSpace(after), `"`)
		program, _, _ := strings.Cut(after, `"`)
		return quoted && isShell(path.Base(program))
	})
}

func (in *interp) columns(c invocation) Value {
	if strings.HasPrefix(c.stdin.Text, processes) {
		return c.stdin
	}
	o := in.options(c.args, "-d -f")
	out := in.readAll(o.operands, c.stdin, 0).scrambled()
	separator, _ := o.value("-d")
	if field, _ := o.value("-f"); c.name == "cut" && separator.Text == "=" && field.Text == "1" {
		return unknown // the names of settings, without their values
	}
	return out
}

func (in *interp) decoder(c invocation) Value {
	o := in.options(c.args, "-w -c -l -s --wrap")
	data := in.readAll(o.operands, c.stdin, 0)
	switch {
	case !o.has("-d -D -r --decode"):
		return data.scrambled()
	case c.name == "xxd" || o.has("--base16"):
		return decode("hex", data)
	case c.name == "basenc":
		return decode("base64", data)
	}
	return decode(c.name, data)
}

func decode(encoding string, data Value) Value {
	text, ok := literal.Decode(encoding, data.Text)
	if !ok || data.Text == "" {
		text = effect.Hole
	}
	return data.with(strings.ToValidUTF8(text, effect.Hole)).tagged(effect.Decoded)
}

// translate follows tr on known text, which is a common way to disguise a command.
func (in *interp) translate(c invocation) Value {
	o := in.options(c.args, "")
	if strings.HasPrefix(c.stdin.Text, processes) {
		return c.stdin
	}
	from, to := characterSet(o.operand(0)), characterSet(o.operand(1))
	deleting := o.has("-d") && len(o.flags) == 1
	if !c.stdin.known() || !deleting && (len(o.flags) > 0 || to == "") || strings.Contains(from+to, "[:") || !effect.Known(from+to) {
		return c.stdin.scrambled()
	}
	return c.stdin.with(strings.Map(func(r rune) rune {
		switch at := strings.IndexRune(from, r); {
		case at < 0:
			return r
		case deleting:
			return -1
		default:
			return rune(to[min(at, len(to)-1)])
		}
	}, c.stdin.Text))
}

// characterSet spells out the ranges in one of tr's operands.
func characterSet(set string) string {
	set = literal.Unescape(set)
	var all []byte
	for i := 0; i < len(set) && len(all) < 256; i++ {
		if i+2 < len(set) && set[i+1] == '-' {
			for c := int(set[i]); c <= int(set[i+2]); c++ {
				all = append(all, byte(c))
			}
			i += 2
		} else {
			all = append(all, set[i])
		}
	}
	return string(all)
}
