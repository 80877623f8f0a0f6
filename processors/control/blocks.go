package control

import "example.com/sluice/events"

// Authors is a kind of policy.
var Authors = &Kind{Name: "author", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Author) }}

// BlockKinds are those of the blocks stream that a policy file holds.
var BlockKinds = []*Kind{}

func init() {
	register(Authors, func(k *Kind) { k.check = func(Policy, *events.PolicyChange) error { return nil } })
}

// checkAgentBlocks checks an A2A agent's settings for this stream.
func checkAgentBlocks(Policy, string, *events.Agent) error { return nil }
