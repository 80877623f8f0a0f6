package stream

import (
	"context"
	"encoding/json"
	"fmt"
)

// Positions returns what a follower has saved for each partition of a topic that it has begun.
func (l *Log) Positions(ctx context.Context, job, topic string) (map[int32]Position, error) {
	commits, err := l.commits(ctx, job)
	positions := map[int32]Position{}
	for partition, commit := range commits[topic] {
		if commit.Metadata == "" {
			continue
		}
		position := Position{Marks: map[string]int64{}}
		if err := json.Unmarshal([]byte(commit.Metadata), &position); err != nil {
			return nil, fmt.Errorf("read the saved position: %w", err)
		}
		positions[partition] = position
	}
	return positions, err
}
