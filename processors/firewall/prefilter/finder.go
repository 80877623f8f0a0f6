package prefilter

import (
	"slices"
	"strings"
)

// A finder is an Aho-Corasick automaton with all its moves worked out.
type finder struct {
	class   [256]uint8
	classes uint32
	// moves has a row for each state. A move is the start of the next state's row.
	moves []uint32
	// found has, by state, the groups of the texts that end there. Such states have ends set in the moves to them.
	found []marks
}

const (
	ends = 1 << 31
	// longestText is how much of the end of each text is looked for.
	longestText = 32
)

func newFinder(groups [][]string) finder {
	f := finder{classes: 1, found: make([]marks, 1)}
	for _, c := range []byte(strings.Join(slices.Concat(groups...), "")) {
		if f.class[c] == 0 {
			f.class[c], f.classes = uint8(f.classes), f.classes+1 // UTF-8 does not use every byte
		}
	}
	f.moves = make([]uint32, f.classes)
	for i, group := range groups {
		for _, text := range group {
			row := f.insert(text[max(0, len(text)-longestText):])
			f.found[row/f.classes].add(new(markOf(i)))
		}
	}
	f.addFallbacks()
	for i, row := range f.moves {
		if f.found[row/f.classes] != (marks{}) {
			f.moves[i] |= ends
		}
	}
	return f
}

func (f *finder) insert(text string) (row uint32) {
	for _, c := range []byte(text) {
		move := row + uint32(f.class[c])
		if f.moves[move] == 0 {
			f.moves[move] = uint32(len(f.moves))
			f.moves, f.found = append(f.moves, make([]uint32, f.classes)...), append(f.found, marks{})
		}
		row = f.moves[move]
	}
	return row
}

// addFallbacks gives each state the moves and the groups of its longest suffix.
func (f *finder) addFallbacks() {
	type state struct{ row, suffix uint32 }
	for queue := []state{{}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for class := range f.classes {
			next, fallback := f.moves[at.row+class], f.moves[at.suffix+class]
			if at.row == 0 {
				fallback = 0
			}
			if next == 0 {
				f.moves[at.row+class] = fallback
				continue
			}
			f.found[next/f.classes].add(&f.found[fallback/f.classes])
			queue = append(queue, state{next, fallback})
		}
	}
}

// find marks the groups that end in each of the next four blocks of a text. Each move waits for the
// one before it, so it reads them side by side if it can.
func (f *finder) find(text string, start int) (seen [4]marks) {
	if len(text)-start < len(seen)*Span {
		for i, row := max(0, start-longestText), uint32(0); i < len(text); i++ {
			row = f.move(row, text[i], &seen[max(0, i-start)/Span])
		}
		return seen
	}
	var a, b, c, d uint32
	for _, before := range []byte(text[max(0, start-longestText):start]) {
		a = f.move(a, before, &seen[0])
	}
	text = text[start : start+4*Span]
	for i := Span - longestText; i < Span; i++ {
		b, c, d = f.move(b, text[i], &seen[1]), f.move(c, text[Span+i], &seen[2]), f.move(d, text[2*Span+i], &seen[3])
	}
	for i := range Span {
		a, b = f.move(a, text[i], &seen[0]), f.move(b, text[Span+i], &seen[1])
		c, d = f.move(c, text[2*Span+i], &seen[2]), f.move(d, text[3*Span+i], &seen[3])
	}
	return seen
}

func (f *finder) move(row uint32, c byte, seen *marks) uint32 {
	if row = f.moves[row+uint32(f.class[c])]; row >= ends {
		row -= ends
		for i, found := range &f.found[row/f.classes] {
			seen[i] |= found
		}
	}
	return row
}
