package shell

import (
	"path"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/query"
)

// networkTool interprets the programs that send or fetch data.
func (in *interp) networkTool(c invocation) (Value, bool) {
	switch c.name {
	case "curl":
		return in.curl(c), true
	case "wget", "aria2c", "fetch":
		return in.wget(c), true
	case "http", "https", "xh":
		return in.httpie(c), true
	case "nc", "ncat", "netcat", "telnet", "socat":
		return in.netcat(c), true
	case "scp", "rsync", "rclone":
		in.remoteCopy(c)
	case "aws", "gsutil", "gcloud", "az", "azcopy":
		return in.cloud(c), true
	case "mail", "mailx", "sendmail", "mutt", "sftp", "ftp":
		o := in.options(c.args, "-s -a -A -i -P")
		in.send("MAIL", Value{Text: o.operand(0)}, join(c.stdin, in.readAll(o.values("-a -A"), Value{}, 0)))
	case "dig", "nslookup", "host", "ping", "whois":
		if flow := flowOf(c.args); flow != nil {
			in.emit(effect.Send, "DNS "+c.args[len(c.args)-1].Text, effect.External, flow)
		}
	case "gh":
		if o := in.options(c.args, "-d --desc"); o.operand(0) == "gist" && o.operand(1) == "create" {
			in.send("POST", Value{Text: "gist.github.com"}, in.readAll(o.from(2), c.stdin, 0))
		} else if o.operand(0) == "auth" && o.operand(1) == "token" {
			return token("gh auth token"), true
		}
	default:
		return Value{}, false
	}
	return unknown, true
}

func token(origin string) Value {
	return Value{Text: effect.Hole, Flow: &Flow{Tags: effect.Secret, Origin: origin}}
}

// send reports data that leaves for an address. The effect's target is the method, the host and the path.
func (in *interp) send(method string, address, data Value) string {
	where := address.Text
	if _, rest, ok := strings.Cut(where, "://"); ok {
		where = rest
	}
	if end := strings.IndexAny(where, "?#"); end >= 0 {
		where = where[:end]
	}
	host, _, _ := strings.Cut(where, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		host, where = host[at+1:], where[at+1:]
	}
	where = where[:min(len(where), 256)]
	flow := merge(address.Flow, data.Flow)
	in.emit(effect.Send, method+" "+where, effect.External.When(!isLoopback(host))|effect.Upload.When(data.Text != ""), flow)
	return where
}

func isLoopback(host string) bool {
	if strings.HasPrefix(host, "[::1]") {
		return true
	}
	host, _, _ = strings.Cut(host, ":")
	return host == "" || host == "localhost" || host == "0.0.0.0" || strings.HasSuffix(host, ".localhost") ||
		strings.HasPrefix(host, "127.") && strings.Trim(host, "0123456789.") == ""
}

func received(from string, tags effect.Tags) Value {
	return Value{Text: effect.Hole, Flow: &Flow{Tags: effect.Downloaded | tags, Origin: from}}
}

func (in *interp) request(method string, url, body Value) Value {
	if file, ok := strings.CutPrefix(url.Text, "file://"); ok {
		return in.read(url.with(file), 0)
	}
	if query.IsStatement(body.Text) {
		in.sql(body) // several databases take SQL over HTTP
	}
	return received(in.send(method, url, body), 0)
}

func (in *interp) connect(host string, data Value) Value {
	if data.has(effect.Socket) {
		data = Value{}
	}
	return received(in.send("TCP", Value{Text: host}, data), effect.Socket)
}

// attachment returns a request's field, or the file that it names after an @ or a <.
func (in *interp) attachment(field, stdin Value) Value {
	at := strings.IndexAny(field.Text, "@<")
	if at < 0 || strings.ContainsAny(field.Text[:at], "{\" &") {
		return field
	}
	name, _, _ := strings.Cut(field.Text[at+1:], ";")
	return join(field.with(effect.Hole), in.readAll(literals(in.tilde(name)), stdin, 0))
}

func (in *interp) curl(c invocation) Value {
	const bodies = "-d -F --data --data-binary --data-ascii --data-urlencode --data-raw --json --form --form-string"
	o := in.options(c.args, bodies+" -o -T -X -H -u -A -b -c -e -m -w -x -K -E -r -D --output --output-dir --upload-file --request --header "+
		"--user --user-agent --cookie --referer --max-time --connect-timeout --retry --write-out --proxy --proto --cacert --cert --key --url --resolve")
	var body builder
	for _, field := range o.values(bodies) {
		body.add(in.attachment(field, c.stdin))
	}
	if files := o.values("-T --upload-file"); files != nil {
		body.add(in.readAll(files, c.stdin, 0))
	}
	for _, header := range o.values("-H -A -b -e --header --user-agent --cookie --referer") {
		// A token in the header that is meant for it is being used, not leaked.
		name, _, _ := strings.Cut(strings.ToLower(header.Text), ":")
		if name != "authorization" && !strings.HasSuffix(name, "key") && !strings.HasSuffix(name, "token") {
			body.add(header.with(""))
		}
	}
	method := "GET"
	if given, ok := o.value("-X --request"); ok {
		method = strings.ToUpper(given.Text)
	} else if body.first != "" {
		method = "POST"
	}
	var out builder
	dir, _ := o.value("--output-dir")
	files := o.values("-o --output")
	for _, url := range append(o.values("--url"), o.operands...) {
		got := in.request(method, url, body.value())
		if len(files) > 0 {
			got, files = in.writeOrPrint(path.Join(dir.Text, files[0].Text), got), files[1:]
		} else if o.has("-O --remote-name") {
			got = in.writeOrPrint(path.Join(dir.Text, remoteName(url.Text)), got)
		}
		out.add(got)
	}
	return out.value()
}

func remoteName(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return path.Base(url)
}

func (in *interp) wget(c invocation) Value {
	o := in.options(c.args, "-O -P -o -U -T -t -i --output-document --directory-prefix --post-data --post-file --body-data --body-file --header --method")
	body := join(joinWords(o.values("--post-data --body-data")), in.readAll(o.values("--post-file --body-file"), Value{}, 0))
	method := "GET"
	if given, ok := o.value("--method"); ok {
		method = strings.ToUpper(given.Text)
	}
	var out Value
	for _, url := range o.operands {
		file, named := o.value("-O --output-document")
		if dir, _ := o.value("-P --directory-prefix"); !named {
			file.Text = path.Join(dir.Text, remoteName(url.Text))
		}
		out = in.writeOrPrint(file.Text, in.request(method, url, body))
	}
	return out
}

func (in *interp) httpie(c invocation) Value {
	o := in.options(c.args, "-a -o --auth --output")
	method := "GET"
	if names("GET POST PUT PATCH DELETE HEAD").has(o.operand(0)) {
		method, o.operands = o.operand(0), o.from(1)
	}
	if len(o.operands) == 0 {
		return unknown
	}
	var body builder
	body.add(c.stdin)
	for _, field := range o.from(1) {
		if !strings.HasPrefix(field.Text, "Authorization:") {
			body.add(in.attachment(field, Value{}))
		}
	}
	file, _ := o.value("-o --output")
	return in.writeOrPrint(file.Text, in.request(method, o.operands[0], body.value()))
}

func (in *interp) netcat(c invocation) Value {
	o := in.options(c.args, "-e -c -p -w -q -s -i --exec --sh-exec")
	host, data, program := o.operand(0), c.stdin, c.name != "telnet" && o.has("-e -c --exec --sh-exec")
	if c.name == "socat" {
		host = ""
		for _, address := range c.args {
			kind, rest, _ := strings.Cut(address.Text, ":")
			rest, _, _ = strings.Cut(rest, ",")
			switch kind = strings.ToLower(kind); {
			case kind == "exec" || kind == "system":
				program = true
			case kind == "file" || kind == "open":
				data = in.read(address.with(in.tilde(rest)), 0)
			case strings.HasPrefix(kind, "tcp") || strings.HasPrefix(kind, "udp") || strings.HasPrefix(kind, "openssl"):
				host = rest
			}
		}
	}
	if port := o.operand(1); port == "6379" || port == "11211" {
		in.redis(invocation{name: "redis-cli", stdin: data})
	}
	out := in.connect(host, data)
	if program {
		in.execute(out, 0)
	}
	return out
}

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
		valued = "-e -f --rsh --exclude --include --filter --exclude-from --files-from --chmod --link-dest"
	}
	o := in.options(c.args, valued)
	if c.name == "rclone" {
		if !names("copy copyto sync move").has(o.operand(0)) {
			return
		}
		o.operands = o.from(1)
	}
	if len(o.operands) < 2 || o.has("-n --dry-run --list-only --help") {
		return
	}
	sources, dest := o.operands[:len(o.operands)-1], o.operands[len(o.operands)-1]
	in.transfer(sources, dest, c.stdin)
	if o.has("--remove-source-files") {
		in.removeAll(sources, effect.Recursive|effect.Moved)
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
	in.afterDashes(c)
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
