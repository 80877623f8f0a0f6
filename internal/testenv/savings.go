package testenv

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Savings are ways in which people and their editors save the same text.
var Savings = map[string]func(string) string{
	"CRLF":            lineEnd("\r\n"),
	"CR":              lineEnd("\r"),
	"blank lines":     func(text string) string { return "\n" + lineEnd("\n \n")(text) },
	"trailing spaces": lineEnd(" \t\n"),
	"indented":        func(text string) string { return "  " + lineEnd("\n  ")(text) },
	"no last newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
	"BOM":             func(text string) string { return "\uFEFF" + text },
	"UTF-16": func(text string) string {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lineEnd("\r\n")(text)) // it takes any text
		return wide
	},
}

func lineEnd(end string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, "\n", end) }
}
