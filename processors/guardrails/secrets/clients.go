package secrets

import (
	"cmp"
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

// client says how a program takes a password on its command line.
type client struct {
	name        string
	password    string // the letters of flags that are followed by one
	attached    bool   // with no space, as -p on its own asks for it
	login       string // the letters of flags that are followed by user:password
	readsSecret bool   // its standard input is a secret
}

// clients has programs, by their names. One with no flags is noted because a later word may say more: ssh's -p is not sshpass's.
var clients = []struct {
	names string
	client
}{
	{"mysql mariadb mysqldump mariadb-dump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlsh", client{name: "mysql", password: "p", attached: true}},
	{"7z 7za 7zr rar unrar", client{password: "p", attached: true}},
	{"sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell useradd usermod", client{password: "p"}},
	{"sqlcmd bcp zip unzip ipmitool mosquitto_pub mosquitto_sub", client{password: "P"}}, //nolint:misspell // the programs' names
	{"redis-cli valkey-cli", client{password: "a"}},
	{"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami add-generic-password add-internet-password", client{password: "w"}},
	{"ssh-keygen", client{password: "NP"}},
	{"openssl", client{password: "kK"}},
	{"curl", client{login: "uU"}},
	{"smbclient rpcclient", client{login: "U"}},
	{"lftp", client{login: "u"}},
	{"chpasswd", client{readsSecret: true}},
	{"docker podman buildah skopeo nerdctl helm oras crane az oc cf sudo passwd htpasswd ssh scp sftp rsync", client{}},
}

var clientsByName = func() map[string]client {
	byName := map[string]client{}
	for _, group := range clients {
		for name := range strings.FieldsSeq(group.names) {
			c := group.client
			c.name = cmp.Or(c.name, name)
			byName[name] = c
		}
	}
	return byName
}()

// program notes a word that names a client.
func (s *scanner) program(start, end int) {
	word := s.text[start:end]
	if word == "login" && s.client.name != "" && !listed(s.client.name, "sudo ssh scp sftp rsync") && s.client.login == "" {
		s.client.password = "p"
		return
	}
	if s.client.password == "a" && strings.EqualFold(word, "auth") { // Redis's command
		s.password(s.argument(end))
	}
	if word == "set" && wordBefore(s.text, start) == "secret" { // gh secret set NAME -b VALUE
		s.client, s.clientQuote = client{name: "gh", password: "b"}, s.quote
		s.stdin(s.piped)
	}
	c := clientsByName[word]
	if c.name == "" {
		return
	}
	// Not a folder, a file or an option's value with a client's name.
	before := ascii.At(s.text, start-1)
	if before == '/' && !strings.HasSuffix(s.text[:start], "bin/") || before == '.' || before == '=' ||
		s.client.password+s.client.login != "" && s.client.name != "sshpass" && s.quote == s.clientQuote {
		return
	}
	c.readsSecret = c.readsSecret || s.client.readsSecret
	s.client, s.clientQuote, s.suspicious = c, s.quote, true
	if c.readsSecret {
		s.stdin(s.piped)
	}
}

// flag reads a word that starts with a dash.
func (s *scanner) flag(start, end int) {
	word := s.text[start:end]
	switch {
	case word == "-----BEGIN":
		s.privateKey(end)
	case len(word) < 2:
	case word[1] != '-' && s.client.name != "" && s.shortFlag(start, end):
	case word == "--password-stdin", word == "--token-stdin", word == "--with-token",
		word == "--stdin" && (s.client.name == "passwd" || s.client.name == "sudo"):
		s.client.readsSecret = true
		s.stdin(s.piped)
	case s.client.attached && word == "--password" && ascii.At(s.text, end) != '=': // it asks for one
	case s.client.name == "gh" && word == "--body":
		s.password(s.argument(end))
	case s.client.name == "curl" && (word == "--user" || word == "--proxy-user"):
		s.login(s.argument(end))
	default:
		if kind := kindOfFlag(word); kind != "" {
			s.suspicious = true
			s.flagValue(word, kind, s.argument(end))
		}
	}
}

func kindOfFlag(flag string) string {
	if flag == "--oauth2-bearer" {
		return kindToken
	}
	name := strings.TrimLeft(flag, "-")
	kind := kindOfName(name)
	if first, _, _ := strings.Cut(name, "-"); kind == "" || len(name) < 3 || first != name && listed(first, "no ask prompt show with without use skip reset generate print") {
		return ""
	}
	return kind
}

func (s *scanner) flagValue(flag, kind string, v value) {
	switch {
	case kind == kindCookie:
		s.cookies(v)
	case kind == kindKey && strings.HasSuffix(flag, "-auth"):
		s.login(v)
	case strings.HasPrefix(v.text, "pass:") || startsPair(v.text) && listed(v.text[:strings.IndexByte(v.text, '=')], "id src env source"):
	case kind == kindPassword:
		s.propose(v, kind)
	default:
		s.field(kind, v)
	}
}

// shortFlag reports whether the word was one of the client's own flags.
func (s *scanner) shortFlag(start, end int) bool {
	word, c := s.text[start:end], s.client
	last := word[len(word)-1]
	switch {
	case c.attached && oneOf(word[1], c.password):
		if !listed(word, "-print -print0 -printf -prune -path -perm") { // find's, after a folder or a user named mysql
			s.password(s.value(start + 2))
		}
	case oneOf(word[1], c.password) && len(word) == 2 && quoteAt(s.text[end:]) != "" && !oneOf(ascii.At(s.text, end+1), ", "):
		s.password(s.value(end))
	case oneOf(word[1], c.password) && len(word) == 2:
		s.password(s.argument(end))
	case oneOf(word[1], c.password) && (c.name == "sshpass" || has(word, ascii.IsDigit) || has(word[2:], isUpper)):
		s.password(s.value(start + 2))
	case oneOf(word[1], c.login) && len(word) > 2 && oneOf(ascii.At(s.text, end), ":%.@"):
		s.login(s.value(start + 2))
	case oneOf(last, c.login):
		s.login(s.argument(end))
	case c.name == "htpasswd" && strings.Contains(word, "b"): // the password comes last
		var v value
		for range 8 {
			next := s.value(ascii.Skip(s.text, end, isBlank))
			if next.text == "" || oneOf(ascii.At(s.text, next.end), "<>") {
				break
			}
			v, end = next, next.end+len(next.quote)
		}
		s.password(v)
	case c.name == "curl" && last == 'b':
		s.cookies(s.argument(end))
	case c.name == "sudo" && len(word) <= 4 && strings.Contains(word, "S"):
		s.client.readsSecret = true
		s.stdin(s.piped)
	default:
		return false
	}
	return true
}

// argument reads the value of the flag that ends at i.
func (s *scanner) argument(i int) value {
	next := ascii.Skip(s.text, i, isBlank)
	if strings.HasPrefix(s.text[next:], "\\\n") {
		next = ascii.Skip(s.text, next+2, isBlank)
	}
	switch closing := quoteAt(s.text[i:]); {
	case ascii.At(s.text, i) == '=':
		return s.value(i + 1)
	case closing != "" && ascii.At(s.text, i+len(closing)) == ',': // a list of arguments in a program
		if v := s.value(ascii.Skip(s.text, i+len(closing)+1, isBlank)); v.quote != "" {
			return v
		}
	case next > i && !oneOf(ascii.At(s.text, next), "-#"):
		if v := s.value(next); v.quote != "" || !all(v.text, ascii.IsDigit) || !oneOf(ascii.At(s.text, v.end), "<>") {
			return v
		}
	}
	return value{}
}

func (s *scanner) password(v value) {
	if host, port, isPair := strings.Cut(v.text, ":"); !isPair || !all(host, ascii.IsDigit) || !all(port, ascii.IsDigit) { // docker run mysql -p 80:80
		s.propose(v, kindPassword)
	}
}

// login reads user:password. With no password, the user is an API key.
func (s *scanner) login(v value) {
	i := strings.IndexByte(v.text, ':')
	if i < 0 {
		i = strings.IndexAny(v.text, "%,") // Samba's and lftp's
	}
	if i < 0 || strings.Contains(v.text[:i], "${") && !strings.Contains(v.text[:i], "}") {
		return
	}
	if user := v.upTo(i); looksRandom(user.text) || i == len(v.text)-1 && len(user.text) >= 16 {
		s.propose(user, kindToken)
	}
	s.propose(v.from(i+1), kindPassword)
}

// stdin reads the text that starts at i, after echo, printf or <<<, and goes to
// a program that reads a secret. If i is 0 there is none.
func (s *scanner) stdin(i int) {
	if i == 0 {
		return
	}
	s.piped = 0
	var v value
	for range 3 { // past flags and a format
		v = s.value(ascii.Skip(s.text, i, isBlank))
		if i = v.end + len(v.quote); !isFlag(v.text) && !strings.HasPrefix(v.text, "%s") {
			break
		}
	}
	for {
		line, _, more := strings.Cut(v.text, `\n`)
		if s.client.name != "chpasswd" { // later lines may be for the program that sudo runs
			s.propose(v.upTo(len(line)), kindPassword)
			return
		}
		if s.login(v.upTo(len(line))); !more {
			return
		}
		v = v.from(len(line) + len(`\n`))
	}
}
