package blocklace

import (
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/snapshot"
)

type savedState struct {
	Graphs map[string]*savedGraph
	Recent []*quote
	Salts  []events.Link
	Swept  time.Time
}

// A savedGraph has its nodes as columns, which gob writes far faster than structs.
type savedGraph struct {
	Hashes                          []byte
	Refs, Times                     []int64
	Sizes, Authors, LinksEnd, Links []uint32
	Names                           []string
	Waiting                         []Block
	Forks                           []Fork
}

func (g *Graph) save() *savedGraph {
	n := g.Len()
	saved := &savedGraph{
		Hashes: make([]byte, 0, n*len(Hash{})), Refs: make([]int64, n), Times: make([]int64, n),
		Sizes: make([]uint32, n), Authors: make([]uint32, n), LinksEnd: make([]uint32, n), Links: g.links, Waiting: g.Waiting(), Forks: g.forks,
	}
	for i, node := range g.nodes[1:] {
		saved.Hashes = append(saved.Hashes, node.hash[:]...)
		saved.Refs[i], saved.Times[i], saved.Sizes[i], saved.Authors[i], saved.LinksEnd[i] = node.ref, node.time, node.size, node.author, node.linksEnd
	}
	for _, a := range g.authors {
		saved.Names = append(saved.Names, a.name)
	}
	return saved
}

func (saved *savedGraph) restore(limits Limits) *Graph {
	g := NewGraph(limits)
	var parents []Hash
	for i, end := range saved.LinksEnd {
		parents = parents[:0]
		for _, parent := range saved.Links[len(g.links):end] {
			parents = append(parents, g.nodes[parent].hash)
		}
		g.push(Block{Hash(saved.Hashes[i*len(Hash{}):]), saved.Names[saved.Authors[i]], parents, saved.Refs[i], saved.Times[i], saved.Sizes[i]})
	}
	for _, b := range saved.Waiting {
		g.room.enter(b, g.missing(b.Parents))
	}
	g.record(saved.Forks...)
	return g
}

// Save writes a snapshot.
func (s *State) Save(w *snapshot.Writer) {
	s.retries.Save(w)
	saved := savedState{map[string]*savedGraph{}, s.recent.quotes, s.salts, s.swept}
	for tenant, graph := range s.graphs {
		saved.Graphs[tenant] = graph.save()
	}
	w.Put(saved)
}

// Load reads one into a new State.
func (s *State) Load(r *snapshot.Reader) {
	s.retries.Load(r)
	var saved savedState
	if r.Get(&saved); r.Err != nil {
		return
	}
	s.salts, s.swept = saved.Salts, saved.Swept
	for tenant, graph := range saved.Graphs {
		s.graphs[tenant] = graph.restore(DefaultLimits)
	}
	for _, q := range saved.Recent {
		s.recent.add(q)
	}
}
