package blocklace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// MaxDepth caps the nesting of a block's content.
const MaxDepth = 500

// Canonical returns JSON as it is hashed: as Python writes it with sorted keys, compact separators
// and only ASCII. That is not RFC 8785: 1 and 1.0 differ, and integers are exact at any size.
func Canonical(content []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(content))
	out, err := appendValue(make([]byte, 0, len(content)), decoder)
	if errors.Is(err, io.EOF) {
		err = errors.New("there is no JSON value")
	}
	if err != nil {
		return nil, events.Reject(events.CodeMalformed, "content: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, events.Reject(events.CodeMalformed, "content: there is more than one JSON value")
	}
	return out, nil
}

func appendValue(out []byte, decoder *jsontext.Decoder) ([]byte, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if decoder.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", MaxDepth)
	}
	switch token.Kind() {
	case '{':
		return appendObject(out, decoder)
	case '[':
		return appendArray(out, decoder)
	case '"':
		return appendString(out, token.String()), nil
	case '0':
		return appendNumber(out, token.String())
	}
	return append(out, token.String()...), nil
}

func appendArray(out []byte, decoder *jsontext.Decoder) (_ []byte, err error) {
	out = append(out, '[')
	for start := len(out); decoder.PeekKind() != ']'; {
		if len(out) > start {
			out = append(out, ',')
		}
		if out, err = appendValue(out, decoder); err != nil {
			return nil, err
		}
	}
	_, err = decoder.ReadToken()
	return append(out, ']'), err
}

func appendObject(out []byte, decoder *jsontext.Decoder) ([]byte, error) {
	type member struct {
		name       string
		start, end int
	}
	var members []member
	out = append(out, '{')
	start := len(out)
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		if len(members) > 0 {
			out = append(out, ',')
		}
		m := member{name: token.String(), start: len(out) - start}
		if out, err = appendValue(append(appendString(out, m.name), ':'), decoder); err != nil {
			return nil, err
		}
		m.end = len(out) - start
		members = append(members, m)
	}
	if byName := func(a, b member) int { return strings.Compare(a.name, b.name) }; !slices.IsSortedFunc(members, byName) {
		slices.SortFunc(members, byName)
		unsorted := bytes.Clone(out[start:])
		out = out[:start]
		for _, m := range members {
			out = append(append(out, unsorted[m.start:m.end]...), ',')
		}
		out = out[:len(out)-1]
	}
	_, err := decoder.ReadToken()
	return append(out, '}'), err
}

func appendString(out []byte, text string) []byte {
	const escaped, letters, digits = "\"\\\b\t\n\f\r", `"\btnfr`, "0123456789abcdef"
	out = append(out, '"')
	for _, r := range text {
		if r >= ' ' && r <= '~' && r != '"' && r != '\\' {
			out = append(out, byte(r))
		} else if i := strings.IndexRune(escaped, r); i >= 0 {
			out = append(out, '\\', letters[i])
		} else {
			for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				out = append(out, '\\', 'u', digits[unit>>12], digits[unit>>8&15], digits[unit>>4&15], digits[unit&15])
			}
		}
	}
	return append(out, '"')
}

func appendNumber(out []byte, token string) ([]byte, error) {
	if token == "-0" {
		return append(out, '0'), nil
	}
	if !strings.ContainsAny(token, ".eE") {
		return append(out, token...), nil
	}
	number, err := strconv.ParseFloat(token, 64)
	if err != nil {
		return nil, errors.New("a number is too large for a float")
	}
	if size := max(number, -number); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.AppendFloat(out, number, 'e', -1, 64), nil
	}
	start := len(out)
	if out = strconv.AppendFloat(out, number, 'f', -1, 64); !bytes.ContainsRune(out[start:], '.') {
		out = append(out, ".0"...)
	}
	return out, nil
}
