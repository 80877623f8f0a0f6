package replay_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/control"
	"example.com/sluice/replay"
)

// verify replays a well-formed chain of three verdicts, of which alter has changed the second.
func verify(t *testing.T, alter func(*events.ActionVerdict)) (*replay.Report, error) {
	login, ctx := testenv.EmbeddedBroker(t), testenv.Context(t)
	log, err := stream.Open(stream.Config{Client: login.Options()})
	testenv.Must(t, err)
	defer log.Close()
	_, controlErr := stream.EnsureStream(ctx, log, stream.Control, 1)
	_, actionsErr := stream.EnsureStream(ctx, log, stream.Actions, 1)
	_, messagesErr := stream.EnsureStream(ctx, log, stream.Messages, 1)
	_, deliveriesErr := stream.EnsureStream(ctx, log, stream.Deliveries, 1)
	testenv.Must(t, errors.Join(controlErr, actionsErr, messagesErr, deliveriesErr))
	producer, err := kgo.NewClient(login.Options()...)
	testenv.Must(t, err)
	defer producer.Close()
	machine := stream.NewMachine(stream.Actions, 0)
	for i, command := range []string{"ls", "rm -rf /", "pwd"} {
		in := &events.ActionInput{Stamp: events.Stamp{Time: stream.Now()}, Command: command}
		verdict, _, err := machine.Decide(control.NewStore().Latest(), machine.Link(in, 0, int64(i)), in)
		testenv.Must(t, err)
		if i == 1 {
			alter(verdict)
		}
		value, err := events.Actions.Verdicts.Encode(verdict)
		testenv.Must(t, err)
		hash := stream.HashOf(value)
		machine.Evolve(verdict, hash)
		testenv.Must(t, producer.ProduceSync(ctx, &kgo.Record{Topic: events.Actions.VerdictTopic(), Key: hash[:], Value: value}).FirstErr())
	}
	return replay.Verify(ctx, log, nil)
}

func TestAForgedVerdictIsNamed(t *testing.T) {
	var forged string
	report, err := verify(t, func(v *events.ActionVerdict) { v.Decision.Verdict, forged = events.Allow, v.Decision.AuditID })
	testenv.Must(t, err)
	if tally := report.Streams[1]; report.OK() || tally.Records != 3 || tally.Reproduced != 2 || report.Differences[0].AuditID != forged ||
		!strings.Contains(string(report.Differences[0].Recorded), `"allow"`) {
		t.Errorf("%+v, %+v", tally, report.Differences)
	}
}

func TestOtherRuleVersionsAreListed(t *testing.T) {
	report, err := verify(t, func(v *events.ActionVerdict) { v.RuleVersion = "older" })
	testenv.Must(t, err)
	if tally := report.Streams[1]; !report.OK() || tally.OtherRules["older"] != 1 {
		t.Errorf("%+v, %+v", tally, report.Differences)
	}
}

func TestAMissingPolicyIsDamage(t *testing.T) {
	if _, err := verify(t, func(v *events.ActionVerdict) { v.Input.Stamp.PolicyVersion = 7 }); !errors.Is(err, stream.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
