package scope

import (
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/events"
)

const tierMark = ":tier-"

// leads reports whether one of the agent's verbs leads a call, at every tier that the action states.
func (a *agent) leads(c call, in *events.ActionInput) bool {
	return slices.ContainsFunc(a.verbs, func(v verb) bool {
		if !v.matches(c.words) {
			return false
		}
		if v.tiers == nil {
			return true
		}
		stated := tiersOf(c, in)
		return len(stated) > 0 && !slices.ContainsFunc(stated, func(tier int) bool { return !slices.Contains(v.tiers, tier) })
	})
}

// matches takes a dot for a space. Only an action's name may run on past the verb, as in
// docker.network.inspect: any other word could then name another file.
func (v verb) matches(words []word) bool {
	rest := v.words
	for i, w := range words {
		if len(rest) == 0 {
			break
		}
		name, _, _ := strings.Cut(w.text, tierMark)
		parts := strings.FieldsFunc(name, func(r rune) bool { return r == '.' })
		if i == 0 && !strings.Contains(w.text, "/") {
			parts = parts[:min(len(parts), len(rest))]
		}
		if !w.literal || strings.Contains(w.text, "..") || len(parts) == 0 || len(parts) > len(rest) || !slices.Equal(parts, rest[:len(parts)]) ||
			strings.Contains(w.text[len(name):], "/") {
			return false
		}
		rest = rest[len(parts):]
	}
	return len(rest) == 0
}

// tiersOf returns each tier that an action states: in its tier field, as tier-N in the call or
// a context's parts, or after --tier. One that is not a plain number is -1, and so is a word that could hide one.
func tiersOf(c call, in *events.ActionInput) (tiers []int) {
	if in.Tier != nil {
		tiers = append(tiers, *in.Tier)
	}
	note := func(digits string) {
		n, err := strconv.Atoi(digits)
		if err != nil {
			n = -1
		}
		tiers = append(tiers, n)
	}
	texts := []string{in.Context}
	for i, w := range c.words {
		value, flagged := strings.CutPrefix(w.text, "--tier=")
		switch {
		case !w.literal:
			note("")
		case flagged:
			note(value)
		case i > 0 && c.words[i-1].text == "--tier":
			note(w.text)
		default:
			texts = append(texts, w.text)
		}
	}
	for _, text := range texts {
		for part := range strings.SplitSeq(text, ":") {
			if digits, ok := strings.CutPrefix(part, "tier-"); ok {
				note(digits)
			}
		}
	}
	return tiers
}

// programs are names that an architect's scope can't turn into verbs.
const programs = " ansible apt awk aws az bash cargo cat cd chmod chown cp curl dd docker echo env eval exec find gcloud gh git go grep" +
	" helm ip iptables java kill kubectl less ln ls make mkdir mkfs mongo mongosh mount mv mysql nc node npm npx perl pip podman psql" +
	" pytest python python3 reboot redis-cli rm rsync ruby scp sed service sh shutdown source ssh su sudo systemctl tar tee terraform" +
	" touch wget xargs yarn zsh "

func isProgram(name string) bool {
	return strings.Contains(name, "/") || strings.Contains(programs, " "+name+" ")
}

// A reader is a program that only reads its operands.
type reader struct {
	// plain and counted are its harmless short options; a counted one takes a number.
	plain, counted string
	pattern        bool // its first operand is not a file
}

var readers = map[string]reader{
	"cat":  {plain: "AbEnsTv"},
	"head": {plain: "qv", counted: "cn"},
	"tail": {plain: "fqv", counted: "cn"},
	"ls":   {plain: "1aAdFhlrRSt"},
	"wc":   {plain: "clLmw"},
	"stat": {},
	"grep": {plain: "cEFhHiIlLnoqrsvwx", counted: "ABCm", pattern: true},
}

// accessesOf returns the files of a call that does nothing but read or write them, or nil for any other.
// Such a call is an action like read:reports/q1.csv, or one of the readers.
func accessesOf(c call) (accesses []access) {
	name, operands := c.words[0], c.words[1:]
	verb, target, joined := strings.Cut(name.text, ":")
	if joined {
		first := name
		first.text = target
		operands = append([]word{first}, operands...)
	}
	program, known := readers[name.text]
	if !name.literal && !joined || !known && verb != "read" && verb != "write" {
		return nil
	}
	for i := 0; i < len(operands); i++ {
		operand := operands[i]
		options, isOption := strings.CutPrefix(operand.text, "-")
		switch {
		case operand.dynamic:
			return nil
		case !isOption && program.pattern:
			if program.pattern = false; !operand.literal {
				return nil
			}
		case !isOption:
			accesses = append(accesses, access{path: operand, write: verb == "write"})
		case options == "" || strings.Trim(options, program.plain+program.counted+digits) != "":
			return nil
		case strings.Contains(program.counted, options[len(options)-1:]):
			if i++; i == len(operands) || strings.Trim(operands[i].text, "+-"+digits) != "" || !operands[i].literal {
				return nil
			}
		}
	}
	return accesses
}

const digits = "0123456789"
