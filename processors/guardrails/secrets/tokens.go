package secrets

import (
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

const shortestToken = 20

// format is a token that its issuer made recognisable: a prefix, and then at
// least body more characters.
type format struct {
	prefix, kind string
	body         int
}

// formats has the longer of two similar prefixes first.
var formats = [...]format{
	{"a2a_", "sluice", 40}, {"whsec_", "webhook", 24},
	{"AKIA", "aws", 16}, {"ASIA", "aws", 16}, {"ABSK", "aws", 100},
	{"ghp_", "github", 30}, {"gho_", "github", 30}, {"ghu_", "github", 30}, {"ghs_", "github", 30}, {"ghr_", "github", 30},
	{"github_pat_", "github", 40},
	{"glpat-", "gitlab", 20}, {"glptt-", "gitlab", 20}, {"gldt-", "gitlab", 20}, {"glrt-", "gitlab", 20}, {"glcbt-", "gitlab", 20},
	{"xoxb-", "slack", 20}, {"xoxp-", "slack", 20}, {"xoxa-", "slack", 20}, {"xoxr-", "slack", 20}, {"xoxs-", "slack", 20},
	{"xoxe-", "slack", 20}, {"xoxc-", "slack", 20}, {"xapp-", "slack", 20},
	{"sk_live_", "stripe", 16}, {"sk_test_", "stripe", 16}, {"rk_live_", "stripe", 16}, {"rk_test_", "stripe", 16},
	{"sk-ant-", "anthropic", 24}, {"sk-or-", "openrouter", 32}, {"sk-proj-", "openai", 20}, {"sk-", "openai", 20},
	{"AIza", "google", 35}, {"GOCSPX-", "google", 24}, {"ya29.", "google", 30},
	{"npm_", "npm", 36}, {"pypi-", "pypi", 50}, {"rubygems_", "rubygems", 48}, {"dckr_pat_", "docker", 20},
	{"hf_", "huggingface", 30}, {"gsk_", "groq", 40}, {"xai-", "xai", 40}, {"pplx-", "perplexity", 40}, {"r8_", "replicate", 30},
	{"SG.", "sendgrid", 60}, {"dop_v1_", "digitalocean", 64}, {"doo_v1_", "digitalocean", 64}, {"dapi", "databricks", 32},
	{"shpat_", "shopify", 32}, {"shpss_", "shopify", 32}, {"lin_api_", "linear", 40}, {"ntn_", "notion", 40},
	{"hvs.", "vault", 24}, {"hvb.", "vault", 24}, {"dp.pt.", "doppler", 40}, {"dp.st.", "doppler", 40},
	{"glsa_", "grafana", 32}, {"sntrys_", "sentry", 40}, {"sntryu_", "sentry", 40}, {"PMAK-", "postman", 50},
	{"ATATT", "atlassian", 100}, {"sbp_", "supabase", 40}, {"sb_secret_", "supabase", 20}, {"tskey-", "tailscale", 24},
	{"AGE-SECRET-KEY-1", "age", 58}, {"eyJ", "jwt", 30},
}

// token looks for a known format in the word at text[start:end], and returns
// the end of what it finds. A token may follow a dash or an underscore.
func (s *scanner) token(start, end int) int {
	word := s.text[start:end]
	if len(word) < shortestToken && !startsDottedToken(word) {
		return 0
	}
	if ascii.At(s.text, start-1) == '$' || strings.Contains(word, markerPrefix) {
		return 0
	}
	for i := start; i < end; i = ascii.Skip(s.text, i, ascii.IsAlnum) + 1 {
		for f := range formats {
			if f := &formats[f]; f.prefix[0] == s.text[i] && strings.HasPrefix(s.text[i:], f.prefix) {
				if tokenEnd := f.match(s.text, i); tokenEnd > 0 {
					s.found, s.suspicious = append(s.found, Span{i, tokenEnd, f.kind}), true
					return tokenEnd
				}
			}
		}
	}
	return 0
}

// startsDottedToken reports whether a short word before a dot is worth a look.
func startsDottedToken(word string) bool {
	for _, prefix := range [...]string{"SG", "ya29", "hvs", "hvb", "dp"} {
		if strings.HasSuffix(word, prefix) {
			return true
		}
	}
	return strings.HasPrefix(word, "eyJ")
}

// match returns the end of the token whose prefix is at start, or 0.
func (f *format) match(text string, start int) int {
	class := isWord
	switch {
	case f.kind == "jwt" || f.kind == "gitlab" || strings.HasSuffix(f.prefix, "."):
		class = isDotted
	case f.prefix == "whsec_" || f.prefix == "ABSK":
		class = func(c byte) bool { return isWord(c) || isBase64(c) }
	case f.kind == "aws":
		class = ascii.IsAlnum
	}
	from := start + len(f.prefix)
	// Only the start is judged, so that a run of prefixes takes linear time.
	judged := f.body + 32
	if f.kind == "jwt" {
		judged = longValue
	}
	head := text[:min(from+judged, len(text))]
	body := head[from:ascii.Skip(head, from, class)]
	if len(body) < f.body || strings.Contains(body, markerPrefix) {
		return 0
	}
	switch {
	case f.kind == "jwt":
		if strings.Count(strings.TrimRight(body, "."), ".") < 2 && len(body) < judged {
			return 0
		}
	case f.kind == "aws" && f.body == 16:
		if len(body) != f.body || has(body, isLower) {
			return 0
		}
	case isPhrase(body):
		return 0
	}
	return start + len(strings.TrimRight(text[start:ascii.Skip(text, from, class)], "."))
}

// isPhrase recognises names such as hf_hub_download_with_retry_and_resume.
func isPhrase(body string) bool {
	run := 0
	for i := range len(body) {
		if run++; !ascii.IsAlnum(body[i]) {
			run = 0
		} else if run >= 16 {
			return false
		}
	}
	return !looksRandom(body) && (!has(body, isUpper) || !has(body, isLower))
}

// privateKey reads a PEM block from the end of "-----BEGIN". It proposes each
// line of base64 by itself and stops at anything else, so a block cannot be
// wrapped round a command.
func (s *scanner) privateKey(i int) {
	const fullLine = 40
	label, _, closed := strings.Cut(s.text[i:min(i+50, len(s.text))], "-----")
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return
	}
	s.suspicious = true
	i += len(label) + len("-----")
	for lines := 0; ; {
		i = skipLineBreak(s.text, i)
		end := ascii.Skip(s.text, i, isBase64)
		if name := s.text[i:ascii.Skip(s.text, i, isWord)]; lines == 0 && listed(name, "proc-type dek-info version comment") {
			i = ascii.Skip(s.text, i+len(name)+len(": "), func(c byte) bool { return c > ' ' && c != '\\' })
			if i = min(i, len(s.text)); name == "Version" || name == "Comment" {
				i = ascii.Skip(s.text, i, func(c byte) bool { return c >= ' ' && c != '\\' && c != '-' })
			}
			continue
		}
		next := s.text[skipLineBreak(s.text, end):]
		isLast := end > i && (strings.HasPrefix(next, "-----END") || lines > 0 && ascii.At(next, 0) == '=')
		if end-i < fullLine && (!isLast || listed(s.text[i:end], harmless)) || ascii.At(s.text, end) == '_' {
			return
		}
		s.found = append(s.found, Span{i, end, "privatekey"})
		i, s.readTo = end, max(s.readTo, end)
		lines++
	}
}

// skipLineBreak passes white space, its escapes, and the quotes and signs that
// join the lines of a string in a program.
func skipLineBreak(text string, i int) int {
	for i < len(text) {
		switch c, next := text[i], ascii.At(text, i+1); {
		case c == '\\' && oneOf(next, "nr"):
			i += 2
		case c <= ' ' || c == '\\' || c == ',' || isQuote(c) || c == '+' && next <= ' ':
			i++
		default:
			return i
		}
	}
	return i
}
