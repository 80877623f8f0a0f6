package shell

import (
	"path"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// isRemote reports whether a copy's operand is HOST:PATH or a URL.
func isRemote(name string) bool {
	before, _, found := strings.Cut(name, ":")
	return found && len(before) > 0 && !strings.Contains(before, "/")
}

// transfer copies files where either side may be on another machine, and returns the last source's content.
func (in *interp) transfer(sources []Value, dest, stdin Value) (content Value) {
	for _, source := range sources {
		name := source.Text
		if isRemote(name) {
			content = received(name, 0)
			_, name, _ = strings.Cut(name, ":")
		} else {
			content = in.readAll([]Value{source}, stdin, effect.Recursive)
		}
		if isRemote(dest.Text) {
			in.send("COPY", dest, content)
		} else if dest.Text != "-" {
			in.write(in.destination(name, dest.Text, len(sources) > 1), content, 0)
		}
	}
	return content
}

func (in *interp) remoteCopy(c invocation) {
	var valued names = "-i -o -P -F -J -l -c"
	if c.name != "scp" {
		valued = "-e -f --rsh --exclude --include --filter --exclude-from --files-from --chmod --link-dest --suffix --backup-dir --log-file --out-format -T --temp-dir"
	}
	o := in.options(c.args, valued)
	if c.name == "rclone" {
		if !names("copy copyto sync move").has(o.operand(0)) {
			return
		}
		o.operands = o.from(1)
	}
	if len(o.operands) < 2 || o.has("-n --dry-run --list-only --help") && !o.has("--no-dry-run --no-n") {
		return
	}
	sources, dest := o.operands[:len(o.operands)-1], o.operands[len(o.operands)-1]
	in.transfer(sources, dest, c.stdin)
	if o.has("--remove-source-files") {
		in.removeAll(sources, effect.Recursive)
	}
	if !o.has("--delete --del --delete-before --delete-after --delete-during --delete-delay --delete-excluded") {
		return
	}
	target := dest.Text
	if last := sources[len(sources)-1].Text; !strings.HasSuffix(last, "/") {
		target += "/" + path.Base(last)
	}
	if !isRemote(target) {
		in.remove(target, effect.Recursive)
		return
	}
	in.elsewhere("~", func() Value {
		_, name, _ := strings.Cut(target, ":")
		in.remove(in.tilde(name), effect.Recursive)
		return Value{}
	})
}

// cloud follows data into and out of object stores, and commands onto cloud machines.
func (in *interp) cloud(c invocation) Value {
	o := in.options(c.args, "--profile --region --endpoint-url --acl --exclude --include --command --scripts --project --zone --body --file --parameters")
	for _, code := range o.values("--command --scripts") {
		in.onHost(code, Value{})
	}
	if parameters, ok := o.value("--parameters"); ok {
		if _, commands, ok := strings.Cut(parameters.Text, "commands"); ok {
			in.onHost(parameters.with(strings.NewReplacer(`","`, "\n", `", "`, "\n").Replace(strings.Trim(commands, `=:["]}' `))), Value{})
		}
	}
	in.guess(c)
	for i, operand := range o.operands[:min(len(o.operands), 3)] {
		switch operand.Text {
		case "cp", "mv", "sync", "rsync", "copy":
			if files := o.from(i + 1); len(files) > 1 {
				if content := in.transfer(files[:len(files)-1], files[len(files)-1], c.stdin); files[len(files)-1].Text == "-" {
					return content
				}
			}
		case "put-object", "upload":
			in.send("PUT", Value{Text: c.name}, in.readAll(o.values("--body --file"), Value{}, 0))
		case "print-access-token", "get-access-token", "export-credentials":
			return token(c.name + " " + operand.Text)
		}
	}
	return opaque(c)
}
