package blocklace

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

// A Model is a whole lace, parents first, with every ancestor worked out by brute force.
type Model struct {
	Authors []string
	Parents [][]int
	past    []map[int]bool
}

// DrawModel draws a lace whose authors are mostly honest.
func DrawModel(t *rapid.T, most int) *Model {
	m, last := &Model{}, map[string]int{}
	for i := range rapid.IntRange(1, most).Draw(t, "blocks") {
		author, past := rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "author"), map[int]bool{}
		var parents []int
		if i > 0 {
			parents = rapid.SliceOfN(rapid.IntRange(max(0, i-6), i-1), 0, 3).Draw(t, "parents")
		}
		if previous, ok := last[author]; ok && rapid.IntRange(0, 3).Draw(t, "honesty") > 0 {
			parents = append(parents, previous)
		}
		for _, parent := range parents {
			past[parent] = true
			maps.Copy(past, m.past[parent])
		}
		m.Authors, m.Parents, m.past, last[author] = append(m.Authors, author), append(m.Parents, parents), append(m.past, past), i
	}
	return m
}

func (m *Model) conflict(a, b int) bool {
	return a != b && m.Authors[a] == m.Authors[b] && !m.past[a][b] && !m.past[b][a]
}

// Equivocators is the oracle. It tests every pair.
func (m *Model) Equivocators() []string {
	var authors []string
	for a := range m.Authors {
		for b := range a {
			if m.conflict(a, b) {
				authors = append(authors, m.Authors[a])
			}
		}
	}
	slices.Sort(authors)
	return slices.Compact(authors)
}

// Deliveries draws an order of all blocks, in which some come twice.
func (m *Model) Deliveries(t *rapid.T) []int {
	order := rapid.SliceOfN(rapid.IntRange(0, len(m.Authors)-1), 0, 3).Draw(t, "repeats")
	for i := range m.Authors {
		order = append(order, i)
	}
	return rapid.Permutation(order).Draw(t, "order")
}

func hashOf(i int) Hash { return sha256.Sum256(fmt.Append(nil, i)) }

func (m *Model) block(i int) Block {
	b := Block{Hash: hashOf(i), Author: m.Authors[i], Parents: []Hash{}, Ref: int64(i)}
	for _, parent := range m.Parents[i] {
		b.Parents = append(b.Parents, hashOf(parent))
	}
	return b
}

func accused(forks []Fork) (authors []string) {
	for _, fork := range forks {
		authors = append(authors, fork.Author())
	}
	slices.Sort(authors)
	return authors
}

func TestEquivocatorsEqualTheOracle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, g := DrawModel(t, 40), NewGraph(Limits{})
		for _, i := range m.Deliveries(t) {
			if rapid.IntRange(0, 7).Draw(t, "restart") == 0 {
				g = g.save().restore(Limits{})
			}
			tried, _ := g.Try(m.block(i), func(Fork) {})
			if added, _ := g.Add(m.block(i)); !reflect.DeepEqual(tried, added) {
				t.Fatalf("Try gave %v, and Add %v", tried, added)
			}
			for _, fork := range g.AllForks() {
				if !m.conflict(int(fork[0].Ref), int(fork[1].Ref)) {
					t.Fatalf("%v is a false accusation", fork)
				}
			}
		}
		if got := accused(g.Forks()); !slices.Equal(got, m.Equivocators()) || g.Len() != len(m.Authors) || !reflect.DeepEqual(g.room.weights, map[string]int{}) {
			t.Fatalf("accused %v, want %v; %d joined", got, m.Equivocators(), g.Len())
		}
		tips := 0
		for a := range m.Authors {
			for b := range m.Authors {
				if g.IsAncestor(hashOf(a), hashOf(b)) != m.past[b][a] {
					t.Fatalf("wrong about whether %d is an ancestor of %d", a, b)
				}
			}
			if !slices.ContainsFunc(m.past, func(past map[int]bool) bool { return past[a] }) {
				tips++
			}
		}
		if len(g.Tips()) != tips {
			t.Fatalf("%d tips, want %d", len(g.Tips()), tips)
		}
		for _, fork := range g.Forks() {
			stranger := NewGraph(Limits{})
			for _, b := range rapid.Permutation(g.Proof(fork)).Draw(t, "proof") {
				_, _ = stranger.Add(b)
			}
			if !slices.Contains(accused(stranger.AllForks()), fork.Author()) {
				t.Fatalf("the proof against %s does not convince", fork.Author())
			}
		}
	})
}

func chainBlock(author string, i int) Block {
	return Block{Hash: hashOf(i), Author: author, Parents: []Hash{hashOf(i - 1)}, Time: int64(i)}
}

func TestALongChainInReverse(t *testing.T) {
	const length = 20_000
	g := NewGraph(DefaultLimits)
	for i := length - 1; i > 0; i-- {
		_, err := g.Add(chainBlock("a", i))
		testenv.Must(t, err)
	}
	if outcome, _ := g.Add(Block{Hash: hashOf(0), Author: "a"}); outcome.Released != length-1 || len(g.Forks()) > 0 || len(g.Trail(hashOf(length-1))) != length {
		t.Fatalf("got %+v", outcome)
	}
	rival := chainBlock("a", 10)
	rival.Hash = Hash{1}
	if outcome, _ := g.Add(rival); len(g.Proof(outcome.Forks[0])) != 2 {
		t.Error("the proof of an old fork should be only the two blocks at which it starts")
	}
}

func TestLimits(t *testing.T) {
	g := NewGraph(Limits{Blocks: 5, Waiting: 3, WaitingPerAuthor: 2})
	add := func(b Block, want string) {
		t.Helper()
		if outcome, err := g.Add(b); outcome.Status != want && codeOf(err) != want {
			t.Fatalf("got %+v and %v, want %s", outcome, err, want)
		}
	}
	add(chainBlock("a", 1), events.BlockWaiting)
	add(chainBlock("a", 2), events.BlockWaiting)
	add(chainBlock("a", 3), events.CodeLimit)
	add(chainBlock("a", 2), events.BlockDuplicate)
	add(chainBlock("b", 11), events.BlockWaiting)
	add(chainBlock("b", 12), events.CodeLimit)
	if expired := g.Expire(2); len(expired) != 1 {
		t.Fatalf("expired %v", expired)
	}
	add(Block{Hash: hashOf(0), Author: "a"}, events.BlockAdded)
	add(chainBlock("a", 1), events.BlockAdded)
	add(chainBlock("a", 3), events.BlockAdded)
	add(chainBlock("a", 4), events.CodeLimit)
}
