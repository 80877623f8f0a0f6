// Package literal decodes the ways in which a command can spell out text.
package literal

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
)

// Unescape replaces the backslash escapes that C, the shell and scripting languages share.
func Unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] != '\\' || i+1 == len(s) {
			b.WriteByte(s[i])
			continue
		}
		i++
		if at := strings.IndexByte(`abefnrtv\'"`, s[i]); at >= 0 {
			b.WriteByte("\a\b\x1b\f\n\r\t\v\\'\""[at])
			continue
		}
		start, base, most := i+1, 16, 2
		switch s[i] {
		case 'x':
		case 'u':
			most = 4
		case 'U':
			most = 8
		case '0':
			start, base, most = i, 8, 4
			if i+1 < len(s) && s[i+1] > '1' {
				most = 3
			}
		default:
			start, base, most = i, 8, 3
		}
		code, n := number(s[start:min(start+most, len(s))], base)
		switch {
		case n == 0:
			b.WriteString(s[i-1 : i+1])
			continue
		case s[i] == 'u' || s[i] == 'U':
			b.WriteRune(rune(code))
		default:
			b.WriteByte(byte(code))
		}
		i = start + n - 1
	}
	return b.String()
}

// number reads the longest number that s starts with, and says how many digits it has.
func number(s string, base int) (value uint64, digits int) {
	for digits = len(s); digits > 0; digits-- {
		if value, err := strconv.ParseUint(s[:digits], base, 32); err == nil {
			return value, digits
		}
	}
	return 0, 0
}

// Decode reverses "base64", "base32" or "hex", whatever the white space and padding.
func Decode(encoding, s string) (string, bool) {
	s = strings.TrimRight(strings.Join(strings.Fields(s), ""), "=")
	var decoded []byte
	var err error
	switch encoding {
	case "base64":
		decoded, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(s))
	case "base32":
		decoded, err = base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(s)
	case "hex":
		decoded, err = hex.DecodeString(s)
	default:
		return "", false
	}
	return string(decoded), err == nil
}

// Reverse returns s backwards, byte by byte.
func Reverse(s string) string {
	b := make([]byte, len(s))
	for i := range b {
		b[i] = s[len(s)-1-i]
	}
	return string(b)
}
