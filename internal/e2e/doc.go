// Package e2e tests the built binary as its users meet it: over HTTP, Kafka, SQL and the command line.
package e2e
