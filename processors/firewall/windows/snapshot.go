package windows

import "example.com/sluice/processors/snapshot"

// Save writes the windows, longest idle first.
func (s *State) Save(w *snapshot.Writer) {
	snapshot.PutAll(w, func(yield func(*window) bool) {
		for el := s.idle.Front(); el != nil && yield(windowOf(el)); {
			el = el.Next()
		}
	})
}

// Load reads them into an empty state.
func (s *State) Load(r *snapshot.Reader) { snapshot.GetAll(r, func(w *window) { s.insert(w) }) }
