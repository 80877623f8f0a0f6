// Command fetch downloads ClickHouse's engine, the embedding model and Apache Kafka, so that no test's deadline pays for that.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/minilm"
	"example.com/sluice/internal/testenv/apachekafka"
)

func main() {
	ctx := context.Background()
	if _, err := embedded.FetchEngine(ctx, os.Stderr); err != nil {
		log.Fatal(err)
	}
	if _, err := minilm.Fetch(ctx, nil); err != nil {
		log.Fatal(err)
	}
	if _, err := apachekafka.Fetch(ctx); errors.Is(err, apachekafka.ErrUnavailable) {
		log.Print("the tests on Apache Kafka will be skipped: ", err)
	} else if err != nil {
		log.Fatal(err)
	}
}
