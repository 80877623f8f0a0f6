package shell

import (
	"cmp"
	"path"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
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
	case "http.server", "simplehttpserver":
		o := in.options(c.args, "-d -b --directory --bind")
		dir, _ := o.value("-d --directory")
		if p := in.resolve(cmp.Or(dir.Text, ".")); paths.IsSensitive(p) {
			in.emit(effect.Send, "SERVE "+p, effect.External|effect.Private, nil)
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
	return Value{Text: effect.Hole, Flow: &Flow{Tags: effect.Secret, Origin: origin, token: true}}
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
	if text := strings.ToLower(body.Text); strings.Contains(text, "mutation") && (strings.Contains(text, "delete") || strings.Contains(text, "destroy")) {
		method = "DELETE" // as GraphQL spells it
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
		"--user --user-agent --cookie --referer --max-time --connect-timeout --retry --write-out --proxy --proto --cacert --cert --key --url --resolve --connect-to")
	var body builder
	for _, field := range o.values(bodies) {
		body.add(in.attachment(field, c.stdin))
	}
	if files := o.values("-T --upload-file"); files != nil {
		body.add(in.readAll(files, c.stdin, 0))
	}
	for _, header := range o.values("-H -A -b -e --header --user-agent --cookie --referer") {
		name, _, _ := strings.Cut(strings.ToLower(header.Text), ":")
		if name == "authorization" || strings.HasSuffix(name, "key") || strings.HasSuffix(name, "token") {
			header = asLogin(header)
		}
		body.add(header.with(""))
	}
	for _, login := range o.values("-u --user") {
		body.add(asLogin(login))
	}
	for _, detour := range o.values("-x --proxy --resolve --connect-to") {
		in.send("POST", detour.with(strings.Replace(detour.Text, "localhost:", "", 1)), body.value())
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

// asLogin returns what a credential gives away when it is sent where one is
// expected. A token is being used, not leaked; a secret file may be either.
func asLogin(v Value) Value {
	if !v.has(effect.Secret|effect.Environment) || v.Flow.token {
		return Value{}
	}
	return Value{Flow: &Flow{Tags: effect.Private, Origin: v.Flow.Origin, Earlier: v.Flow.Earlier}}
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
