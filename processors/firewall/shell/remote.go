package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// elsewhere runs body on another machine or in a container, which has none of this shell's variables.
func (in *interp) elsewhere(cwd string, body func() Value) Value {
	floor := in.floor
	in.level++
	in.floor = in.level
	defer func() { in.level, in.floor = in.level-1, floor }()
	return in.subshell(func() Value {
		in.place, in.dir = paths.At(cwd)
		in.otherDirs = nil
		in.context |= effect.Remote
		return body()
	})
}

// onHost runs shell code in a home folder on another machine.
func (in *interp) onHost(code, stdin Value) Value {
	return in.elsewhere("~", func() Value { return in.childShell(code, nil, stdin) })
}

func (in *interp) ssh(c invocation) Value {
	const valued = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	o := in.leading(c.args, valued)
	if len(o.operands) == 0 {
		return unknown
	}
	late := in.leading(o.from(1), valued)
	for _, setting := range append(o.values("-o"), late.values("-o")...) {
		if key, code, _ := strings.Cut(setting.Text, "="); strings.HasSuffix(strings.ToLower(key), "command") {
			in.childShell(setting.with(code), nil, Value{})
		}
	}
	code, stdin := joinWords(late.operands), c.stdin
	if stdin.Text != "" || code.Flow != nil {
		in.send("SSH", o.operands[0], join(stdin, code.with("")))
	}
	if code.Text == "" {
		code, stdin = stdin, Value{}
	}
	return in.onHost(code, stdin)
}

func (in *interp) docker(c invocation) Value {
	const valued = "-H -f -p -e -u -w -v -l -m -h --host --context --file --project-name --profile --env --env-file --user --workdir " +
		"--volume --mount --name --network --net --publish --entrypoint --platform --label --memory --cpus --gpus --restart --hostname " +
		"--add-host --cap-add --cap-drop --device --pid --ipc --security-opt --shm-size --ulimit --tmpfs --log-driver --pull --index"
	o := in.leading(c.args, valued)
	if sub := o.operand(0); sub == "compose" || sub == "container" {
		o = in.leading(o.from(1), valued)
	}
	if sub := o.operand(0); sub != "exec" && sub != "run" {
		return opaque(c)
	}
	o = in.leading(o.from(1), valued)
	command := append(o.values("--entrypoint"), o.from(1)...)
	var mounts [][2]string
	for _, volume := range o.values("-v --volume") {
		if from, rest, ok := strings.Cut(volume.Text, ":"); ok && strings.ContainsAny(from, "/.~"+effect.Hole) {
			to, _, _ := strings.Cut(rest, ":")
			mounts = append(mounts, [2]string{paths.Resolve("/", to), in.resolve(in.tilde(from))})
		}
	}
	for _, mount := range mounts {
		// What the image does with them cannot be seen.
		if in.place.Classify(mount[1]).Any(effect.Credential) {
			in.read(Value{Text: mount[1]}, effect.Recursive)
		}
	}
	dir, _ := o.value("-w --workdir")
	place, links := in.place, in.links
	defer func() { in.links = links }()
	return in.elsewhere("", func() Value {
		// A mounted folder is the host's own, so it is judged as the host's.
		in.links = map[string]string{}
		for _, mount := range mounts {
			in.links[mount[0]] = mount[1]
			in.place = place
		}
		if dir.Text != "" {
			in.changeDir(dir.Text)
		}
		return in.call(command, c.stdin)
	})
}

func (in *interp) kubectl(c invocation) Value {
	o := in.options(c.args, "-n -c -f -l -o --namespace --container --context --kubeconfig --image")
	if sub := o.operand(0); sub != "exec" && sub != "run" && sub != "debug" && sub != "rsh" {
		return opaque(c)
	}
	command := o.from(2)
	if at := slices.IndexFunc(c.args, func(arg Value) bool { return arg.Text == "--" }); at >= 0 {
		command = c.args[at+1:]
	}
	return in.elsewhere("", func() Value { return in.call(command, c.stdin) })
}
