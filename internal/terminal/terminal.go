// Package terminal prints for people. What agents wrote stays text: it can't move the cursor, hide a line or reorder one.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"example.com/sluice/events"
)

func unsafe(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Line returns text as one line, with control characters spelt out.
func Line(text string) string {
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Clip is Line for at most so many characters.
func Clip(text string, width int) string {
	for i := range text {
		if width--; width < 0 {
			return Line(text[:i]) + "…"
		}
	}
	return Line(text)
}

// Is reports whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// FilterFor returns r as it is, or if out is a terminal, without any control characters but newlines and tabs.
func FilterFor(out *os.File, r io.Reader) io.Reader {
	if !Is(out) {
		return r
	}
	return transform.NewReader(r, runes.Map(func(r rune) rune {
		if unsafe(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}))
}

// Table prints rows in columns.
func Table(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = Clip(cell, 100)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// Verdict prints an answer and its command on one line, with the ruling rule if there is one.
func Verdict(w io.Writer, answer *events.Answer, command string) error {
	line := fmt.Sprintf("%-6s  %s", answer.Verdict, Clip(command, 120))
	if len(answer.Objections) > 0 {
		line += "  [" + Line(answer.Objections[0].Rule) + "]"
	}
	_, err := fmt.Fprintln(w, line)
	return err
}

// Objections prints each objection in full, indented to stand under a Verdict.
func Objections(w io.Writer, objections []events.Objection) {
	for _, o := range objections {
		ruling := o.Verdict
		if o.Gate > 0 {
			ruling = fmt.Sprintf("Gate %d, %s", o.Gate, o.Verdict)
		}
		Field(w, "rule", o.Rule+" ("+ruling+")")
		Field(w, "matched", o.Matched)
		Field(w, "why", o.Reason)
		Field(w, "safer", o.Safer)
		Field(w, "after", strings.Join(o.Earlier, ", "))
		Field(w, "lifted", o.Waiver)
	}
}

// Field prints an indented name and its value, unless that is empty.
func Field(w io.Writer, name, value string) {
	if value != "" {
		fmt.Fprintf(w, "        %-8s %s\n", name, Line(value))
	}
}
