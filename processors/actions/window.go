package actions

import "example.com/sluice/processors/firewall/windows"

// Windows returns what Gate 3 remembers. The caller must not change it.
func (s *State) Windows() *windows.State { return s.windows }
