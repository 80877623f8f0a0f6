package a2a

import (
	"fmt"
	"testing"
)

func TestPartLists(t *testing.T) {
	const e = `{"block_hash":"h","signature":"s"}`
	for text, want := range map[string]string{
		`{"params":{"message":{"messageId":"m","parts":[{"kind":"data","data":` + e + `}]}}}`: "m 1 true;",
		`{"message":{"content":[{"data":{"data":` + e + `}},{"text":` + Quote(" "+e) + `}]}}`: " 2 true;",
		`{"message":{"parts":[{"data":` + e + `,"Text":"unsigned"}]}}`:                        " 1 false;",
		`{"message":{"parts":[{"data":` + e + `}],"content":["unsigned"]}}`:                   " 1 true; 0 false;",
		`{"message":{"parts":[{"text":` + Quote(`{"block_hash":1,"block_hash":2}`) + `}]}}`:   " 1 true;",
		`{"message":{"parts":[{"text":` + Quote(`{"about":`+e+`}`) + `}]}}`:                   " 0 false;",
		`{"message":{"parts":[]}}`: " 0 false;",
		`{"result":{"history":[{"parts":[]}],"artifacts":[{"artifactId":"a","parts":[{"text":"x"}]}]}}`: "a 0 false;",
	} {
		d, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, list := range PartLists(d) {
			got += fmt.Sprintf("%s %d %t;", list.ID, len(list.Envelopes), list.Signed)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
