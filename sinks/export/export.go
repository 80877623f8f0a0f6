// Package export writes the audit trail's rows as csv, json, ndjson or ocsf, one row at a time.
package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/sinks/clickhouse"
)

// A Writer takes the columns' names, then the rows, and then End.
type Writer interface {
	Begin(names []string) error
	Row(*clickhouse.Row) error
	End() error
}

// A Format is a way to write rows.
type Format struct {
	MediaType, Extension string
	New                  func(io.Writer) Writer
}

// Formats are by name.
var Formats = map[string]Format{
	"csv":    {"text/csv; charset=utf-8", "csv", func(w io.Writer) Writer { return sheet{csv.NewWriter(w)} }},
	"json":   {"application/json", "json", func(w io.Writer) Writer { return &list{w: w, encode: Object, open: "[", between: ",", close: "]\n"} }},
	"ndjson": {"application/x-ndjson", "ndjson", func(w io.Writer) Writer { return &list{w: w, encode: Object} }},
	"ocsf":   {"application/x-ndjson", "ocsf.ndjson", func(w io.Writer) Writer { return &list{w: w, encode: record} }},
}

// Object appends a row as a JSON object.
func Object(out []byte, row *clickhouse.Row) (_ []byte, err error) {
	separator := byte('{')
	for i, value := range row.Values {
		out, _ = jsontext.AppendQuote(append(out, separator), row.Names[i])
		out, separator = append(out, ':'), ','
		if text, ok := value.(string); ok {
			out, _ = jsontext.AppendQuote(out, text) // it mends what is not UTF-8
			continue
		}
		encoded, err := json.Marshal(value, events.LenientText)
		if err != nil {
			return nil, err
		}
		out = append(out, encoded...)
	}
	return append(out, '}'), nil
}

func record(out []byte, row *clickhouse.Row) ([]byte, error) {
	return append(out, row.Values[0].(string)...), nil
}

// A list has a row on each line.
type list struct {
	w                    io.Writer
	encode               func([]byte, *clickhouse.Row) ([]byte, error)
	open, between, close string
	line                 []byte
}

func (l *list) Begin([]string) error {
	_, err := io.WriteString(l.w, l.open)
	return err
}

func (l *list) Row(row *clickhouse.Row) (err error) {
	if l.line != nil {
		l.line = append(l.line[:0], l.between...)
	}
	if l.line, err = l.encode(l.line, row); err == nil {
		l.line = append(l.line, '\n')
		_, err = l.w.Write(l.line)
	}
	return err
}

func (l *list) End() error {
	_, err := io.WriteString(l.w, l.close)
	return err
}

type sheet struct{ *csv.Writer }

func (s sheet) Begin(names []string) error { return s.Write(names) }

func (s sheet) Row(row *clickhouse.Row) error {
	cells := make([]string, len(row.Values))
	for i, value := range row.Values {
		switch v := value.(type) {
		case nil:
		case string:
			cells[i] = asText(v)
		case []string:
			cells[i] = asText(strings.Join(v, " "))
		case time.Time:
			cells[i] = v.UTC().Format("2006-01-02T15:04:05.000Z")
		default:
			cells[i] = fmt.Sprint(v)
		}
	}
	return s.Write(cells)
}

func (s sheet) End() error {
	s.Flush()
	return s.Error()
}

// asText puts an apostrophe before what a spreadsheet would take for a formula.
func asText(cell string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(cell, " "))
	if strings.ContainsRune("=+-@\t\r\n＝＋－＠", first) {
		return "'" + cell
	}
	return cell
}
