package events

import (
	"errors"
	"strings"
	"unicode"
)

// TopicStem starts the name of each of Sluice's topics, and after an underscore, of each of its consumer groups.
const TopicStem = "sluice."

const maxPrefixBytes = 100 // Kafka allows 249 in a topic's name

// A Prefix goes before the names of an installation's topics and consumer groups, so that several can share a cluster.
// Only the brokers see it. Records hold names without it, so a log can move to another.
type Prefix string

// UnmarshalText adds a dot to a prefix that does not end in a separator.
func (p *Prefix) UnmarshalText(text []byte) error {
	prefix := string(text)
	alphanumeric := func(r rune) bool { return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	if strings.TrimRightFunc(prefix, alphanumeric) != prefix {
		prefix += "."
	}
	switch {
	case len(prefix) > maxPrefixBytes || strings.Trim(strings.Join(strings.FieldsFunc(prefix, alphanumeric), ""), "._-") != "":
		return errors.New("a topic prefix has up to 100 letters, digits, dots, dashes and underscores")
	case strings.HasPrefix(prefix, "_"):
		return errors.New("a topic prefix can't start with an underscore, as the brokers' own topics do")
	case strings.Contains(prefix, TopicStem):
		return errors.New(`a topic prefix can't have "sluice." in it, since another installation's ACLs could then cover its topics`)
	}
	*p = Prefix(prefix)
	return nil
}

func isOwn(name string) bool { return strings.HasPrefix(strings.TrimPrefix(name, "_"), TopicStem) }

// Add returns the brokers' name for a topic or group. One that is not Sluice's keeps its name.
func (p Prefix) Add(name string) string {
	if p == "" || !isOwn(name) {
		return name
	}
	return string(p) + name
}

// Strip is the inverse of Add.
func (p Prefix) Strip(name string) string {
	if rest, ok := strings.CutPrefix(name, string(p)); ok && isOwn(rest) {
		return rest
	}
	return name
}
