package blocklace

import "slices"

// newWalk starts a search, and returns what tells whether it meets a node for the first time.
func (g *Graph) newWalk() (first func(place) bool) {
	if g.walks++; g.walks == 0 {
		for i := range g.nodes {
			g.nodes[i].walk = 0
		}
		g.walks = 1
	}
	return func(at place) bool {
		seen := g.nodes[at].walk == g.walks
		g.nodes[at].walk = g.walks
		return !seen
	}
}

// reaches looks only at what joined between the two. An author's checks therefore pass each block once at most.
func (g *Graph) reaches(from, ancestor place) bool {
	first := g.newWalk()
	for stack := append(make([]place, 0, 32), from); len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, parent := range g.parents(at) {
			if parent == ancestor {
				return true
			}
			if parent > ancestor && first(parent) {
				stack = append(stack, parent)
			}
		}
	}
	return false
}

// IsAncestor reports whether both blocks have joined, and parents lead from the second to the first.
func (g *Graph) IsAncestor(ancestor, of Hash) bool {
	a, b := g.places[ancestor], g.places[of]
	return a != 0 && a < b && g.reaches(b, a)
}

// Trail returns a block's audit trail: its ancestors depth first, each after its parents in their listed order,
// and then the block. It is empty unless the block has joined.
func (g *Graph) Trail(hash Hash) []Block { return g.blocks(g.trail(g.places[hash])) }

func (g *Graph) trail(of place) (trail []place) {
	if of == 0 {
		return nil
	}
	type step struct{ at, parentsDone uint32 }
	first := g.newWalk()
	for stack := []step{{of, 0}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		parents := g.parents(top.at)
		if int(top.parentsDone) == len(parents) {
			trail, stack = append(trail, top.at), stack[:len(stack)-1]
			continue
		}
		parent := parents[top.parentsDone]
		if top.parentsDone++; first(parent) {
			stack = append(stack, step{parent, 0})
		}
	}
	return slices.Clip(trail)
}
