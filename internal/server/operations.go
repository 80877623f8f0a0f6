package server

import (
	"cmp"
	"runtime/debug"
	"time"

	"example.com/sluice/internal/metrics"
)

// Operations holds the flags for overload and for stopping.
type Operations struct {
	MaxRequests    uint32 `placeholder:"N" help:"Requests in progress at once, with open streams and long waits. The default is 8192, or fewer under a memory limit."`
	MaxBodyMiB     uint32 `name:"max-body-mib" placeholder:"N" help:"The size of all their bodies together. The default is 128, or less under a memory limit."`
	MaxConnections uint32 `placeholder:"N" help:"HTTP connections at once. The default is twice --max-requests."`

	DrainDelay   time.Duration `default:"0s" help:"On SIGTERM, how long to go on serving with /readyz failing, so that a load balancer notices."`
	DrainTimeout time.Duration `default:"15s" help:"After that, how long requests in progress may take."`
}

// limits fills in the defaults. A request may come with two connections and their headers, and a
// body is copied many times on its way through the log.
func (o *Operations) limits() (requests, bodyBytes int64, connections int) {
	const memoryPerRequest, memoryPerBodyByte = 512 << 10, 32
	memory, sockets := debug.SetMemoryLimit(-1), metrics.MaxFiles()/2
	requests = cmp.Or(int64(o.MaxRequests), max(64, min(8192, memory/memoryPerRequest, int64(sockets/2))))
	bodyBytes = cmp.Or(int64(o.MaxBodyMiB)<<20, max(4<<20, min(128<<20, memory/memoryPerBodyByte)))
	return requests, bodyBytes, cmp.Or(int(o.MaxConnections), int(2*requests))
}
