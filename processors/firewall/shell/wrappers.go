package shell

import (
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// wrapper describes a program that runs the command that follows its own arguments.
type wrapper struct {
	// verbs are the subcommands that run a command, if it has subcommands.
	verbs names
	// valued are its options that take a value; code, those whose value is shell code.
	valued, code names
	// inert are the options with which it runs nothing.
	inert names
	// skip counts the operands before the command.
	skip int
	// joins is set if it joins the command's words and hands them to a shell.
	joins bool
	// shell is set if it starts a shell when given no command.
	shell   bool
	context effect.Tags
}

func wrapperOf(name string) (wrapper, bool) {
	switch name {
	case "nohup", "setsid", "builtin", "busybox", "toybox", "unbuffer", "caffeinate", "chronic", "fakeroot", "torsocks",
		"noglob", "nocorrect", "firejail", "valgrind", "catchsegv", "eatmydata", "daemonize", "shx", "cross-env", "microk8s", "k3s",
		"setpriv", "prlimit", "dbus-run-session", "tini", "dumb-init", "rlwrap":
		return wrapper{}, true
	case "command":
		return wrapper{inert: "-v -V"}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "nice", "ionice", "stdbuf", "time", "proxychains", "proxychains4", "xvfb-run", "cpulimit", "numactl":
		return wrapper{valued: "-n -c -i -o -e -f -s -l --adjustment --format --output --class --classdata"}, true
	case "strace", "ltrace":
		return wrapper{valued: "-e -o -p -s -u -E"}, true
	case "timeout":
		return wrapper{valued: "-s -k --signal --kill-after", skip: 1}, true
	case "taskset", "chrt", "setarch", "faketime":
		return wrapper{skip: 1}, true
	case "flock":
		return wrapper{valued: "-w -E -c --timeout --command", code: "-c --command", skip: 1}, true
	case "sshpass":
		return wrapper{valued: "-p -f -d -P"}, true
	case "systemd-inhibit":
		return wrapper{valued: "--what --who --why --mode"}, true
	case "perf":
		return wrapper{verbs: "stat record trace", valued: "-e -o -p -F -r"}, true
	case "ip":
		return wrapper{verbs: "netns vrf", skip: 2}, true
	case "machinectl":
		return wrapper{verbs: "shell", skip: 1, context: effect.Remote}, true
	case "entr", "watchexec":
		return wrapper{valued: "-e -w -i", joins: true}, true
	case "watch":
		return wrapper{valued: "-n --interval", joins: true}, true
	case "script":
		return wrapper{valued: "-c --command", code: "-c --command", skip: 1}, true
	case "nix-shell":
		return wrapper{valued: "-p --run --command", code: "--run --command", skip: 64}, true
	case "screen":
		return wrapper{valued: "-S -t -p -c -X", inert: "-ls"}, true
	case "tmux":
		return wrapper{verbs: "new new-session new-window split-window run-shell send-keys send", valued: "-s -t -n -c -L -S", joins: true}, true
	case "sudo", "doas", "pkexec", "run0", "gosu", "su-exec":
		w := wrapper{valued: "-u -g -h -p -C -D -R -T -U --user --group --host --chdir", inert: "-l -L -v -k -K -V --list --validate", shell: true, context: effect.Privileged}
		if strings.Contains(name, "su") && name != "sudo" {
			w.skip = 1
		}
		return w, true
	case "su", "runuser", "sg":
		return wrapper{valued: "-c -s -u -g --command --session-command --shell", code: "-c --command --session-command", skip: 1, shell: true, context: effect.Privileged}, true
	case "chroot":
		return wrapper{skip: 1, shell: true}, true
	case "nsenter", "unshare", "systemd-run":
		return wrapper{valued: "-t --target --unit --uid --property"}, true
	case "wsl":
		return wrapper{valued: "-d -u --distribution --user", joins: true}, true
	case "npx", "bunx", "uvx", "pnpx":
		return wrapper{valued: "-p -c --package --call --from --with", code: "-c --call"}, true
	case "dotenv":
		return wrapper{valued: "-e -f"}, true
	case "uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "rye", "conda", "mamba", "micromamba", "doppler", "op", "railway", "infisical":
		return wrapper{verbs: "run", valued: "-n -p --name --with --python --project --env --group --extra --env-file --config"}, true
	case "bundle", "rbenv", "pyenv", "asdf":
		return wrapper{verbs: "exec"}, true
	case "npm", "pnpm", "yarn":
		return wrapper{verbs: "exec dlx x", valued: "-c -w --call --package --filter", code: "-c --call"}, true
	case "direnv", "aws-vault", "mise", "chamber":
		return wrapper{verbs: "exec", skip: 1}, true
	case "heroku":
		return wrapper{verbs: "run", valued: "-a --app", joins: true, context: effect.Remote}, true
	case "pssh", "parallel-ssh", "pdsh", "clush":
		return wrapper{valued: "-h -H -l -p -t -w -g", joins: true, context: effect.Remote}, true
	case "adb":
		return wrapper{verbs: "shell", valued: "-s", joins: true, context: effect.Remote}, true
	case "lxc", "incus", "multipass":
		return wrapper{verbs: "exec", skip: 1, context: effect.Remote}, true
	case "vagrant":
		return wrapper{verbs: "ssh", valued: "-c", code: "-c", skip: 1, context: effect.Remote}, true
	case "fly", "flyctl":
		return wrapper{verbs: "ssh", valued: "-C -a --command", code: "-C --command", skip: 1, context: effect.Remote}, true
	}
	return wrapper{}, false
}

func (in *interp) wrapped(w wrapper, c invocation) Value {
	o := in.leading(c.args, w.valued)
	if w.verbs != "" {
		if !w.verbs.has(o.operand(0)) {
			return opaque(c)
		}
		o = in.leading(o.from(1), w.valued)
	}
	if o.operand(0) == "-" { // su -
		o = o.resume(1, w.valued)
	}
	if w.skip > 0 && (c.name != "runuser" || !o.has("-u")) {
		o = o.resume(w.skip, w.valued)
	}
	if o.has(w.inert) && (c.name != "sudo" || !o.has("-k")) || o.has("--help") {
		if c.name == "command" {
			return Value{Text: "/usr/bin/" + o.operand(0) + "\n"}
		}
		return unknown
	}
	if c.name == "command" || c.name == "builtin" || c.name == "time" {
		return in.call(o.operands, c.stdin) // these may change the current shell
	}
	return in.subshell(func() Value {
		if in.context |= w.context; w.context.Any(effect.Remote) {
			in.place, in.dir = paths.At("")
		}
		if dir, ok := o.value("-D --chdir"); ok && c.name == "sudo" {
			in.changeDir(dir.Text)
		}
		command := in.assignments(o.operands)
		if code, ok := o.value(w.code); ok {
			return in.childShell(code, nil, c.stdin)
		}
		switch {
		case len(command) == 0 && w.shell && (c.name != "sudo" || o.has("-i -s --login --shell")):
			return in.loginShell(c.stdin, nil)
		case len(command) == 0:
			return opaque(c)
		case w.joins || c.name == "sudo" && o.has("-i -s") && len(command) == 1:
			return in.childShell(joinWords(command), nil, c.stdin)
		case strings.HasSuffix(c.name, "x") && strings.LastIndexByte(command[0].Text, '@') > 0:
			name, _, _ := strings.Cut(command[0].Text, "@") // npx prisma@latest
			command = append(literals(name), command[1:]...)
		}
		return in.call(command, c.stdin)
	})
}
