package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// A record is what the checker keeps of an accepted verdict.
type record struct {
	answer
	label string
	// offset is its event's on the in topic, or -1.
	offset int64
	// retry is set if it repeats a decision.
	retry  bool
	ruling *events.Objection
}

// A reading is the checker's own of the verdict topics. It shares the Avro codecs with Sluice, and nothing else.
type reading struct {
	chains map[string]*chain // by topic and partition
	// records are by stream. leftovers counts what the chains did not accept.
	records   map[string][]record
	leftovers int
	// rows has what each table must hold, notices what the receiver must be told, and expiries how often each task has run out.
	rows     map[string]map[string]int
	notices  map[notice]bool
	expiries map[string]int
	// webhooks has the events that a webhook has been made for so far.
	webhooks map[string]bool
	damage   []string
}

type chain struct {
	next, seq, source int64
	head              [sha256.Size]byte
}

func newReading() *reading {
	r := &reading{
		chains: map[string]*chain{}, records: map[string][]record{}, rows: map[string]map[string]int{},
		notices: map[notice]bool{}, expiries: map[string]int{}, webhooks: map[string]bool{},
	}
	for table := range rowKeys {
		r.rows[table] = map[string]int{}
	}
	return r
}

// rowKeys has the query that lists each table's rows, in the form that expect gives them.
var rowKeys = map[string]string{
	"evaluations": "audit_id, verdict FROM evaluations", "messages": "audit_id, verdict FROM messages", "calls": "audit_id, verdict FROM calls",
	"delegations": "audit_id, verdict FROM delegations", "blocks": "audit_id, verdict FROM blocks", "tasks": "task_id, state FROM tasks",
	"policy_changes": "version FROM policy_changes", "rejected": "audit_id FROM rejected", "deliveries": "delivery_id, attempts, status FROM deliveries",
	"findings": "audit_id, rule FROM findings WHERE log_stream = 'actions'", "ocsf": "audit_id FROM ocsf WHERE log_stream = 'actions' AND class_uid = 6003",
}

func (r *reading) expect(table string, columns ...any) {
	r.rows[table][strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(columns...)), " ", "\t")]++
}

var readers = map[string]func(*reading, *kgo.Record) error{
	events.Actions.VerdictTopic():     reader(events.Actions, (*reading).action),
	events.Messages.VerdictTopic():    reader(events.Messages, (*reading).message),
	events.Calls.VerdictTopic():       reader(events.Calls, (*reading).call),
	events.Delegations.VerdictTopic(): reader(events.Delegations, (*reading).delegation),
	events.Blocks.VerdictTopic():      reader(events.Blocks, (*reading).block),
	events.Control.VerdictTopic():     reader(events.Control, (*reading).change),
	events.Deliveries.VerdictTopic():  reader(events.Deliveries, (*reading).delivery),
}

func (r *reading) chain(topic string, partition int32) *chain {
	key := fmt.Sprint(topic, "/", partition)
	if r.chains[key] == nil {
		r.chains[key] = &chain{source: -1}
	}
	return r.chains[key]
}

// reader applies the chain's rule as docs/architecture.md states it.
func reader[I, V any](s events.Stream[I, V], note func(*reading, *V, *record)) func(*reading, *kgo.Record) error {
	return func(r *reading, raw *kgo.Record) error {
		c, hash := r.chain(raw.Topic, raw.Partition), sha256.Sum256(append([]byte{0}, raw.Value...))
		expected := c.next
		c.next = raw.Offset + 1
		verdict, err := s.Verdicts.Decode(raw.Value)
		if err != nil || raw.Offset != expected || !bytes.Equal(raw.Key, hash[:]) {
			return cmp.Or(err, fmt.Errorf("it does not match its hash, or should be at offset %d", expected))
		}
		link, input, rejection := s.Parts(verdict)
		if !bytes.Equal(link.Prev, c.head[:]) {
			r.leftovers++
			return nil
		}
		if link.Seq != c.seq+1 || link.SourceOffset <= c.source {
			err = fmt.Errorf("record %d, for input %d, follows record %d, for input %d", link.Seq, link.SourceOffset, c.seq, c.source)
		}
		c.head, c.seq, c.source = hash, link.Seq, link.SourceOffset
		stamp := s.Stamp(input)
		kept := record{label: strings.Clone(stamp.EventID), offset: -1}
		if stamp.Origin != nil {
			kept.offset = stamp.Origin.Offset
		}
		if rejection == nil {
			note(r, verdict, &kept)
		} else if kept.rejected = true; s.Name != events.Control.Name && s.Name != events.Deliveries.Name {
			r.expect("rejected", s.AuditID(link))
		}
		r.records[s.Name] = append(r.records[s.Name], kept)
		return err
	}
}

// decided notes a verdict that has a row in its stream's table, and if it is a certain one, a webhook.
func (r *reading) decided(kept *record, d *events.Decision, retry bool, table, verdict, event string) {
	if kept.answer, kept.retry = answerOf(d, nil), retry; retry {
		return
	}
	if r.expect(table, d.AuditID, d.Verdict); d.Verdict == verdict {
		r.notices[notice{event, d.AuditID}] = true
	}
}

func (r *reading) action(v *events.ActionVerdict, kept *record) {
	if !v.Retry {
		for _, state := range v.TaskStates {
			r.expect("tasks", v.Case.Decision.TaskID, state)
		}
	}
	if v.Input.Step != nil {
		r.expiries[v.Case.ID]++
		return
	}
	if r.decided(kept, v.Decision, v.Retry, "evaluations", events.Block, "evaluation.blocked"); v.Retry {
		return
	}
	if r.expect("ocsf", v.Decision.AuditID); v.Decision.Verdict == events.Block {
		kept.ruling = &v.Decision.Objections[0]
		for _, objection := range v.Decision.Objections {
			if objection.Gate == 3 || objection.Rule == kept.ruling.Rule {
				r.expect("findings", v.Decision.AuditID, objection.Rule)
			}
		}
	}
}

func (r *reading) message(v *events.MessageVerdict, kept *record) {
	r.decided(kept, v.Decision, v.Retry, "messages", events.Allow, "message.delivered")
}

func (r *reading) delegation(v *events.DelegationVerdict, kept *record) {
	r.decided(kept, v.Decision, v.Retry, "delegations", events.Allow, "delegation.allowed")
}

func (r *reading) block(v *events.BlockVerdict, kept *record) {
	r.decided(kept, v.Decision, v.Retry, "blocks", "", "")
	kept.label = strings.Trim(v.Input.Content, `"`)
}

// call has a record when it begins, and another when it ends.
func (r *reading) call(v *events.CallVerdict, kept *record) {
	if kept.answer = answerOf(v.Decision, nil); v.Ended == nil {
		return
	}
	kept.label = strings.TrimSpace(v.Ended.Request.Reading.Text)
	if r.expect("calls", v.Decision.AuditID, v.Decision.Verdict); v.Decision.Verdict == events.Allow && v.Ended.Reply.Fault == "" {
		r.notices[notice{"call.completed", v.Decision.AuditID}] = true
	}
}

func (r *reading) change(v *events.PolicyVerdict, kept *record) {
	const event = "policy.changed"
	if r.expect("policy_changes", v.Link.Seq); r.webhooks[event] {
		r.notices[notice{event, events.Control.AuditID(&v.Link)}] = true
	}
	if webhook := v.Input.Resource.Webhook; webhook != nil {
		r.webhooks[webhook.Events[0]] = true
	}
	if pipeline := v.Input.Resource.Pipeline; pipeline != nil {
		kept.answer, kept.label = answer{auditID: v.Input.ID, verdict: events.Allow}, pipeline.Name
	}
}

func (r *reading) delivery(v *events.DeliveryVerdict, _ *record) {
	r.expect("deliveries", v.Input.ID, v.Attempts, v.Status)
}

// catchUp reads as far as the topics now reach. The consumer must be that of the calls before.
func (r *reading) catchUp(ctx context.Context, c *cluster, consumer *kgo.Client, topics []string) error {
	ends, err := c.admin.ListEndOffsets(ctx, topics...)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return err
	}
	for topic, partitions := range ends {
		for partition, end := range partitions {
			for r.chain(topic, partition).next < end.Offset {
				fetches := consumer.PollFetches(ctx)
				for raw := range fetches.RecordsAll() {
					if err := readers[raw.Topic](r, raw); err != nil {
						r.damage = append(r.damage, fmt.Sprintf("%s partition %d offset %d: %v", raw.Topic, raw.Partition, raw.Offset, err))
					}
				}
				if err := fetches.Err(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
