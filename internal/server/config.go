package server

import (
	"log/slog"
	"net/netip"
	"time"

	"example.com/sluice/internal/judge"
	"example.com/sluice/sinks/search"
)

// Config holds the flags of sluice serve. Its tags are their help, and each has a SLUICE_ variable.
type Config struct {
	Listen          string `default:"127.0.0.1:7480" placeholder:"ADDR" help:"Address of the HTTP API. Port 0 picks a free one."`
	KafkaListen     string `default:"127.0.0.1:7492" placeholder:"ADDR" help:"Address of the embedded broker."`
	SQLListen       string `default:"127.0.0.1:7423" placeholder:"ADDR" help:"Address of the embedded ClickHouse's HTTP interface."`
	SQLNativeListen string `default:"127.0.0.1:0" placeholder:"ADDR" help:"Address of the embedded ClickHouse's native protocol."`

	TLSCert      string         `name:"tls-cert" placeholder:"PATH" and:"tls" help:"Serve HTTPS with this certificate chain, in PEM."`
	TLSKey       string         `name:"tls-key" placeholder:"PATH" and:"tls" help:"Its private key."`
	PublicURL    string         `name:"public-url" placeholder:"URL" help:"The origin that clients use, if it is not the listening address."`
	CORSOrigin   []string       `name:"cors-origin" placeholder:"ORIGIN" help:"Let pages from this origin call the API. By default none may."`
	A2APrefix    string         `name:"a2a-prefix" placeholder:"PATH" help:"Serve /a2a and the well-known agent card under this path, such as /api/v1."`
	AllowNetwork []netip.Prefix `placeholder:"CIDR" help:"Let webhooks, agents and judges that are set through the API be on this private or loopback range."`

	Judge  judge.Config  `embed:""`
	Search search.Config `embed:""`

	Operations      `embed:""`
	RetentionConfig `embed:""`

	CheckpointInterval time.Duration `default:"1m" help:"How often to sign the partitions that have grown."`
	CheckpointDir      string        `placeholder:"DIR" help:"Where to keep copies of the newest checkpoints, best on other storage. The default is in the data folder."`

	Brokers          []string `placeholder:"ADDR" help:"Use these Kafka brokers instead of the embedded one."`
	ClickHouse       string   `name:"clickhouse" placeholder:"URL" help:"Write to this ClickHouse server instead of the embedded one: clickhouse://user:password@host:9000/sluice."`
	ClickHouseReader string   `name:"clickhouse-reader" placeholder:"URL" help:"Its HTTP interface under a read-only login, for sluice sql: http://user:password@host:8123/sluice."`
	Engine           string   `placeholder:"PATH" help:"Use this copy of ClickHouse's engine (libchdb) instead of fetching one."`
	MasterKeyFile    string   `placeholder:"PATH" help:"The master key, which all nodes on one log share. The default is master.key in the data folder."`
	Partitions       int32    `default:"4" help:"Partitions of each stream, when the log is first made. The count never changes."`
	OnDemand         bool     `help:"Start the embedded ClickHouse only at the first query, as the server that a hook starts does."`
	EagerTenants     int      `default:"100" help:"On the embedded broker, how many tenants get topics and logins as they are created. Later ones get them when they first ask."`

	Cluster `embed:""`

	SessionTimeout time.Duration `default:"10s" help:"How long a silent node keeps its partitions."`
	SnapshotBytes  int           `default:"33554432" hidden:""`

	Data   string       `kong:"-"`
	Logger *slog.Logger `kong:"-"`
}
