package windows

import (
	"bytes"
	"encoding/gob"
	"fmt"
)

// MarshalBinary returns a snapshot of the state.
func (s *State) MarshalBinary() ([]byte, error) {
	all := make([]*window, 0, len(s.windows))
	for el := s.idle.Front(); el != nil; el = el.Next() {
		all = append(all, windowOf(el))
	}
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(all); err != nil {
		return nil, fmt.Errorf("encode windows: %w", err)
	}
	return buf.Bytes(), nil
}

// UnmarshalBinary replaces the state with a snapshot. On an error the state is unchanged.
func (s *State) UnmarshalBinary(data []byte) error {
	var all []*window
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&all); err != nil {
		return fmt.Errorf("decode windows: %w", err)
	}
	restored := New()
	for _, w := range all {
		if _, twice := restored.windows[w.Key]; twice {
			return fmt.Errorf("decode windows: session %q appears twice", w.Key.Session)
		}
		restored.insert(w)
	}
	*s = *restored
	return nil
}
