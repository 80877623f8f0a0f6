package firewall

import (
	"os"
	"strings"
	"testing"

	"example.com/sluice/events"
)

// documentedPack returns the example in the manual, so that it stays true.
func documentedPack(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/firewall.md")
	if err != nil {
		t.Fatal(err)
	}
	_, pack, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), "```yaml\n")
	pack, _, _ = strings.Cut(pack, "```")
	return pack
}

func TestAUsersPackOnlyAdds(t *testing.T) {
	pack, err := LoadPack("acme.yaml", []byte("\uFEFF"+strings.ReplaceAll(documentedPack(t), "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	f, err := New(pack)
	if err != nil {
		t.Fatal(err)
	}
	const command = `sudo sh -c 'shipit --env=production rollout api'`
	if _, rule := verdictOf(f.play([]string{command})); rule != "acme-production-rollout" {
		t.Errorf("got rule %q", rule)
	}
	if verdict, _ := verdictOf(f.play([]string{"rm -rf /"})); verdict != events.Block {
		t.Errorf("a built-in rule gave %s", verdict)
	}
	if verdict, _ := verdictOf(mustNew(t).play([]string{command})); verdict != events.Allow {
		t.Errorf("the pack leaked into the built-in firewall: %s", verdict)
	}
	if got, want := len(f.Rules()), len(mustNew(t).Rules())+3; got != want {
		t.Errorf("%d rules, want %d", got, want)
	}
	if _, err := New(pack, pack); err == nil {
		t.Error("the same ids twice were accepted")
	}
}

func TestBadPacksAreExplained(t *testing.T) {
	good := documentedPack(t)
	for _, c := range []struct{ old, new, want string }{
		{"verdict: review", "verdcit: review", `line 7: unknown field "verdcit"`},
		{"verdict: review", "verdict: allow", "must be review or block"},
		{"id: acme-production-rollout", "id: git-clean", "rule git-clean is already defined in pack git"},
		{"id: acme-production-rollout", "id: Two Words", "needs a name"},
		{"- shipit rollout", "- shipit rollback", "must match"},
		{"must_not: [shipit rollout api --env staging", "must_not: [shipit rollout api --env prod", "must not match"},
		{"`shipit rollout api --env staging`", "`git reset --hard`", `which rule "git-discard-changes" stops`},
		{"- shipit rollout", "- /usr/bin/shipit rollout", "must start with a program's name"},
		{"kind: delete", "kind: destroy", `unknown kind of effect "destroy"`},
		{"none: temp", "none: tmep", `unknown tag "tmep"`},
		{"target: '", "target: '(", "missing closing )"},
		{"after: customer-export", "after: nothing", `no signal is named "nothing"`},
		{"within: 30m", "within: 2h", "within must be"},
		{"rules:\n", "rules:\n  -\n", "needs run or effects"},
		{good, "", "has no rules"},
		{good, good + "---\n" + good, "more than one YAML document"},
	} {
		_, err := LoadPack("acme.yaml", []byte(strings.Replace(good, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func FuzzLoadPack(f *testing.F) {
	for _, name := range []string{"packs/core.yaml", "packs/publishing.yaml"} {
		text, _ := packFiles.ReadFile(name)
		f.Add(strings.ReplaceAll(string(text), "id: ", "id: my-"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if pack, err := LoadPack("fuzz", []byte(text)); (pack == nil) == (err == nil) {
			t.Errorf("got %v and %v", pack, err)
		}
	})
}
