package pii

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/processors/guardrails/ascii"
)

const maxLocal, maxDomain = 64, 253

// notDomains end the names of files and units, such as logo@2x.png and getty@tty1.service.
var notDomains = strings.Fields("png jpg jpeg gif svg webp ico css js mjs ts json yaml yml txt log conf html xml csv pdf tgz gz " +
	"service socket timer target mount path slice patch")

// nobody has the local parts that are no person's.
var nobody = []string{"git", "noreply", "no-reply", "donotreply", "do-not-reply"}

// remoteShells take user@host, which is a login.
var remoteShells = []string{"ssh ", "ssh-copy-id ", "scp ", "sftp ", "rsync ", "sshfs ", "mosh ", "autossh "}

// email reads the address whose @ is at i.
func email(text string, i int) (none Span) {
	start, end := i, i+1
	for i-start < maxLocal {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		if !inAddress(r, "._%+-") && (r != '\'' || start == i || !ascii.IsLetter(ascii.At(text, start-2))) {
			break
		}
		start -= size
	}
	for end-i <= maxDomain {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !inAddress(r, ".-") {
			break
		}
		end += size
	}
	local := strings.TrimLeft(text[start:i], ".-")
	domain, _, _ := strings.Cut(text[i+1:end], "..")
	domain = strings.TrimRight(domain, ".-")
	start, end = i-len(local), i+1+len(domain)
	dot := strings.LastIndexByte(domain, '.')
	ending := strings.ToLower(domain[dot+1:])
	switch {
	case local == "" || slices.Contains(nobody, strings.ToLower(local)) || dot < 1 || len(ending) < 2 || slices.Contains(notDomains, ending):
	case strings.ContainsFunc(ending, func(r rune) bool { return !unicode.IsLetter(r) }) && !strings.HasPrefix(ending, "xn--"):
	case ascii.At(text, end) == '(': // an operator before a call
	case isLogin(text, start):
	default:
		return Span{start, end, Email}
	}
	return none
}

// inAddress takes alphabets that are written with spaces, so that an address in Chinese prose does not swallow it.
func inAddress(r rune, signs string) bool {
	if r < utf8.RuneSelf {
		return ascii.IsAlnum(byte(r)) || strings.ContainsRune(signs, r)
	}
	return r < 0x0530 && unicode.IsLetter(r)
}

// isLogin reports whether what starts at i stands in a URL's authority, or is an argument of a remote shell.
func isLogin(text string, i int) bool {
	const reach = 160
	line := text[max(0, i-reach):i]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	word := line[strings.LastIndexByte(line, ' ')+1:]
	if n := strings.LastIndex(word, "://"); n >= 0 {
		return !strings.ContainsAny(word[n+len("://"):], "/?#,;\"'")
	}
	return slices.ContainsFunc(remoteShells, func(shell string) bool {
		n := strings.LastIndex(line, shell)
		return n >= 0 && !ascii.IsAlnum(ascii.At(line, n-1)) && readsAsArguments(line[n+len(shell):])
	})
}

// readsAsArguments tells options and paths from a sentence, which has plain words side by side.
func readsAsArguments(text string) bool {
	afterOption := false
	for word := range strings.FieldsSeq(text) {
		if !afterOption && ascii.Skip(word, 0, ascii.IsLetter) >= len(strings.TrimRight(word, ",.:")) && word != "." {
			return false
		}
		afterOption = word[0] == '-'
	}
	return true
}
