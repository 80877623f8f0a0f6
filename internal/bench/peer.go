package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/schemas"
)

const peerClasses = ".tools/streams" // make bench compiles them from the folder streams

// A tuning is one way to run the Kafka Streams application. Under exactly-once a result shows only at a commit,
// so the interval trades CPU for latency, and no one setting is best at both.
type tuning struct {
	name     string
	settings []string
}

var (
	peerSettings = []string{
		"-Xmx256m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-Dprocessing.guarantee=exactly_once_v2", "-Dproducer.batch.size=262144", "-Dconsumer.max.poll.records=5000", "-Denable.metrics.push=false",
	}
	tunings = []tuning{
		{"Kafka Streams", []string{"-Dcommit.interval.ms=100"}}, // its default
		{"Kafka Streams at 10 ms", []string{"-Dcommit.interval.ms=10", "-Dpoll.ms=5", "-Dproducer.linger.ms=5", "-Dproducer.retry.backoff.ms=1"}},
	}
)

// makeTopics gives each one partition, as Sluice's in topics have. The peer's input is keyed by agent, so it need not repartition.
func makeTopics(ctx context.Context, kafka *kgo.Client, topics ...string) error {
	made, err := kadm.NewClient(kafka).CreateTopics(ctx, 1, 1, map[string]*string{"message.timestamp.type": new("LogAppendTime")}, topics...)
	return errors.Join(err, made.Error())
}

func (t tuning) start(ctx context.Context, kafka *kgo.Client, broker, folder string) (e *entrant, stop func(), err error) {
	id := strings.ReplaceAll(t.name, " ", "-")
	e = &entrant{name: t.name, in: id + ".in", out: id + ".out", compiles: true}
	if _, err := os.Stat(peerClasses + "/Peer.class"); err != nil {
		return nil, nil, fmt.Errorf("make bench builds the peer, given Java and Maven: %w", err)
	}
	if err := makeTopics(ctx, kafka, e.in, e.out); err != nil {
		return nil, nil, err
	}
	result := schemas.Latest("Result")
	java := exec.CommandContext(ctx, "java", peerSettings...)
	java.Args = append(append(java.Args, t.settings...),
		"-Dapplication.id="+id, "-Dbootstrap.servers="+broker, "-Dstate.dir="+folder, "-cp", peerClasses+":"+peerClasses+"/jars/*",
		"Peer", e.in, e.out, schemas.Latest("Action").Text, result.Text, strconv.Itoa(result.ID))
	java.Stderr = os.Stderr
	lifeline, err := java.StdinPipe()
	if err == nil {
		err = java.Start()
	}
	if err != nil {
		return nil, nil, err
	}
	e.process = process(java.Process.Pid)
	return e, func() { _, _ = lifeline.Close(), java.Wait() }, nil
}
