package server

import (
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/metrics"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/deliveries"
)

var verdictNames = []string{events.Allow, events.Review, events.Block}

func verdictCounts(r *metrics.Registry) *metrics.Family {
	return r.Counter("sluice_verdicts_total", "Verdicts that this node made and the log accepted, without retries.", "stream", "verdict")
}

// counting returns a Runner's Accepted. Only a record's writer counts it, so the nodes' figures add up.
func counting[I, V any](r *metrics.Registry, s events.Stream[I, V]) func([]stream.Record[V]) {
	written := r.Counter("sluice_records_total", "Records that this node added to the log.", "stream").With(s.Name)
	rejections := r.Counter("sluice_rejections_total", "Inputs that the log records as rejected.", "stream", "code")
	latency := r.Histogram("sluice_verdict_latency_seconds", "From an input's arrival at its door until its verdict is durable.", "stream", "door")
	attempts := r.Counter("sluice_webhook_attempts_total", "Webhook attempts, by what they left the delivery as.", "status")
	verdicts := verdictCounts(r)
	// A series that starts at 0 shows its first event in a rate.
	if _, decides := decisionOf(new(V)); decides {
		for _, name := range verdictNames {
			verdicts.With(s.Name, name)
		}
	}
	for _, status := range []string{deliveries.Delivered, deliveries.Pending, deliveries.Dead} {
		attempts.With(status)
	}
	return func(records []stream.Record[V]) {
		written.Add(float64(len(records)))
		now, made := time.Now(), map[string]float64{}
		var timing *metrics.Series
		var timed string
		for i := range records {
			v := records[i].Verdict
			_, input, rejection := s.Parts(v)
			decision, _ := decisionOf(v)
			delivery, _ := any(v).(*events.DeliveryVerdict)
			switch {
			case rejection != nil:
				rejections.With(s.Name, rejection.Code).Add(1)
			case delivery != nil && (delivery.Input.Attempt != nil || delivery.Status == deliveries.Dead):
				attempts.With(delivery.Status).Add(1)
			case decision != nil:
				made[decision.Verdict]++
				door := "http"
				if s.SubjectStamp(v).Origin != nil {
					door = "kafka"
				}
				if door != timed {
					timing, timed = latency.With(s.Name, door), door
				}
				timing.Observe(now.Sub(s.Stamp(input).Time))
			}
		}
		for name, n := range made {
			verdicts.With(s.Name, name).Add(n)
		}
	}
}

// decisionOf returns a record's new decision, if it has one, and whether records of its type can.
func decisionOf(verdict any) (decision *events.Decision, decides bool) {
	var isNew bool
	switch v := verdict.(type) {
	case *events.ActionVerdict:
		decision, isNew = v.Decision, v.Evaluated()
	case *events.MessageVerdict:
		decision, isNew = v.Decision, v.Evaluated()
	case *events.CallVerdict:
		decision, isNew = v.Decision, v.Ended != nil
	case *events.DelegationVerdict:
		decision, isNew = v.Decision, v.Evaluated()
	case *events.BlockVerdict:
		decision, isNew = v.Decision, v.Evaluated()
	default:
		return nil, false
	}
	if !isNew {
		return nil, true
	}
	return decision, true
}
