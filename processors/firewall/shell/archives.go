package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// archiver interprets the programs that pack, compress or encrypt files.
func (in *interp) archiver(c invocation) (Value, bool) {
	switch c.name {
	case "tar", "bsdtar":
		return in.tar(c), true
	case "zip", "7z", "7za", "rar":
		o := in.options(c.args, "-P -x")
		if c.name != "zip" {
			if o.operand(0) != "a" {
				return unknown, true
			}
			o.operands = o.from(1)
		}
		packed := in.pack(o.from(1), c.stdin, o.has("-m -sdel --move"))
		return in.writeOrPrint(o.operand(0), packed), true
	case "unzip":
		o := in.options(c.args, "-d -P")
		dir, _ := o.value("-d")
		return in.unpack(Value{Text: o.operand(0)}, dir.Text, c.stdin), true
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "lz4", "gpg", "age", "split":
		return in.compress(c), true
	case "openssl":
		return in.openssl(c), true
	}
	return Value{}, false
}

func (in *interp) writeOrPrint(name string, content Value) Value {
	if name == "" || name == "-" {
		return content
	}
	in.write(name, content, 0)
	return unknown
}

func (in *interp) pack(files []Value, stdin Value, remove bool) Value {
	packed := in.readAll(files, stdin, effect.Recursive).scrambled()
	if slices.ContainsFunc(files, func(file Value) bool { return in.resolve(file.Text) == in.place.Project }) {
		packed = packed.tagged(effect.Private)
	}
	if remove {
		in.removeAll(files, effect.Recursive)
	}
	return packed
}

// unpack marks where an archive's files land: in dir, or by convention in a folder of the archive's name.
func (in *interp) unpack(archive Value, dir string, stdin Value) Value {
	content := stdin.scrambled()
	if archive.Text != "" && archive.Text != "-" {
		content = in.read(archive, 0).scrambled()
	}
	if dir == "" || in.place.Classify(in.resolve(dir)).Any(effect.ProjectRoot|effect.Home) || dir == "/tmp" {
		stem := strings.TrimSuffix(strings.TrimSuffix(path.Base(archive.Text), path.Ext(archive.Text)), ".tar")
		if stem == "" || stem == "-" {
			return content
		}
		dir = path.Join(dir, stem)
	}
	in.write(dir, content, effect.Append)
	return unknown
}

func (in *interp) tar(c invocation) Value {
	args := c.args
	if len(args) == 0 {
		return unknown
	}
	// In the old style, as in "tar cfz FILE", the letters' values follow the whole first word.
	if first := strings.TrimPrefix(args[0].Text, "-"); first == args[0].Text && first != "" {
		if strings.Contains(first, "f") {
			first = strings.ReplaceAll(first, "f", "") + "f"
		}
		args = append(literals("-"+first), args[1:]...)
	}
	o := in.options(args, "-f -C -T -X -I --file --directory --exclude --files-from --to-command")
	for _, action := range o.values("--to-command --checkpoint-action") {
		in.childShell(action.with(strings.TrimPrefix(action.Text, "exec=")), nil, Value{})
	}
	archive, _ := o.value("-f --file")
	dir, moved := o.value("-C --directory")
	switch {
	case o.has("-x --extract"):
		return in.unpack(archive, dir.Text, c.stdin)
	case o.has("-c -r -u --create --append"):
		return in.writeOrPrint(archive.Text, in.subshell(func() Value {
			if moved {
				in.changeDir(dir.Text)
			}
			if o.has("-T --files-from") {
				o.operands = append(o.operands, c.stdin.lines()...)
			}
			return in.pack(o.operands, c.stdin, o.has("--remove-files"))
		}))
	}
	return unknown
}

func (in *interp) compress(c invocation) Value {
	var valued names = "-o --output"
	switch c.name {
	case "gpg", "age":
		valued = "-o -r -u --output --recipient --passphrase --passphrase-file --keyring --keyserver"
	case "split":
		valued = "-b -l -n -a"
	}
	o := in.options(c.args, valued)
	expands := strings.Contains(c.name, "un") || o.has("-d --decompress --decrypt")
	if c.name == "split" && len(o.operands) == 2 {
		in.write(o.operand(1)+paths.Some, in.read(o.operands[0], 0).scrambled(), 0)
		return Value{}
	}
	out, named := o.value("-o --output")
	if named || len(o.operands) == 0 || o.has("--stdout --decrypt") || o.has("-c") && c.name != "gpg" {
		return in.writeOrPrint(out.Text, in.readAll(o.operands, c.stdin, 0).scrambled().tagged(effect.Decoded.When(expands)))
	}
	suffix := map[string]string{"gzip": "gz", "bzip2": "bz2", "zstd": "zst"}[c.name]
	if suffix == "" {
		suffix = c.name
	}
	for _, file := range o.operands {
		name := file.Text + "." + suffix
		if expands {
			name = strings.TrimSuffix(file.Text, path.Ext(file.Text))
		}
		if content := in.read(file, 0).scrambled(); content.Flow != nil {
			in.keep(File{Path: in.resolve(name), Content: content})
		}
		if o.has("-r --recursive") && c.name == "gzip" {
			in.remove(file.Text, effect.Recursive|effect.Moved)
		}
	}
	return unknown
}

func (in *interp) openssl(c invocation) Value {
	o := in.options(c.args, "-in -out -connect -k -pass -key -keyout")
	given := func(list names) bool {
		return slices.ContainsFunc(c.args, func(arg Value) bool { return list.has(arg.Text) })
	}
	if host, ok := o.value("-connect"); ok {
		return in.connect(host.Text, c.stdin)
	}
	if sub := o.operand(0); names("rsa ec pkey pkcs8").has(sub) && !given("-pubin") && (given("-text") || !given("-pubout -noout")) {
		out, _ := o.value("-out")
		return in.writeOrPrint(out.Text, in.readAll(o.values("-in"), c.stdin, 0).scrambled())
	} else if sub != "enc" && sub != "base64" && !strings.HasPrefix(sub, "aes") {
		return unknown
	}
	data := in.readAll(o.values("-in"), c.stdin, 0)
	out, _ := o.value("-out")
	if given("-d") {
		return in.writeOrPrint(out.Text, decode("base64", data))
	}
	return in.writeOrPrint(out.Text, data.scrambled())
}
