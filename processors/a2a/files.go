package a2a

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// The kinds of content that cannot be read.
const (
	UnreadBinary = "binary-file"
	UnreadLink   = "linked-file"
)

// inline turns the field of a file in base64, after a prefix, into that of its text. The first Python
// SDK encodes a file twice over REST.
func (s *survey) inline(f *field, prefix string, maybeTwice bool) {
	text, encoding := decodeBase64(f.Value[len(prefix):])
	if encoding == nil {
		s.unread = append(s.unread, UnreadBinary)
		return
	}
	encode := func(text string) string { return encoding.EncodeToString([]byte(text)) }
	if maybeTwice {
		if inner, innerEncoding := decodeBase64(text); innerEncoding != nil && isText(inner) {
			text = inner
			encode = func(text string) string {
				return encoding.EncodeToString(innerEncoding.AppendEncode(nil, []byte(text)))
			}
		}
	}
	f.Name, f.Value, f.encode = "", text, func(text string) string { return Quote(prefix + encode(text)) }
	if !isText(text) {
		f.Value, f.fixed, s.unread = printable(text), true, append(s.unread, UnreadBinary)
	}
}

// decodeBase64 takes either alphabet, padded or not, as ProtoJSON does. The encoding is nil if it is neither.
func decodeBase64(encoded string) (string, *base64.Encoding) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
		if text, err := encoding.DecodeString(encoded); err == nil {
			return string(text), encoding
		}
	}
	return "", nil
}

func isText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// printable returns the stretches of a binary file that are too long to be text by chance.
func printable(content string) string {
	const shortest = 16
	var out strings.Builder
	for stretch := range strings.FieldsFuncSeq(content, func(r rune) bool { return r < ' ' || r > '~' }) {
		if len(stretch) >= shortest {
			out.WriteString(stretch + "\n")
		}
	}
	return out.String()
}

// link reads a file's URL as it stands, and without its escapes.
func (s *survey) link(f *field) {
	if header, _, ok := strings.Cut(f.Value, ";base64,"); ok && strings.HasPrefix(header, "data:") && len(header) < 100 && !strings.ContainsAny(header, " @") {
		s.inline(f, header+";base64,", false)
		return
	}
	f.content, s.unread = true, append(s.unread, UnreadLink)
	if !strings.Contains(f.Value, "%") {
		return
	}
	plain, text := &field{base: f}, []byte(nil)
	for i := 0; i < len(f.Value); i++ {
		c := f.Value[i]
		plain.places = append(plain.places, i)
		if c == '%' && i+2 < len(f.Value) {
			if decoded, err := hex.DecodeString(f.Value[i+1 : i+3]); err == nil {
				c, i = decoded[0], i+2
			}
		}
		text = append(text, c)
	}
	plain.Value, plain.places = string(text), append(plain.places, len(f.Value))
	s.fields = append(s.fields, plain)
}
