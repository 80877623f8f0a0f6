package firewall

import "testing"

func mustNew(tb testing.TB) *Firewall {
	tb.Helper()
	f, err := New()
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func TestBuiltInPacksPassTheirOwnExamples(t *testing.T) {
	f := mustNew(t)
	for _, pack := range f.packs {
		if err := f.check(pack); err != nil {
			t.Errorf("pack %s:\n%v", pack.Name, err)
		}
	}
}
