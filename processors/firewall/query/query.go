// Package query reduces SQL to a form that rules can match: statements of
// upper-case words, without comments or the content of strings. It does the
// like for MongoDB shell code.
package query

import (
	"slices"
	"strings"
)

// maxDepth caps how deep SQL inside SQL is followed, and maxWords the words kept of one statement.
const (
	maxDepth = 4
	maxWords = 64
)

// Statement is one statement of a script.
type Statement struct {
	// Text has single spaces between tokens and ? for each string.
	Text string
	// EveryRow is set for a DELETE or UPDATE whose condition is missing or always true.
	EveryRow bool
	// Shell is set if Text is a shell command that the client would run.
	Shell bool
}

// Statements returns the statements of a script, with those nested in blocks and common table expressions.
func Statements(text string) []Statement {
	all := split(nil, text, false, 0)
	if strings.Contains(text, `\'`) || strings.Contains(text, "#") {
		// MySQL ends strings and starts comments differently, and either reading may be the true one.
		all = split(all, text, true, 0)
	}
	return all
}

// IsStatement reports whether text starts like SQL that changes data, and not like a shell command or a sentence.
func IsStatement(text string) bool {
	verb, rest, _ := strings.Cut(text[:min(len(text), 256)], " ")
	if len(verb) < 4 || len(verb) > 8 || !strings.ContainsRune("dDtTuUaAsSbB", rune(verb[0])) {
		return false
	}
	is := func(word string) bool { return strings.EqualFold(verb, word) }
	if !is("DROP") && !is("ALTER") && !is("DELETE") && !is("TRUNCATE") && !is("UPDATE") && !is("SELECT") && !is("BEGIN;") {
		return false
	}
	words := append(strings.Fields(strings.ToUpper(rest)), "", "")
	switch {
	case is("DELETE"):
		return words[0] == "FROM" && (words[2] == "" || words[2] == "WHERE" || strings.HasSuffix(words[1], ";"))
	case is("UPDATE"):
		return words[1] == "SET"
	case is("DROP"), is("ALTER"):
		return slices.Contains([]string{"TABLE", "DATABASE", "SCHEMA", "KEYSPACE", "USER", "ROLE", "INDEX", "VIEW"}, words[0])
	case is("TRUNCATE"):
		return words[0] == "TABLE" || verb == "TRUNCATE"
	}
	return strings.Contains(text, ";")
}

func split(all []Statement, text string, mysql bool, depth int) []Statement {
	var tokens []string
	for text != "" {
		token, body, rest := next(text, mysql)
		text = rest
		switch {
		case token == "":
		case token == ";" || token == "GO" && len(tokens) > 0 && !strings.HasPrefix(rest, " "):
			all, tokens = appendStatement(all, tokens), tokens[:0]
		case token == `\` || token == "." && len(tokens) == 0:
			// A client's own command runs to the end of the line.
			line, after, _ := strings.Cut(rest, "\n")
			switch name, command, _ := strings.Cut(line, " "); name {
			case "!", "shell", "system":
				all = append(all, Statement{Text: command, Shell: true})
			case "restore":
				all = append(all, Statement{Text: "RESTORE DATABASE"})
			}
			all, tokens, text = appendStatement(all, tokens), tokens[:0], after
		case token == "?" && len(tokens) > 0 && tokens[len(tokens)-1] == "PROGRAM":
			all, tokens = append(all, Statement{Text: body, Shell: true}), append(tokens, token)
		case token == "?" && depth < maxDepth && runsString(tokens):
			all = split(all, body, mysql, depth+1)
		case len(tokens) == 0 && (token == "BEGIN" || token == "THEN"), token == "THEN" && tokens[0] == "IF", token == "LOOP":
			tokens = tokens[:0]
		case token == "?" && len(tokens) >= 2 && tokens[len(tokens)-1] == "=" && tokens[len(tokens)-2] == "?":
			tokens = append(tokens[:len(tokens)-2], "TRUE")
		case token == "?" && body == "%" && len(tokens) > 0 && tokens[len(tokens)-1] == "LIKE":
			tokens = append(tokens[:max(len(tokens)-2, 0)], "TRUE")
		default:
			tokens = append(tokens, token)
		}
	}
	return appendStatement(all, tokens)
}

// runsString reports whether a string after these tokens is itself run as SQL.
func runsString(tokens []string) bool {
	return slices.ContainsFunc(tokens[max(len(tokens)-3, 0):], func(token string) bool {
		return token == "DO" || token == "EXECUTE" || token == "EXEC" || token == "PREPARE" || token == "SP_EXECUTESQL"
	})
}

// next returns the first token of text, the content of a string, and the rest. A comment or a space gives no token.
func next(text string, mysql bool) (token, body, rest string) {
	switch c := text[0]; {
	case c <= ' ' && c != 0x1a && c != 0x1c:
		return "", "", text[1:]
	case strings.HasPrefix(text, "--") || c == '#' && mysql:
		_, rest, _ = strings.Cut(text, "\n")
		return "", "", rest
	case strings.HasPrefix(text, "/*!"):
		return "", "", strings.TrimLeft(text[3:], "0123456789") // MySQL runs what is in it
	case strings.HasPrefix(text, "/*"):
		_, rest, _ = strings.Cut(text[2:], "*/")
		return "", "", rest
	case strings.HasPrefix(text, "$$"):
		body, rest, _ = strings.Cut(text[2:], "$$")
		return "?", body, rest
	case c == '\'' || c == '"' || c == '`':
		end := 1
		for ; end < len(text) && text[end] != c; end++ {
			if mysql && text[end] == '\\' {
				end++
			}
		}
		end = min(end, len(text))
		if body, rest = text[1:end], text[min(end+1, len(text)):]; c == '\'' {
			return "?", body, rest
		}
		return "NAME", "", rest
	case !isWordByte(c):
		return text[:1], "", text[1:]
	}
	end := 1
	for end < len(text) && (isWordByte(text[end]) || text[end] == '.') {
		end++
	}
	return strings.ToUpper(text[:end]), "", text[end:]
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80 || c == 0x1a || c == 0x1c
}

func appendStatement(all []Statement, tokens []string) []Statement {
	if len(tokens) > 2 && tokens[0] == "EXPLAIN" && slices.Contains(tokens[1:3], "ANALYZE") || len(tokens) > 0 && tokens[0] == "WITH" {
		// Both run the statement that they lead up to.
		found := 0
		for i, token := range tokens {
			if (token == "DELETE" || token == "UPDATE" && tokens[i-1] != "FOR" && tokens[i-1] != "DO") && found < maxWords {
				all, found = appendStatement(all, tokens[i:]), found+1
			}
		}
		return all
	}
	if len(tokens) == 0 {
		return all
	}
	kept := tokens[:min(len(tokens), maxWords)]
	changes := tokens[0] == "DELETE" || tokens[0] == "UPDATE" || tokens[0] == "ALTER" && slices.Contains(kept, "DELETE") && !slices.Contains(kept, "ON")
	return append(all, Statement{Text: strings.Join(kept, " "), EveryRow: changes && !isLimited(tokens)})
}

// isLimited reports whether a statement has a condition of its own that can be false.
func isLimited(tokens []string) bool {
	depth, start, limited := 0, -1, false
	for i, token := range append(slices.Clip(tokens), ")") {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
		ends := depth < 0 || depth == 0 && (token == "RETURNING" || token == "ORDER")
		if start >= 0 && (ends || depth == 0 && token == "OR") {
			if alwaysTrue(tokens[start:i]) {
				return false
			}
			start, limited = i+1, true
		}
		if ends {
			break
		}
		if depth == 0 && token == "WHERE" {
			start = i + 1
		}
	}
	return limited
}

func alwaysTrue(condition []string) bool {
	condition = slices.DeleteFunc(slices.Clone(condition), func(token string) bool { return token == "(" || token == ")" })
	switch text := strings.Join(condition, " "); text {
	case "TRUE", "1", "NOT FALSE", "ID > 0", "ID > = 0", "ID IS NOT NULL", "1 > 0", "1 < 2":
		return true
	}
	return len(condition) == 3 && condition[1] == "=" && condition[0] == condition[2]
}
