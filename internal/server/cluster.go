package server

// Cluster holds the flags of a node that uses others' brokers, ClickHouse or schema registry.
type Cluster struct {
	Roles Roles `default:"gateway,processors,sinks" enum:"gateway,processors,sinks" placeholder:"ROLE" help:"What this node runs: any of gateway, processors and sinks. The default is all three."`
}
