package blocklace

import (
	"math/big"
	"slices"
)

// A Fork is two blocks by one author, of which neither is an ancestor of the other.
type Fork [2]Block

// Author returns the equivocator.
func (f Fork) Author() string { return f[0].Author }

// Hashes returns the text of the two hashes.
func (f Fork) Hashes() []string { return []string{f[0].Hash.String(), f[1].Hash.String()} }

// Forks returns the first fork of each equivocator, in the order that they were found. A later merge clears none.
func (g *Graph) Forks() []Fork { return slices.Clone(g.forks) }

// Equivocated reports whether there is proof against an author.
func (g *Graph) Equivocated(author string) bool {
	_, proven := g.forkOf[author]
	return proven
}

func (g *Graph) record(forks ...Fork) {
	for _, fork := range forks {
		g.forkOf[fork.Author()], g.forks = len(g.forks), append(g.forks, fork)
	}
}

// firstUnreached returns where its author's chain leaves a block's past. That rival gives the shortest proof.
func (g *Graph) firstUnreached(of place) place {
	var reached place
	for _, at := range g.trail(of) {
		if at != of && g.nodes[at].author == g.nodes[of].author {
			reached = max(reached, at)
		}
	}
	rival := g.nodes[of].previous
	for g.nodes[rival].previous > reached {
		rival = g.nodes[rival].previous
	}
	return rival
}

// Proof returns the blocks that prove a fork to someone who has no others, ancestors first: the two, and their past
// back to where it is all shared. What is left out is then an ancestor of both, and so can't lead from one to the other.
func (g *Graph) Proof(fork Fork) []Block {
	a, b := g.places[fork[0].Hash], g.places[fork[1].Hash]
	if a == 0 || b == 0 {
		return fork[:] // twins, which need nothing more
	}
	return g.blocks(g.proof(a, b))
}

func (g *Graph) proof(a, b place) (proof []place) {
	const ofA, ofB, shared = 1, 2, 3
	past := map[place]byte{a: ofA, b: ofB}
	for at, unshared := max(a, b), 2; unshared > 0; at-- {
		side := past[at]
		if side == 0 {
			continue
		}
		delete(past, at)
		if proof = append(proof, at); side != shared {
			unshared--
		}
		for _, parent := range g.parents(at) {
			before := past[parent]
			switch past[parent] |= side; {
			case before == 0 && side != shared:
				unshared++
			case before != 0 && before != shared && past[parent] == shared:
				unshared--
			}
		}
	}
	slices.Reverse(proof)
	return proof
}

// conflicts calls each for every fork among the nodes from first to last. Its cost is the square of their number.
func (g *Graph) conflicts(first, last place, each func(a, b place)) {
	past := make([]big.Int, last+1-first) // a path between two of them never leaves the range
	for at := first; at <= last; at++ {
		mine := &past[at-first]
		for _, parent := range g.parents(at) {
			if parent >= first {
				mine.SetBit(mine.Or(mine, &past[parent-first]), int(parent-first), 1)
			}
		}
		if !g.Equivocated(g.authors[g.nodes[at].author].name) {
			continue
		}
		for earlier := g.nodes[at].previous; earlier >= first; earlier = g.nodes[earlier].previous {
			if mine.Bit(int(earlier-first)) == 0 {
				each(earlier, at)
			}
		}
	}
}

// maxGaps caps the absent blocks that AllForks reasons about. It leaves blocks that descend from further ones undecided.
const maxGaps = 4096

// AllForks is Forks, and then those that can be proven among the waiting blocks. If two blocks descend from exactly the same
// absent ones, none of those can lead from one to the other, so the blocks at hand settle it. That is how a Proof is checked.
func (g *Graph) AllForks() []Fork {
	forks, accused := g.Forks(), map[string]bool{}
	for _, group := range g.byGaps() {
		alone := NewGraph(Limits{})
		for _, b := range group {
			b.Parents = slices.DeleteFunc(slices.Clone(b.Parents), func(parent Hash) bool { return alone.places[parent] == 0 })
			alone.join(b)
		}
		for _, fork := range alone.forks {
			if !g.Equivocated(fork.Author()) && !accused[fork.Author()] {
				accused[fork.Author()] = true
				forks = append(forks, Fork{g.room.blocks[fork[0].Hash].Block, g.room.blocks[fork[1].Hash].Block})
			}
		}
	}
	return forks
}

// byGaps groups the waiting blocks by the absent blocks that they descend from, ancestors first.
func (g *Graph) byGaps() (groups [][]Block) {
	gaps, found, groupOf := map[Hash]*big.Int{}, map[*waiter]int{}, map[string]int{}
	var queue []Hash
	for _, b := range g.Waiting() {
		for _, parent := range g.missing(b.Parents) {
			if g.room.blocks[parent] == nil && gaps[parent] == nil && len(queue) < maxGaps {
				gaps[parent], queue = new(big.Int).SetBit(new(big.Int), len(queue), 1), append(queue, parent)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, w := range g.room.wanted[queue[0]] {
			if found[w]++; found[w] < w.missing {
				continue
			}
			own := new(big.Int)
			for _, parent := range g.missing(w.Parents) {
				own.Or(own, gaps[parent])
			}
			gaps[w.Hash], queue = own, append(queue, w.Hash)
			key := string(own.Bytes())
			if _, known := groupOf[key]; !known {
				groupOf[key], groups = len(groups), append(groups, nil)
			}
			groups[groupOf[key]] = append(groups[groupOf[key]], w.Block)
		}
	}
	return groups
}
