package shell

import (
	"strconv"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

func (in *interp) permit(c invocation) {
	// A mode such as -x looks like an option, so getopt is no help here.
	var tags effect.Tags
	haveMode := false
	var files []string
	for _, arg := range c.args {
		switch text := arg.Text; {
		case strings.HasPrefix(text, "--ref"):
			haveMode = true
		case strings.HasPrefix(text, "--"):
			tags |= effect.Recursive.When(strings.HasPrefix(text, "--rec"))
		case strings.HasPrefix(text, "-") && strings.Trim(text, "-RfvchHLPmbk") == "":
			tags |= effect.Recursive.When(strings.Contains(text, "R"))
		case !haveMode:
			if haveMode = true; c.name == "chmod" {
				tags |= modeTags(text)
			}
		default:
			files = append(files, text)
		}
	}
	for _, file := range files {
		in.touch(effect.Permit, file, tags, nil)
	}
}

func modeTags(mode string) effect.Tags {
	if bits, err := strconv.ParseUint(mode, 8, 16); err == nil {
		return effect.Public.When(bits&0o1002 == 0o002) | effect.Setuid.When(bits&0o4000 != 0) | effect.Lockout.When(bits&0o400 == 0)
	}
	var tags effect.Tags
	for clause := range strings.SplitSeq(mode, ",") {
		at := strings.IndexAny(clause, "+-=")
		if at < 0 {
			continue
		}
		who, grants, what := clause[:at], clause[at] != '-', clause[at+1:]
		owner := who == "" || strings.ContainsAny(who, "ua")
		tags |= effect.Public.When(grants && strings.ContainsAny(who, "oa") && strings.Contains(what, "w"))
		tags |= effect.Setuid.When(grants && owner && strings.Contains(what, "s"))
		tags |= effect.Lockout.When(owner && (!grants && strings.Contains(what, "r") || clause[at:] == "="))
	}
	return tags
}
