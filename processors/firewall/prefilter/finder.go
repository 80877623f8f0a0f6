package prefilter

// A finder is an Aho-Corasick automaton with all its moves worked out.
type finder struct {
	class   [256]uint8
	classes uint32
	// moves has a row for each state. A move is the start of the next state's row, with ends set if an atom ends there.
	moves []uint32
	found [][]int32 // by state
}

const ends = 1 << 31

func newFinder(atoms []string) finder {
	f := finder{classes: 1, found: make([][]int32, 1)}
	for _, atom := range atoms {
		for _, c := range []byte(atom) {
			if f.class[c] == 0 {
				f.class[c], f.classes = uint8(f.classes), f.classes+1 // UTF-8 does not use every byte
			}
		}
	}
	f.moves = make([]uint32, f.classes)
	for i, atom := range atoms {
		row := uint32(0)
		for _, c := range []byte(atom) {
			move := row + uint32(f.class[c])
			if f.moves[move] == 0 {
				f.moves[move] = uint32(len(f.moves))
				f.moves, f.found = append(f.moves, make([]uint32, f.classes)...), append(f.found, nil)
			}
			row = f.moves[move]
		}
		f.found[row/f.classes] = append(f.found[row/f.classes], int32(i))
	}
	f.addFallbacks()
	for i, row := range f.moves {
		if f.found[row/f.classes] != nil {
			f.moves[i] |= ends
		}
	}
	return f
}

// addFallbacks gives each state the moves and the atoms of its longest suffix.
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
			f.found[next/f.classes] = append(f.found[next/f.classes], f.found[fallback/f.classes]...)
			queue = append(queue, state{next, fallback})
		}
	}
}

// find goes on from a state, and returns the last.
func (f *finder) find(row uint32, text string, found func(atom int32)) uint32 {
	moves := f.moves
	for i := range len(text) {
		if row = moves[row+uint32(f.class[text[i]])]; row >= ends {
			row -= ends
			for _, atom := range f.found[row/f.classes] {
				found(atom)
			}
		}
	}
	return row
}
