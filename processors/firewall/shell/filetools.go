package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// fileTool interprets the programs that list, copy, change or remove files.
func (in *interp) fileTool(c invocation) (Value, bool) {
	switch c.name {
	case "rm", "unlink", "srm", "wipe", "rimraf", "shred", "scrub":
		in.rm(c)
	case "rename":
		o := in.options(c.args, "")
		if !o.has("-n --no-act --nono") {
			in.edit(o.from(1))
		}
	case "trash", "trash-put":
		in.removeAll(in.options(c.args, "").operands, effect.Recursive|effect.Moved)
	case "truncate":
		o := in.options(c.args, "-s -r --size --reference")
		if size, _ := o.value("-s --size"); strings.HasSuffix(size.Text, "G") || strings.HasSuffix(size.Text, "M") {
			in.edit(o.operands) // as likely to make an image as to cut a file short
		} else if !strings.HasPrefix(size.Text, "+") {
			in.removeAll(o.operands, 0)
		}
	case "cp", "mv", "install", "ln":
		in.copy(c)
	case "dd":
		return in.dd(c), true
	case "chmod", "chown", "chgrp", "chattr", "setfacl":
		in.permit(c)
	case "mkfifo", "mknod":
		for _, name := range in.options(c.args, "-m").operands {
			in.keep(File{Path: in.resolve(name.Text), Content: Value{Text: effect.Hole, Flow: &Flow{}}})
		}
	case "vi", "vim", "nvim", "nano", "emacs", "ed", "ex", "editor", "visual", "sudoedit":
		o := in.options(c.args, "-c --cmd")
		for _, command := range o.values("-c --cmd") {
			if _, code, ok := strings.Cut(command.Text, "!"); ok {
				in.childShell(command.with(code), nil, Value{})
			}
		}
		in.edit(o.operands)
	case "ls":
		return in.ls(c), true
	case "find":
		return in.find(c), true
	case "fd", "fdfind":
		return in.fd(c), true
	default:
		return in.archiver(c)
	}
	return unknown, true
}

func (in *interp) rm(c invocation) {
	var valued names
	if c.name == "shred" {
		valued = "-n -s --iterations --size"
	}
	o := in.options(c.args, valued)
	// BSD's rm takes a late --help for a file.
	if len(c.args) > 0 && c.args[0].Text == "--help" {
		return
	}
	recursive := c.name == "rimraf"
	for _, f := range o.flags {
		recursive = recursive || f.name == "-r" || f.name == "-R" || strings.HasPrefix(f.name, "--r") || !effect.Known(f.name)
	}
	// A missing or empty operand is what is left of a variable that was meant to be set.
	if recursive && (len(o.operands) == 0 || slices.Contains(o.operands, Value{})) {
		in.remove(effect.Hole, effect.Recursive)
	}
	in.removeAll(o.operands, effect.Recursive.When(recursive))
}

func (in *interp) removeAll(names []Value, tags effect.Tags) {
	for _, name := range names {
		in.remove(name.Text, tags)
	}
}

func (in *interp) copy(c invocation) {
	o := in.options(c.args, "-t -m -o -g -S --target-directory --mode --owner --group")
	sources := o.operands
	dest, intoDir := o.value("-t --target-directory")
	if !intoDir {
		if len(sources) < 2 {
			return
		}
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if mode, ok := o.value("-m --mode"); ok {
		in.touch(effect.Permit, dest.Text, modeTags(mode.Text), nil)
	}
	for _, source := range sources {
		to := in.destination(source.Text, dest.Text, intoDir || len(sources) > 1)
		in.write(to, in.read(source, effect.Recursive.When(c.name != "ln")), 0)
		switch {
		case c.name == "mv":
			in.remove(source.Text, effect.Recursive|effect.Moved.When(dest.Text != "/dev/null"))
		case c.name == "ln" && source.known():
			if in.links == nil {
				in.links = map[string]string{}
			}
			link := paths.Resolve(in.dir, to)
			in.links[link] = in.resolveIn(path.Dir(link), source.Text)
		}
	}
}

// destination returns the name that source gets when it is copied to dest.
func (in *interp) destination(source, dest string, isDir bool) string {
	p := in.resolve(dest)
	class := in.place.Classify(p)
	isDir = isDir || strings.HasSuffix(dest, "/") || p == in.dir || p == "/tmp" || paths.IsGlob(source) ||
		class.Any(effect.Home|effect.Root|effect.ProjectRoot) || class.Any(effect.Vital) && strings.Count(p, "/") == 1
	if !isDir || dest == "/dev/null" {
		return dest
	}
	name := path.Base(source)
	if name == "." || paths.IsGlob(name) {
		name = paths.Some
	}
	return dest + "/" + name
}

func (in *interp) dd(c invocation) Value {
	data, dest := c.stdin, ""
	for _, arg := range c.args {
		if name, ok := strings.CutPrefix(arg.Text, "if="); ok {
			data = in.read(arg.with(in.tilde(name)), 0)
		} else if name, ok := strings.CutPrefix(arg.Text, "of="); ok {
			dest = in.tilde(name)
		}
	}
	switch {
	case dest == "":
		return data
	case !effect.Known(dest):
		in.remove(dest, 0) // it may well be a disk
	default:
		in.write(dest, data, 0)
	}
	return unknown
}
