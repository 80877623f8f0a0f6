package query

import "strings"

// Mongo returns MongoDB shell code with "?" for each string that is more than
// a name, and with db["name"] written as db.name.
func Mongo(code string) string {
	if strings.Contains(code, "eval") || strings.Contains(code, "Function") || strings.Contains(code, "constructor") {
		return code // its strings may be run
	}
	var out strings.Builder
	for {
		at := strings.IndexAny(code, "'\"`/")
		// Past a template, a comment or a regular expression, a quote may not start a string.
		if at < 0 || code[at] == '`' || code[at] == '/' {
			return out.String() + code
		}
		end := at + 1
		for ; end < len(code) && code[end] != code[at]; end++ {
			if code[end] == '\\' {
				end++
			}
		}
		if end >= len(code) {
			return out.String() + code
		}
		before, body := code[:at], code[at+1:end]
		switch code = code[end+1:]; {
		case strings.ContainsFunc(body, func(r rune) bool { return r > 0x7f || !isWordByte(byte(r)) }):
			out.WriteString(before + `"?"`)
		case strings.HasSuffix(before, "[") && strings.HasPrefix(code, "]"):
			out.WriteString(before[:at-1] + "." + body)
			code = code[1:]
		default:
			out.WriteString(before + `"` + body + `"`)
		}
	}
}
