package blocklace

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
)

// A waitingRoom holds the blocks that have an ancestor missing.
type waitingRoom struct {
	blocks map[Hash]*waiter
	// wanted has, for each parent that has not joined, the blocks that name it, in the order that they came.
	wanted map[Hash][]*waiter
	// twins has a block for each twinKey.
	twins    map[Hash]*waiter
	weights  map[string]int
	weight   int
	arrivals int
}

type waiter struct {
	Block
	arrival, missing int
}

func newWaitingRoom() waitingRoom {
	return waitingRoom{blocks: map[Hash]*waiter{}, wanted: map[Hash][]*waiter{}, twins: map[Hash]*waiter{}, weights: map[string]int{}}
}

// twinKey is the same for an author's blocks with one set of parents. Those are a fork whatever the
// parents turn out to be, since one that was the other's ancestor would be its own.
func twinKey(b *Block) Hash {
	text := appendString(nil, b.Author)
	for _, parent := range distinct(slices.Clone(b.Parents)) {
		text = append(text, parent[:]...)
	}
	return sha256.Sum256(text)
}

func (r *waitingRoom) enter(b Block, missing []Hash) {
	r.arrivals++
	w, key := &waiter{b, r.arrivals, len(missing)}, twinKey(&b)
	r.blocks[b.Hash], r.twins[key] = w, cmp.Or(r.twins[key], w)
	for _, parent := range missing {
		r.wanted[parent] = append(r.wanted[parent], w)
	}
	r.weights[b.Author] += b.weight()
	r.weight += b.weight()
}

// released returns a block that can join, and after it all that then can.
func (r *waitingRoom) released(b Block) []Block {
	joining, found := []Block{b}, map[*waiter]int{}
	for i := 0; i < len(joining); i++ {
		for _, w := range r.wanted[joining[i].Hash] {
			if found[w]++; found[w] == w.missing {
				joining = append(joining, w.Block)
			}
		}
	}
	return joining
}

// leave notes that a block has joined, whether or not it had to wait.
func (r *waitingRoom) leave(hash Hash) {
	for _, w := range r.wanted[hash] {
		w.missing--
	}
	delete(r.wanted, hash)
	if w := r.blocks[hash]; w != nil {
		delete(r.blocks, hash)
		delete(r.twins, twinKey(&w.Block))
		r.weight -= w.weight()
		if r.weights[w.Author] -= w.weight(); r.weights[w.Author] == 0 {
			delete(r.weights, w.Author)
		}
	}
}

// Waiting returns the blocks that wait, in the order that they came.
func (g *Graph) Waiting() []Block {
	waiters := slices.SortedFunc(maps.Values(g.room.blocks), func(a, b *waiter) int { return a.arrival - b.arrival })
	blocks := make([]Block, len(waiters))
	for i, w := range waiters {
		blocks[i] = w.Block
	}
	return blocks
}

// Expire forgets the waiting blocks whose Time is before a limit, and returns them. They can be added again.
func (g *Graph) Expire(before int64) (expired []Block) {
	waiting := g.Waiting()
	g.room = newWaitingRoom()
	for _, b := range waiting {
		if b.Time < before {
			expired = append(expired, b)
		} else {
			g.room.enter(b, g.missing(b.Parents))
		}
	}
	return expired
}
