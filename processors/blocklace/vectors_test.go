package blocklace

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

type vectorKeys map[string]struct{ Public string }

func (keys vectorKeys) lace(t *testing.T) *Lace {
	lace := New()
	for author, key := range keys {
		public, err := ParseKey(key.Public)
		testenv.Must(t, err)
		lace.Register(author, public)
	}
	return lace
}

func readVectors[C any](t *testing.T, name string) (keys vectorKeys, cases []C) {
	text, err := os.ReadFile(testenv.Shared(t, "vectors/blocklace/"+name))
	testenv.Must(t, err)
	var file struct {
		Keys  vectorKeys
		Cases []C
	}
	testenv.Must(t, json.Unmarshal(text, &file))
	if len(file.Cases) == 0 {
		t.Fatal("no cases")
	}
	return file.Keys, file.Cases
}

func codeOf(err error) string {
	if err == nil {
		return "ok"
	}
	return events.AsRejection(err, "no code").Code
}

func TestBlockVectors(t *testing.T) {
	refused := []string{"lone-high-surrogate", "duplicate-keys", "nonfinite-literals", "float-overflow-underflow", "parent-not-a-hash"}
	_, cases := readVectors[struct {
		ID, Author, Seed, Canonical, Signature string
		Parents                                []string
		Quirk                                  bool
		PublicKey                              string `json:"public_key"`
		Content                                string `json:"content_json"`
		Hash                                   string `json:"block_hash"`
		Envelope                               string `json:"envelope_json"`
	}](t, "blocks.json")
	for _, c := range cases {
		_, err := vectorKeys{c.Author: {c.PublicKey}}.lace(t).Receive([]byte(c.Envelope))
		if c.Quirk && slices.Contains(refused, c.ID) {
			if codeOf(err) != events.CodeMalformed {
				t.Errorf("%s: got %v, want it refused as malformed", c.ID, err)
			}
			continue
		}
		testenv.Must(t, err)
		seed, _ := hex.DecodeString(c.Seed)
		parents, _ := ParseHashes(c.Parents)
		e, err := Sign(ed25519.NewKeyFromSeed(seed), c.Author, []byte(c.Content), parents...)
		testenv.Must(t, err)
		if diff := cmp.Diff([]string{c.Canonical, c.Hash, c.Signature}, []string{string(e.hashed()), e.BlockHash, e.Signature}); diff != "" {
			t.Errorf("%s: %s", c.ID, diff)
		}
	}
}

func TestEnvelopeVectors(t *testing.T) {
	keys, cases := readVectors[struct {
		ID, Expect string
		Envelope   string `json:"envelope_json"`
	}](t, "envelopes.json")
	for _, c := range cases {
		if _, err := keys.lace(t).Receive([]byte(c.Envelope)); codeOf(err) != c.Expect {
			t.Errorf("%s: got %s (%v), want %s", c.ID, codeOf(err), err, c.Expect)
		}
	}
}

func TestLaceVectors(t *testing.T) {
	_, cases := readVectors[struct {
		ID       string
		Keys     vectorKeys
		Blocks   map[string]json.RawMessage
		Steps    []struct{ Deliver string }
		Tips     []string
		Pairs    [][]string `json:"pairs_when_complete"`
		Complete bool       `json:"verify_chain_valid"`
		Trail    []string   `json:"audit_trail_of_last"`
	}](t, "laces.json")
	for _, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			lace, labels := c.Keys.lace(t), map[string]string{}
			var last Hash
			for _, step := range c.Steps {
				receipt, err := lace.Receive(c.Blocks[step.Deliver])
				testenv.Must(t, err)
				labels[receipt.BlockHash], last = step.Deliver, receipt.Hash
			}
			var pairs, want []string
			g := lace.graph
			g.conflicts(1, place(g.Len()), func(a, b place) {
				x, y := labels[g.nodes[a].hash.String()], labels[g.nodes[b].hash.String()]
				pairs = append(pairs, min(x, y)+" "+max(x, y))
			})
			for _, pair := range c.Pairs {
				want = append(want, strings.Join(pair, " "))
			}
			anyOrder := cmpopts.SortSlices(strings.Compare)
			if diff := cmp.Diff(want, pairs, anyOrder); diff != "" {
				t.Errorf("pairs: %s", diff)
			}
			for _, fork := range g.AllForks() {
				if x, y := labels[fork.Hashes()[0]], labels[fork.Hashes()[1]]; !slices.Contains(want, min(x, y)+" "+max(x, y)) {
					t.Errorf("%s and %s are no fork", x, y)
				}
			}
			if complete := len(lace.Waiting()) == 0; complete != c.Complete {
				t.Fatalf("complete is %t", complete)
			} else if !complete {
				return
			}
			named := func(envelopes []*Envelope) (names []string) {
				for _, e := range envelopes {
					names = append(names, labels[e.BlockHash])
				}
				return names
			}
			if diff := cmp.Diff(c.Tips, named(lace.Tips()), anyOrder) + cmp.Diff(c.Trail, named(lace.Trail(last))); diff != "" {
				t.Errorf("tips and trail: %s", diff)
			}
		})
	}
}
