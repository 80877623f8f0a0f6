package pii

import (
	"slices"
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

const maxGroups = 7

// A run is groups of digits with one sign between each two.
type run struct {
	text   string
	groups [maxGroups]struct{ start, end int }
	count  int
}

func readRun(text string, i int) (r run) {
	for r.text = text; r.count < maxGroups; {
		end := ascii.Skip(text[:min(i+20, len(text))], i, ascii.IsDigit)
		r.groups[r.count].start, r.groups[r.count].end = i, end
		r.count++
		gap := slices.IndexFunc(gaps, func(gap string) bool {
			return strings.HasPrefix(text[end:], gap) && ascii.IsDigit(ascii.At(text, end+len(gap)))
		})
		if gap < 0 {
			break
		}
		i = end + len(gaps[gap])
	}
	return r
}

var gaps = []string{" ", "-", ".", ") ", " (", ")", "(", ")-"}

// laidOut reports whether the run starts with groups of these sizes, all parted by the same one of some signs, and can end there.
func (r *run) laidOut(signs string, sizes ...int) bool {
	if len(sizes) > r.count {
		return false
	}
	sign := ascii.At(r.text, r.groups[0].end)
	for i, size := range sizes {
		g := r.groups[i]
		if g.end-g.start != size || i > 0 && (r.text[r.groups[i-1].end:g.start] != string(sign) || strings.IndexByte(signs, sign) < 0) {
			return false
		}
	}
	return endsWord(r.text, r.end(len(sizes)))
}

func (r *run) end(groups int) int { return r.groups[groups-1].end }

func (r *run) digits(groups int) string {
	digits := make([]byte, 0, 32)
	for _, g := range r.groups[:groups] {
		digits = append(digits, r.text[g.start:g.end]...)
	}
	return string(digits)
}

// endsWord is false inside a UUID, a version, a decimal or a name.
func endsWord(text string, i int) bool {
	c, next := ascii.At(text, i), ascii.At(text, i+1)
	return !ascii.IsAlnum(c) && c != '_' && (c != '.' || !ascii.IsDigit(next)) && (c != '-' || !isPartOfID(text[i+1:ascii.Skip(text[:min(i+14, len(text))], i+1, ascii.IsAlnum)]))
}

func startsWord(text string, i int) bool {
	c := ascii.At(text, i-1)
	start := i - 1
	for c == '-' && i-start < 14 && ascii.IsAlnum(ascii.At(text, start-1)) {
		start--
	}
	return !ascii.IsAlnum(c) && c != '_' && (c != '.' || !ascii.IsDigit(ascii.At(text, i-2))) && (c != '-' || !isPartOfID(text[start:i-1]))
}

// isPartOfID reports whether a word beside a hyphen is a number or hex, where "SSN-" is only a label.
func isPartOfID(word string) bool {
	return strings.ContainsAny(word, "0123456789") || len(word) >= 4 && strings.Trim(word, "abcdefABCDEF") == ""
}

// number reads the card, SSN or phone number whose first digit is at i.
func number(name, text string, i int) (none Span) {
	const shortest = 7
	if i+shortest > len(text) || !startsWord(text, i) {
		return none
	}
	r := readRun(text, i)
	if r.end(r.count)-i < shortest {
		return none
	}
	if end := r.card(); end > 0 {
		return Span{i, end, Card}
	}
	if end := r.ssn(name); end > 0 {
		return Span{i, end, SSN}
	}
	return r.phone(name)
}

var cardLayouts = [][]int{{4, 4, 4, 4, 3}, {4, 4, 4, 4}, {4, 6, 5}, {4, 6, 4}, {4, 4, 4, 3}, {4, 4, 4, 2}, {4, 4, 4, 1}, {19}, {18}, {17}, {16}, {15}, {14}, {13}}

// issuers are the ranges of a card's first digits, with the lengths that each issues.
var issuers = []struct {
	from, to string
	lengths  []int
}{
	{"4", "4", []int{13, 16, 19}},                        // Visa
	{"51", "55", []int{16}}, {"2221", "2720", []int{16}}, // Mastercard
	{"34", "34", []int{15}}, {"37", "37", []int{15}}, // American Express
	{"6011", "6011", []int{16, 19}}, {"644", "659", []int{16, 19}}, // Discover
	{"300", "305", []int{14}}, {"36", "36", []int{14}}, {"38", "39", []int{14}}, // Diners Club
	{"3528", "3589", []int{16, 19}}, {"62", "62", []int{16, 17, 18, 19}}, // JCB, UnionPay
	{"2200", "2204", []int{16}}, {"5018", "5038", []int{16}}, {"67", "67", []int{16, 19}}, // Mir, Maestro
}

func (r *run) card() (end int) {
	for _, layout := range cardLayouts {
		if !r.laidOut(" -", layout...) {
			continue
		}
		digits := r.digits(len(layout))
		for _, issuer := range issuers {
			if prefix := digits[:len(issuer.from)]; prefix >= issuer.from && prefix <= issuer.to && slices.Contains(issuer.lengths, len(digits)) && luhn(digits) {
				return r.end(len(layout))
			}
		}
	}
	return 0
}

func luhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

func (r *run) ssn(name string) (end int) {
	groups := 3
	if !r.laidOut(" -.", 3, 2, 4) {
		if groups = 1; !r.laidOut("", 9) || !introduced(name, r.text, r.groups[0].start, "ssn", "social security", "socialsecurity", "social_security") {
			return 0
		}
	}
	d := r.digits(groups)
	if area := d[:3]; area == "000" || area == "666" || area >= "900" || d[3:5] == "00" || d[5:] == "0000" {
		return 0
	}
	return r.end(groups)
}

var phoneWords = []string{"phone", "telephone", "tel:", "tel.", "tel ", "mobile", "cell ", "fax", "whatsapp", "call me", "call us", "text me", "reach me"}

func (r *run) phone(name string) (none Span) {
	start := r.groups[0].start
	before := ascii.At(r.text, start-1)
	opened := before == '(' && ascii.At(r.text, r.end(1)) == ')'
	if opened || before == '+' {
		start--
	}
	trunk := 0 // the 1 of 1-415-555-0132
	if r.text[r.groups[0].start:r.end(1)] == "1" {
		trunk = 1
	}
	switch {
	case before == '+' && !ascii.IsAlnum(ascii.At(r.text, start-1)) && r.text[start+1] != '0':
		return r.longest(start, func(d string, groups int) bool {
			return d[0] == '1' && len(d) == 11 || d[0] != '1' && (len(d) >= 10 || len(d) >= 8 && groups > 2)
		})
	case r.isNorthAmerican(trunk, opened):
		return Span{start, r.end(trunk + 3), Phone}
	case !r.laidOut("-.", 4, 2, 2) && !r.laidOut("-.", 2, 2, 4) && introduced(name, r.text, start, phoneWords...):
		return r.longest(start, func(d string, _ int) bool { return len(d) >= 7 })
	}
	return none
}

// isNorthAmerican wants brackets, hyphens or dots, since three numbers with spaces between are more often a table.
func (r *run) isNorthAmerican(trunk int, opened bool) bool {
	if r.count < trunk+3 || !endsWord(r.text, r.end(trunk+3)) {
		return false
	}
	area, exchange, line := r.groups[trunk], r.groups[trunk+1], r.groups[trunk+2]
	first, second := r.text[area.end:exchange.start], r.text[exchange.end:line.start]
	return area.end-area.start == 3 && exchange.end-exchange.start == 3 && line.end-line.start == 4 && r.text[area.start] >= '2' &&
		(first[0] == ')' && (opened || trunk == 1) || first == second && first != " " || first == " " && second == "-")
}

// longest returns the most groups, of up to 15 digits, that fit.
func (r *run) longest(start int, fits func(digits string, groups int) bool) (none Span) {
	for groups := r.count; groups > 0; groups-- {
		if d := r.digits(groups); len(d) <= 15 && endsWord(r.text, r.end(groups)) && fits(d, groups) && (groups != 2 || r.text[r.end(1)] != '.') {
			return Span{start, r.end(groups), Phone}
		}
	}
	return none
}

// ibanLengths lists the countries whose IBANs have each length.
var ibanLengths = [...]string{
	15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG", 25: "LY PT ST",
	26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV", 29: "BR EG PS QA UA",
	30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}

// iban reads the IBAN whose country is at start.
func iban(text string, start int) (none Span) {
	if !ascii.IsLetter(ascii.At(text, start)) || !ascii.IsLetter(ascii.At(text, start+1)) || ascii.IsAlnum(ascii.At(text, start-1)) || !ascii.IsDigit(ascii.At(text, start+3)) {
		return none
	}
	country := strings.ToUpper(text[start : start+2])
	length := slices.IndexFunc(ibanLengths[:], func(countries string) bool { return strings.Contains(countries, country) })
	account, i := make([]byte, 0, len(ibanLengths)), start
	for ; len(account) < length; i++ {
		if ascii.At(text, i) == ' ' && len(account)%4 == 0 {
			i++
		}
		if !ascii.IsAlnum(ascii.At(text, i)) {
			return none
		}
		account = append(account, text[i])
	}
	if length < 0 || !endsWord(text, i) {
		return none
	}
	remainder := 0
	for _, c := range slices.Concat(account[4:], account[:4]) {
		if ascii.IsDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c|0x20-'a') + 10) % 97
		}
	}
	if remainder != 1 {
		return none
	}
	return Span{start, i, IBAN}
}
