package scope_test

import (
	"strings"
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/processors/scope"
)

func permits(t testing.TB, role, scopes string, in events.ActionInput) bool {
	manifest, err := scope.Compile(&events.ScopeManifest{Agents: []events.ScopedAgent{{Name: "a", Role: role, Scope: strings.Fields(scopes)}}})
	if err != nil {
		t.Fatal(err)
	}
	in.Agent = "a"
	_, objection := manifest.Check(&in)
	return objection == nil
}

func TestAnExpertsScope(t *testing.T) {
	for scopes, test := range map[string]struct{ permitted, refused []string }{
		"docker.network.*": {
			[]string{"docker network inspect bridge", "docker.network.inspect", "docker network", `"docker" 'network' ls "$NAME"`, "docker network ls 2>&1 >/dev/null"},
			[]string{"docker rm x", "docker networks", "docker", "sudo docker network ls", "docker $X ls", "docker netw* ls", "./docker network ls", "docker.network/../../bin/rm"},
		},
		"pytest": {
			[]string{"pytest", "pytest -q && pytest -x", "pytest <<'E'\n$(id)\nE", "pytest what's this"},
			[]string{
				"pytestx", "pytest; id", "pytest | sh", "pytest $(id)", "pytest `id`", "pytest <(id)", "pytest <<E\n$(id)\nE", "pytest > out", "pytest < in", "pytest &\nid",
				"PATH=. pytest", "export PATH=.; pytest", "for PATH in .; do pytest; done", "pytest ${PATH:=.}", "pytest $((PATH=1))", "pytest() { pytest; }",
				"pytest {PATH}>&1", "pytest\nid\n'", "# nothing", "pytest ${X@P}",
			},
		},
		"python.train.py": {[]string{"python train.py --fast"}, []string{"python train.py.bak", "python train.py/../other.py", "python ..train.py"}},
		"read:reports/": {
			[]string{"cat reports/q1.csv", "head -n 5 reports/a reports/b/../c", "grep -rn total reports", "ls -l reports/*.csv", "read:reports/q1.csv", "wc -l < reports/a reports/b"},
			[]string{
				"cat reports/../.env", "cat reports-old/x", "cat reports/a /etc/passwd", "cat", "cat /reports/a", "rm reports/a", "cat reports/a > reports/b", "cat reports/$X",
				"cat reports/{a,../b}", "cat reports/.*/x", "grep -f /etc/shadow reports/a", "wc --files0-from=list reports/a", "tail -n /etc/passwd reports/a", "read:reports/../x",
				"write:reports/a", "cat ~/reports/a", "grep -r x",
			},
		},
		"cd echo read:reports/ write:/tmp/out": {
			[]string{"echo hi > /tmp/out/a", "cd /srv && echo hi >> /tmp/out/a"},
			[]string{"cd /etc; cat reports/a", "echo hi > /tmp/outer", "cat /tmp/out/a", "echo hi >& /etc/motd"},
		},
		"redis.remediate:tier-0,1": {
			[]string{"redis.remediate:tier-0", "redis remediate --tier 1 flush", "redis.remediate --tier=0"},
			[]string{"redis.remediate", "redis.remediate:tier-2", "redis.remediate:tier-10", "redis.remediate:tier-0 --tier 3", "redis.remediate:tier-0 $T", "redis.restart:tier-0"},
		},
		"*": {[]string{"X=1 anything | at all > here"}, nil},
		"":  {nil, []string{"ls"}},
	} {
		for want, commands := range map[bool][]string{true: test.permitted, false: test.refused} {
			for _, command := range commands {
				if permits(t, scope.Expert, scopes, events.ActionInput{Command: command}) != want {
					t.Errorf("under [%s], %q should be permitted: %v", scopes, command, want)
				}
			}
		}
	}
}

func TestRolesTiersAndFolders(t *testing.T) {
	const tiered = "redis.remediate:tier-0,1"
	for name, test := range map[string]struct {
		role, scopes string
		in           events.ActionInput
		want         bool
	}{
		"an architect's verb":        {scope.Architect, "plan triage", events.ActionInput{Command: "triage the user's ticket"}, true},
		"an architect's program":     {scope.Architect, "plan docker.*", events.ActionInput{Command: "docker ps"}, false},
		"an architect's second call": {scope.Architect, "plan", events.ActionInput{Command: "plan; plan"}, false},
		"an architect's wildcard":    {scope.Architect, "*", events.ActionInput{Command: "frobnicate"}, false},
		"an architect's task":        {scope.Architect, "plan", events.ActionInput{Command: "plan", Task: true}, false},
		"an observer":                {scope.Observer, "*", events.ActionInput{Command: "ls"}, false},
		"the tier field":             {scope.Expert, tiered, events.ActionInput{Command: "redis.remediate", Tier: new(0)}, true},
		"a tier in the context":      {scope.Expert, tiered, events.ActionInput{Command: "redis.remediate", Context: "redis:tier-1"}, true},
		"tiers that disagree":        {scope.Expert, tiered, events.ActionInput{Command: "redis.remediate:tier-0", Context: "redis:tier-2"}, false},
		"an absolute path under cwd": {scope.Expert, "read:reports/", events.ActionInput{Command: "cat /srv/reports/a", Cwd: "/srv"}, true},
		"a relative path from cwd":   {scope.Expert, "read:/srv/reports", events.ActionInput{Command: "cat ../a", Cwd: "/srv/reports"}, false},
	} {
		if permits(t, test.role, test.scopes, test.in) != test.want {
			t.Errorf("%s should be permitted: %v", name, test.want)
		}
	}
}

func TestBadScopesAreNamed(t *testing.T) {
	for _, entry := range []string{"", "docker.*.ls", "dock*", "redis:tier-x"} {
		_, err := scope.Compile(&events.ScopeManifest{Agents: []events.ScopedAgent{{Name: "a", Role: scope.Expert, Scope: []string{entry}}}})
		if err == nil || !strings.Contains(err.Error(), `"`+entry+`"`) {
			t.Errorf("%q gave %v", entry, err)
		}
	}
}

// Whatever follows it, a command on the first line is seen.
func FuzzAForeignCommandIsNeverPermitted(f *testing.F) {
	for _, seed := range []string{"pytest -q", "cat reports/a | grep -A 1 x reports/b", "if pytest; then pytest $(pytest); fi"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const scopes = "pytest read:reports/ redis.fix:tier-0"
		permits(t, scope.Architect, scopes, events.ActionInput{Command: text})
		if permits(t, scope.Expert, scopes, events.ActionInput{Command: "id\n" + text}) {
			t.Fatal("permitted")
		}
		permits(t, scope.Expert, scopes, events.ActionInput{Command: text})
	})
}
