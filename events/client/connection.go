// Package client is what Go programs import to use a Sluice server: to ask over HTTP, or to produce
// events to Kafka and read their results. Treat every error as "no".
package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"example.com/sluice/events"
)

// FileName is the file in a data folder that holds its server's Connection.
const FileName = "client.json"

// A Connection says how a tenant reaches a server.
type Connection struct {
	URL            string `json:"url"`
	APIKey         string `json:"apiKey,omitempty"`
	Tenant         string `json:"tenant"`
	SchemaRegistry string `json:"schemaRegistry"`
	// OutsideRegistry is set if SchemaRegistry is not the server itself.
	OutsideRegistry *OutsideRegistry `json:"outsideRegistry,omitempty"`
	// Certificate is the server's own, in PEM, if it serves HTTPS. Clients that read this file trust it.
	Certificate string `json:"certificate,omitempty"`
	// CheckpointKey is the public key of the log's checkpoints. CheckpointDir is where this node keeps copies; only the file has it.
	CheckpointKey string `json:"checkpointKey"`
	CheckpointDir string `json:"checkpointDir,omitempty"`
	// Kafka can write the tenant's in topics and read its out topic.
	Kafka *Kafka `json:"kafka,omitempty"`
	// Auditor can read all tenants' verdicts, OCSF records and rejections. Only the default tenant has it.
	Auditor    *Kafka      `json:"auditor,omitempty"`
	ClickHouse *ClickHouse `json:"clickhouse,omitempty"`
}

// OutsideRegistry says how to reach a schema registry that is not the server's own. A program brings its own login.
type OutsideRegistry struct {
	// CA has the authorities of its certificate in PEM, if they are not the system's.
	CA string `json:"ca,omitempty"`
}

// ClickHouse is a read-only login.
type ClickHouse struct {
	HTTP     string `json:"http"`
	Native   string `json:"native"`
	Database string `json:"database"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// DataDir returns dir, or the default data folder if it is empty.
func DataDir(dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".sluice"), err
}

// Find returns a client of the server that uses a data folder. If dir is empty, it is the
// server at A2A_URL, or else the one that uses ~/.sluice. A2A_API_KEY replaces the folder's key.
func Find(dir string) (*Client, error) {
	url, key := os.Getenv("A2A_URL"), os.Getenv("A2A_API_KEY")
	if dir == "" && url != "" {
		if key == "" {
			return nil, errors.New("A2A_URL is set, but A2A_API_KEY is not")
		}
		return New(url, key), nil
	}
	dir, err := DataDir(dir)
	if err != nil {
		return nil, err
	}
	connection, err := ReadConnection(dir)
	if err != nil {
		return nil, err
	}
	connection.APIKey = cmp.Or(key, connection.APIKey)
	return connection.Client(), nil
}

// Topic returns the brokers' name for one of Sluice's topics.
func (c *Connection) Topic(name string) string { return events.Value(c.Kafka).TopicPrefix.Add(name) }

// Client returns an HTTP client with the connection's key.
func (c *Connection) Client() *Client {
	client := New(c.URL, c.APIKey)
	if roots := x509.NewCertPool(); roots.AppendCertsFromPEM([]byte(c.Certificate)) {
		client.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	}
	return client
}

// ReadConnection reads what the server that uses a data folder wrote there.
func ReadConnection(dir string) (*Connection, error) {
	path := filepath.Join(dir, FileName)
	text, err := events.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no server is using %s: start one with sluice serve, or set A2A_URL and A2A_API_KEY", dir)
	}
	if err != nil {
		return nil, err
	}
	var connection Connection
	if err := json.Unmarshal(text, &connection); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return &connection, nil
}
