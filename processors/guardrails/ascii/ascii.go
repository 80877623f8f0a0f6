// Package ascii has the byte-wise steps that the guardrails' scanners share.
package ascii

// IsDigit reports whether c is from 0 to 9.
func IsDigit(c byte) bool { return c-'0' < 10 }

// IsLetter reports whether c is from a to z, in either case.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// IsAlnum reports whether c is a letter or a digit.
func IsAlnum(c byte) bool { return IsLetter(c) || IsDigit(c) }

// At returns text[i], or a newline outside the text.
func At(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return '\n'
}

// Skip returns the first position from i on whose byte is not in the class.
func Skip(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}
