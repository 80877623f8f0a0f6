package server

import (
	"fmt"
	"strconv"
)

const (
	// dataFormat goes up when a release writes to the data folder what an earlier one would misread.
	dataFormat = 1
	formatFile = "format"
)

// checkFormat marks a new data folder, and refuses one of a later release before anything in it is changed.
func (s *server) checkFormat() error {
	text, err := readOrCreate(s.path(formatFile), strconv.Itoa(dataFormat))
	if err != nil {
		return fmt.Errorf("read the data folder's format: %w", err)
	}
	switch format, err := strconv.Atoi(text); {
	case err != nil || format < 1:
		return fmt.Errorf("%s should hold the data folder's format, a number such as %d, but holds %.40q", s.path(formatFile), dataFormat, text)
	case format > dataFormat:
		return fmt.Errorf("%s was written by a newer Sluice: its format is %d, and this one reads up to %d; run that release, or choose another folder",
			s.config.Data, format, dataFormat)
	}
	return nil
}
