package blocklace

import (
	"slices"
	"time"

	"example.com/sluice/events"
)

// A listing is a trail or a proof. Neither ever changes, so the next page need not walk the graph again.
type listing struct {
	kind, tenant, hash string
	places             []place
}

// A page is an answer as it fills.
type page struct {
	*events.BlockAnswer
	state        *State
	graph        *Graph
	limit, bytes int
}

// Answer answers a query about a tenant's lace. None has to wait.
func (s *State) Answer(q *events.Query) (answer *events.QueryAnswer, wait bool) {
	g, query := s.graph(q.Tenant), events.Value(q.Block)
	p := &page{&events.BlockAnswer{Found: true, Joined: g.Len(), Waiting: len(g.room.blocks), Equivocators: len(g.forks)}, s, g, q.Limit, 0}
	hash, _ := ParseHash(q.ID) // no block has the zero hash
	switch q.Kind {
	case events.QueryBlock:
		var b Block
		if b, p.Found = g.Get(hash); p.Found {
			p.add(b)
		}
	case events.QueryAncestor:
		ancestor, _ := ParseHash(query.Ancestor)
		p.Found, p.Ancestor = g.places[hash] != 0, g.IsAncestor(ancestor, hash)
	case events.QueryTrail:
		p.list(s.listed(q, func() []place { return g.trail(g.places[hash]) }), query.From)
	case events.QueryProof:
		p.proof(q, hash, query.From)
	case events.QueryTips:
		p.tips(query.From)
	case events.QueryForks:
		p.forks(query.From)
	case events.QueryGraph:
		p.window(query.From)
	}
	return &events.QueryAnswer{Block: p.BlockAnswer}, false
}

func (s *State) listed(q *events.Query, walk func() []place) []place {
	if l := s.listing; l.kind != q.Kind || l.tenant != q.Tenant || l.hash != q.ID || l.places == nil {
		s.listing = listing{q.Kind, q.Tenant, q.ID, walk()}
	}
	return s.listing.places
}

func (p *page) full() bool { return len(p.Blocks) >= p.limit || p.bytes > events.MaxAnswerBytes }

func (p *page) add(b Block) {
	g, at := p.graph, p.graph.places[b.Hash]
	node := events.BlockNode{
		Hash: b.Hash.String(), Author: b.Author, Parents: Texts(b.Parents), Time: time.UnixMilli(b.Time).UTC(),
		AuditID: p.state.auditID(&events.Link{}, b.Ref), Status: events.BlockWaiting,
	}
	if at != 0 {
		node.Status, node.Tip = events.BlockAdded, g.nodes[at].children == 0
	}
	if i, proven := g.forkOf[b.Author]; proven {
		node.Equivocator, node.Fork = true, g.forks[i].has(b.Hash)
	}
	p.Blocks, p.bytes = append(p.Blocks, node), p.bytes+128+len(b.Author)+66*len(b.Parents)
}

func (f Fork) has(hash Hash) bool { return f[0].Hash == hash || f[1].Hash == hash }

func (p *page) list(places []place, from int) {
	const maxContentBytes = 8 << 20 // which the gateway may go on to read
	p.Found = len(places) > 0
	for content := uint32(0); from < len(places) && !p.full() && content < maxContentBytes; from++ {
		p.add(p.graph.block(places[from]))
		content += p.graph.nodes[places[from]].size
	}
	if from < len(places) {
		p.Next = from
	}
}

func (p *page) proof(q *events.Query, hash Hash, from int) {
	g := p.graph
	i := slices.IndexFunc(g.forks, func(fork Fork) bool { return fork.has(hash) })
	if p.Found = i >= 0; !p.Found {
		return
	}
	fork := g.forks[i]
	if a, b := g.places[fork[0].Hash], g.places[fork[1].Hash]; a != 0 && b != 0 {
		p.list(p.state.listed(q, func() []place { return g.proof(a, b) }), from)
		return
	}
	p.add(fork[0])
	p.add(fork[1])
}

// tips pages by place, since the list changes between pages.
func (p *page) tips(from int) {
	tips := p.graph.tipPlaces()
	start, _ := slices.BinarySearch(tips, place(from))
	if p.list(tips, start); p.Next > 0 {
		p.Next = int(tips[p.Next])
	}
	p.Found = true
}

func (p *page) forks(from int) {
	const most = events.MaxAnswerBytes / 512
	for _, fork := range p.graph.forks[min(from, len(p.graph.forks)):] {
		if len(p.Forks) == min(p.limit, most) {
			p.Next = from + len(p.Forks)
			return
		}
		p.Forks = append(p.Forks, p.state.equivocation(&events.Link{}, fork))
	}
}

// window gives the blocks that joined last, or last before a place, and marks those that conflict.
func (p *page) window(from int) {
	const mostWaiting = 100
	g, last := p.graph, place(p.graph.Len())
	if from > 0 {
		last = min(last, place(from))
	}
	first := last + 1
	for ; first > 1 && !p.full(); first-- {
		p.add(g.block(first - 1))
	}
	slices.Reverse(p.Blocks)
	p.Next = int(first - 1)
	g.conflicts(first, last, func(a, b place) { p.Blocks[a-first].Fork, p.Blocks[b-first].Fork = true, true })
	if from == 0 {
		p.limit, p.bytes = len(p.Blocks)+mostWaiting, events.MaxAnswerBytes*3/4
		for _, b := range g.Waiting() {
			if !p.full() {
				p.add(b)
			}
		}
	}
	shown := map[string]bool{}
	for _, node := range p.Blocks {
		shown[node.Hash] = true
	}
	for _, fork := range g.forks {
		if hashes := fork.Hashes(); (shown[hashes[0]] || shown[hashes[1]]) && len(p.Forks) < maxEquivocations {
			p.Forks = append(p.Forks, p.state.equivocation(&events.Link{}, fork))
		}
	}
}

// The stream has no pending work. These make State a keeper of none, which is what lets it be queried.

// Moot reports that every input gets a record.
func (*State) Moot(*events.BlockInput) bool { return false }

// Overdue returns no deadline.
func (*State) Overdue(events.Stamp, int) ([]*events.BlockInput, time.Time) { return nil, time.Time{} }

// Open returns no pending work.
func (*State) Open() []string { return nil }

// Moved returns no pending work.
func (*State) Moved(*events.BlockVerdict) []string { return nil }
