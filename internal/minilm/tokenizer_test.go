package minilm

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTokensMatchSentenceTransformers(t *testing.T) {
	v := loaded(t).vocabulary
	for _, r := range references(t) {
		if got := v.tokenize(r.Text); !slices.Equal(got, r.Tokens) {
			t.Errorf("%.60q:\n got %v\nwant %v", r.Text, got, r.Tokens)
		}
	}
}

func TestOnlyTheStartOfAHugeTextIsRead(t *testing.T) {
	v := loaded(t).vocabulary
	if got, want := v.tokenize(strings.Repeat(" ", maxTextBytes-4)+"seen unseen"), v.tokenize("seen"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzTokenize(f *testing.F) {
	v := loaded(f).vocabulary
	for _, r := range references(f) {
		f.Add(r.Text)
	}
	f.Add("a\xffb \xe6\xbc c\xed\xa0\x80")
	f.Fuzz(func(t *testing.T, text string) {
		tokens := v.tokenize(text)
		if len(tokens) < 2 || len(tokens) > maxTokens || tokens[0] != v["[CLS]"] || tokens[len(tokens)-1] != v["[SEP]"] {
			t.Fatalf("badly framed: %v", tokens)
		}
		// Python would have decoded it with replacement characters.
		if len(text) < maxTextBytes/3 {
			if want := v.tokenize(strings.ToValidUTF8(text, string(utf8.RuneError))); !slices.Equal(tokens, want) {
				t.Fatalf("got %v, want %v", tokens, want)
			}
		}
	})
}
