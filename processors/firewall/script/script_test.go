package script

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/sluice/processors/firewall/effect"
)

var cases = []struct {
	language Language
	code     string
	want     []Action
}{
	{Python, `import os; d = "/a"; os.remove(os.path.join(d, "b"))`, []Action{{Remove, []string{"/a/b"}}}},
	{Python, `n = "x"; os.system(f"rm {n} {other}")`, []Action{{Shell, []string{"rm x " + effect.Hole}}}},
	{Python, `subprocess.run(["ls"] + ["-l"], check=True)`, []Action{{Exec, []string{"ls", "-l"}}}},
	{Python, `(Path.home() / "a").write_text("hi")`, []Action{{Write, []string{"~/a", "hi"}}}},
	{Python, `[os.remove(f) for f in glob.glob("*.o")]`, []Action{{Remove, []string{"*.o"}}}},
	{Python, "items.remove(3) # os.remove('a')\ns = '''os.remove('b')'''", nil},
	{JavaScript, "const fs = require('node:fs'); fs['rmSync'](`${'/a'}/b`, {recursive: true})", []Action{{RemoveTree, []string{"/a/b"}}}},
	{JavaScript, `/a/.exec("ls"); map.delete("k")`, nil},
	{Perl, `my $d = "/a"; unlink "$d/b"; qx{ls}`, []Action{{Remove, []string{"/a/b"}}, {Shell, []string{"ls"}}}},
	{Perl, `open(F, ">>", "a")`, []Action{{Append, []string{"a", effect.Hole}}}},
	{Ruby, `d = "/a"; FileUtils.rm_rf "#{d}/b"`, []Action{{RemoveTree, []string{"/a/b"}}}},
	{PHP, `unlink("/a" . "/b");`, []Action{{Remove, []string{"/a/b"}}}},
	{Awk, `{ system("rm " $1) }`, []Action{{Shell, []string{"rm " + effect.Hole}}}},
}

func TestActions(t *testing.T) {
	for _, c := range cases {
		got, _ := Actions(c.language, c.code)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", c.code, diff)
		}
	}
}

func FuzzActions(f *testing.F) {
	for _, c := range cases {
		f.Add(uint8(c.language), c.code)
	}
	f.Fuzz(func(t *testing.T, language uint8, code string) {
		actions, _ := Actions(Language(language)%(Awk+1), code)
		for _, action := range actions {
			if len(action.Args) == 0 || (action.Verb == Write || action.Verb == Append) && len(action.Args) != 2 {
				t.Errorf("%+v lacks an argument", action)
			}
		}
	})
}
