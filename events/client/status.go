package client

import (
	"context"
	"net/http"
	"time"
)

// The states of a node.
const (
	Healthy = "healthy"
	// Degraded means that verdicts are given, but something else needs a look.
	Degraded = "degraded"
	NotReady = "not ready"
)

// A Status is one node's account of itself.
type Status struct {
	State string `json:"state"`
	// Problems say why it is not healthy.
	Problems      []string  `json:"problems"`
	Version       string    `json:"version"`
	StartedAt     time.Time `json:"startedAt"`
	PolicyVersion int64     `json:"policyVersion"`
	// SQL is up, down, asleep until the first query, or none on a node that uses no ClickHouse.
	SQL string `json:"sql"`
	// Lag has the records that each job has yet to handle, on all nodes together.
	Lag map[string]int64 `json:"lag"`
	// Verdicts counts those that this node has made since it started.
	Verdicts map[string]int64 `json:"verdicts"`
	// WebhookBacklog counts the deliveries that wait in this node's partitions.
	WebhookBacklog int64 `json:"webhookBacklog"`
	Requests       int64 `json:"requests"`
	MaxRequests    int64 `json:"maxRequests"`
	// FreeBytes is the room left on the data folder's disk.
	FreeBytes int64 `json:"freeBytes"`
}

// Status needs a key of the default tenant with the metrics permission.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	var status Status
	return &status, c.Call(ctx, http.MethodGet, "/v1/status", nil, &status)
}
