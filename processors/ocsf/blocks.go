package ocsf

import "example.com/sluice/events"

// OfBlock returns the records of a verdict on the blocks stream.
func OfBlock(v *events.BlockVerdict) []Record {
	if v.Rejection != nil {
		return []Record{ofRejected(events.Blocks.Rejected(v))}
	}
	return nil
}
