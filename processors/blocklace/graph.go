package blocklace

import (
	"maps"
	"slices"

	"example.com/sluice/events"
)

// A Block is what a Graph knows of a verified envelope.
type Block struct {
	Hash    Hash
	Author  string
	Parents []Hash
	// These are the caller's own: where it keeps the content, when the block came, and the content's bytes.
	Ref, Time int64
	Size      uint32
}

// Limits cap a Graph. A block counts once, and once more for every four of its parents. Zero is no limit.
type Limits struct{ Blocks, Waiting, WaitingPerAuthor int }

// DefaultLimits are those of a Lace, and of each tenant in the blocks stream.
var DefaultLimits = Limits{Blocks: 10_000_000, Waiting: 200_000, WaitingPerAuthor: 50_000}

func (b *Block) weight() int { return 1 + len(b.Parents)/4 }

// An Outcome is what came of adding a block.
type Outcome struct {
	// Status is events.BlockAdded, BlockWaiting or BlockDuplicate.
	Status string
	// Missing has the parents that the block waits for.
	Missing []Hash
	// Released counts the waiting blocks that joined the graph with this one.
	Released int
	// Forks has the first proof against each author that was exposed just now. That may be by a released block.
	Forks []Fork
}

// A Graph holds blocks without their content. A block joins it only after all of its ancestors, and waits
// until then, so a gap never looks like a fork. It is not safe for concurrent use, even by readers.
type Graph struct {
	limits Limits
	// nodes are in the order that they joined, so ancestors come first. Place 0 is unused, and means none.
	nodes   []node
	links   []place // every node's parents, one after another
	places  map[Hash]place
	tips    map[place]struct{}
	weight  int
	authors []author
	named   map[string]uint32
	forks   []Fork
	forkOf  map[string]int
	room    waitingRoom
	// walks counts searches, each of which marks the nodes that it has seen with its number.
	walks uint32
}

type place = uint32

// A node has no pointers, so the garbage collector never looks inside a graph.
type node struct {
	hash      Hash
	ref, time int64
	size      uint32
	author    uint32
	previous  place  // the block of its author's that joined before it
	linksEnd  uint32 // its parents end here, and start where the node before's end
	children  uint32
	walk      uint32
}

type author struct {
	name string
	last place
}

// NewGraph returns an empty graph.
func NewGraph(limits Limits) *Graph {
	return &Graph{
		limits: limits, nodes: make([]node, 1), places: map[Hash]place{}, tips: map[place]struct{}{},
		named: map[string]uint32{}, forkOf: map[string]int{}, room: newWaitingRoom(),
	}
}

// Add takes in a block. Its only error is that a limit has been reached, and then nothing has changed.
func (g *Graph) Add(b Block) (Outcome, error) {
	outcome, joining, err := g.plan(b)
	if outcome.Status == events.BlockWaiting {
		g.room.enter(b, outcome.Missing)
		g.record(outcome.Forks...)
	}
	for _, next := range joining {
		g.room.leave(next.Hash)
		outcome.Forks = append(outcome.Forks, g.join(next)...)
	}
	return outcome, err
}

// Try returns what Add would, and leaves the graph as it was. It calls exposed for each fork while the fork's Proof can be had.
func (g *Graph) Try(b Block, exposed func(Fork)) (Outcome, error) {
	outcome, joining, err := g.plan(b)
	defer g.rewind(len(g.nodes), len(g.authors), len(g.forks))
	for _, next := range joining {
		outcome.Forks = append(outcome.Forks, g.join(next)...)
	}
	for _, fork := range outcome.Forks {
		exposed(fork)
	}
	return outcome, err
}

// plan returns the blocks that would join, in order.
func (g *Graph) plan(b Block) (outcome Outcome, joining []Block, err error) {
	outcome.Missing = g.missing(b.Parents)
	if g.places[b.Hash] != 0 || g.room.blocks[b.Hash] != nil {
		outcome.Status = events.BlockDuplicate
		return outcome, nil, nil
	}
	if over(g.weight+g.room.weight+b.weight(), g.limits.Blocks) {
		return Outcome{}, nil, events.Reject(events.CodeLimit, "the lace is full: it holds up to %d blocks", g.limits.Blocks)
	}
	if len(outcome.Missing) == 0 {
		joining = g.room.released(b)
		return Outcome{Status: events.BlockAdded, Released: len(joining) - 1}, joining, nil
	}
	if over(g.room.weight+b.weight(), g.limits.Waiting) || over(g.room.weights[b.Author]+b.weight(), g.limits.WaitingPerAuthor) {
		return Outcome{}, nil, events.Reject(events.CodeLimit, "too many blocks wait for their parents (up to %d, and %d of one author); send %s first",
			g.limits.Waiting, g.limits.WaitingPerAuthor, outcome.Missing[0])
	}
	outcome.Status = events.BlockWaiting
	if twin := g.room.twins[twinKey(&b)]; twin != nil && !g.Equivocated(b.Author) {
		outcome.Forks = []Fork{{twin.Block, b}}
	}
	return outcome, nil, nil
}

func over(n, limit int) bool { return limit > 0 && n > limit }

// missing returns, each once, those that have not joined.
func (g *Graph) missing(parents []Hash) (missing []Hash) {
	for _, parent := range parents {
		if g.places[parent] == 0 {
			missing = append(missing, parent)
		}
	}
	return distinct(missing)
}

func distinct(hashes []Hash) []Hash {
	slices.SortFunc(hashes, func(a, b Hash) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(hashes)
}

// join returns the fork, if the block is the first to expose its author. Until then the author's
// blocks are one chain, so it is enough that each reaches the one before.
func (g *Graph) join(b Block) []Fork {
	at := g.push(b)
	previous := g.nodes[at].previous
	if previous == 0 || g.Equivocated(b.Author) || g.reaches(at, previous) {
		return nil
	}
	fork := Fork{g.block(g.firstUnreached(at)), b}
	g.record(fork)
	return []Fork{fork}
}

func (g *Graph) push(b Block) place {
	id, known := g.named[b.Author]
	if !known {
		id = uint32(len(g.authors))
		g.named[b.Author], g.authors = id, append(g.authors, author{name: b.Author})
	}
	at := place(len(g.nodes))
	for _, hash := range b.Parents {
		parent := g.places[hash]
		g.links = append(g.links, parent)
		g.nodes[parent].children++
		delete(g.tips, parent)
	}
	g.nodes = append(g.nodes, node{hash: b.Hash, ref: b.Ref, time: b.Time, size: b.Size, author: id, previous: g.authors[id].last, linksEnd: uint32(len(g.links))})
	g.places[b.Hash], g.tips[at], g.authors[id].last = at, struct{}{}, at
	g.weight += b.weight()
	return at
}

// rewind undoes joins, back to so many nodes, authors and forks.
func (g *Graph) rewind(nodes, authors, forks int) {
	for at := place(len(g.nodes) - 1); int(at) >= nodes; at-- {
		b := g.block(at)
		for _, parent := range g.parents(at) {
			if g.nodes[parent].children--; g.nodes[parent].children == 0 {
				g.tips[parent] = struct{}{}
			}
		}
		delete(g.places, b.Hash)
		delete(g.tips, at)
		g.authors[g.nodes[at].author].last = g.nodes[at].previous
		g.weight -= b.weight()
	}
	for _, a := range g.authors[authors:] {
		delete(g.named, a.name)
	}
	for _, fork := range g.forks[forks:] {
		delete(g.forkOf, fork.Author())
	}
	g.nodes, g.links, g.authors, g.forks = g.nodes[:nodes], g.links[:g.nodes[nodes-1].linksEnd], g.authors[:authors], g.forks[:forks]
}

func (g *Graph) parents(at place) []place {
	return g.links[g.nodes[at-1].linksEnd:g.nodes[at].linksEnd]
}

func (g *Graph) block(at place) Block {
	n, parents := &g.nodes[at], g.parents(at)
	b := Block{Hash: n.hash, Author: g.authors[n.author].name, Parents: make([]Hash, len(parents)), Ref: n.ref, Time: n.time, Size: n.size}
	for i, parent := range parents {
		b.Parents[i] = g.nodes[parent].hash
	}
	return b
}

func (g *Graph) blocks(places []place) []Block {
	blocks := make([]Block, len(places))
	for i, at := range places {
		blocks[i] = g.block(at)
	}
	return blocks
}

// Len counts the blocks that have joined.
func (g *Graph) Len() int { return len(g.nodes) - 1 }

// Get returns a block that has joined or waits.
func (g *Graph) Get(hash Hash) (_ Block, ok bool) {
	if at := g.places[hash]; at != 0 {
		return g.block(at), true
	}
	if w := g.room.blocks[hash]; w != nil {
		return w.Block, true
	}
	return Block{}, false
}

// Tips returns the blocks that no other names as a parent, oldest first.
func (g *Graph) Tips() []Block { return g.blocks(g.tipPlaces()) }

func (g *Graph) tipPlaces() []place { return slices.Sorted(maps.Keys(g.tips)) }

func (g *Graph) last(name string) place {
	if id, known := g.named[name]; known {
		return g.authors[id].last
	}
	return 0
}

// NextParents returns the parents of an author's next block: those that are wanted, and its last block.
func (g *Graph) NextParents(name string, wanted []Hash) ([]Hash, error) {
	if missing := g.missing(wanted); len(missing) > 0 {
		return nil, events.Reject(events.CodeConflict, "parent %s is not in the lace, or waits for its own parents", missing[0])
	}
	if g.room.weights[name] > 0 {
		return nil, events.Reject(events.CodeConflict, "the author has a block that waits for its parents, so a new one would be a fork")
	}
	if last := g.last(name); last != 0 && !slices.Contains(wanted, g.nodes[last].hash) {
		return append(slices.Clip(wanted), g.nodes[last].hash), nil
	}
	return wanted, nil
}
