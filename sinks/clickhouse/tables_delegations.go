package clickhouse

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/delegation"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/ocsf"
)

// DelegationTables are the tables filled from the delegations stream.
func DelegationTables() []Table[events.DelegationVerdict] {
	s := events.Delegations
	return []Table[events.DelegationVerdict]{delegations(), rejected(s), findings(s, ocsf.DelegationFindings), ocsfRecords(s, ocsf.OfDelegation)}
}

// delegationAudit is how /v1/audit reads the table.
var delegationAudit = auditTable{
	same("agent", "callee", "capability", "verdict", "allowed", "code", "rule", "root", "subject", "credential_id", "record_hash", "key_id", "event_id"), "reason",
}

func delegations() Table[events.DelegationVerdict] {
	type row = *events.DelegationVerdict
	genuine := func(field func(events.Credential) string) func(row) []string {
		return func(v row) (all []string) {
			for _, c := range delegation.Genuine(&v.Input) {
				all = append(all, field(c))
			}
			return all
		}
	}
	return newTable(events.Delegations, "delegations", where(row.Evaluated),
		col("audit_id", func(v row) string { return v.Decision.AuditID }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("agent", func(v row) string { return v.Input.Agent }),
		col("callee", func(v row) string { return v.Input.Callee }),
		col("capability", func(v row) string { return v.Input.Capability }),
		col("verdict", func(v row) string { return v.Decision.Verdict }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("code", func(v row) string { return events.Value(delegation.Refusal(v.Decision)).Code }),
		col("rule", func(v row) string { return v.Decision.Ruling().Rule }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("proved", func(v row) bool { return v.Proved }),
		col("root", func(v row) string { return v.Input.Root().Issuer }),
		col("subject", func(v row) string { return v.Input.Leaf().Subject }),
		col("credential_id", func(v row) string { return v.Input.Leaf().ID }),
		col("chain", func(v row) string {
			chain, _ := delegation.ChainOf(&v.Input)
			text, _ := json.Marshal(chain, events.LenientText) // it holds only plain values
			return string(text)
		}),
		col("credentials", genuine(func(c events.Credential) string { return c.Digest })),
		col("credential_ids", genuine(func(c events.Credential) string { return c.ID })),
		col("subjects", genuine(func(c events.Credential) string { return c.Subject })),
		col("effective_scope", func(v row) []string { return v.EffectiveScope }),
		col("record_id", func(v row) string { return v.Input.RecordID }),
		col("record", func(v row) string { return v.Record }),
		col("record_hash", func(v row) string { return v.RecordHash }),
		col("parent_record_hash", func(v row) string { return events.Value(v.Input.ParentRecordHash) }),
		col("caller_attestation", func(v row) string { return v.Input.Attestation }),
		col("assurance", func(v row) string { return delegation.Assurance(v.Input.Measurement) }),
		col("measurement", func(v row) string { return v.Input.Measurement }),
		col("callee_measurement", func(v row) string { return v.Input.CalleeMeasurement }),
		col("payload", func(v row) string { return v.Input.Payload }),
		col("payload_hash", func(v row) string { return v.Input.PayloadHash }),
		col("key_id", func(v row) string { return v.Input.Stamp.KeyID }),
		col("trace_id", func(v row) string { return v.Input.Stamp.TraceID() }),
		col("event_id", func(v row) string { return v.Input.Stamp.EventID }),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
	)
}

// A HopFilter chooses a page of one tenant's hops. Its other texts are ignored if empty.
type HopFilter struct {
	Tenant, ID, Root string
	// Credential is the digest or the id of any credential in the chain.
	Credential string
	// Before is the cursor of the last page's last hop.
	Before string
	Limit  int
}

// Hops returns hops, newest first. Of each chain they have only the genuine credentials.
func (db *DB) Hops(ctx context.Context, f HopFilter) (page []*events.DelegationVerdict, err error) {
	const query = `
		SELECT audit_id, time, agent, callee, key_id, capability, verdict, rule, proved, record_hash, parent_record_hash, chain, credentials FROM delegations
		WHERE tenant = {tenant:String} AND ({id:String} = '' OR audit_id = {id:String}) AND ({root:String} = '' OR root = {root:String})
			AND ({digest:String} = '' OR has(credentials, {digest:String})) AND ({name:String} = '' OR has(credential_ids, {name:String}))
			AND ({before:String} = '' OR (time, audit_id) < (fromUnixTimestamp64Milli({time:Int64}, 'UTC'), {before:String}))
		ORDER BY time DESC, audit_id DESC LIMIT {limit:UInt32}`
	millis, before, err := splitCursor(f.Before)
	if err != nil {
		return nil, err
	}
	parameters := map[string]string{"tenant": f.Tenant, "id": f.ID, "root": f.Root, "digest": "", "name": f.Credential, "before": before, "time": millis, "limit": strconv.Itoa(f.Limit)}
	if ca2a.IsDigest(f.Credential) {
		parameters["digest"], parameters["name"] = f.Credential, ""
	}
	err = db.each(ctx, query, parameters, func(rows driver.Rows) error {
		v := &events.DelegationVerdict{Decision: &events.Decision{Objections: make([]events.Objection, 1)}}
		in, d := &v.Input, v.Decision
		var text string
		var digests []string
		var chain ca2a.Chain
		err := rows.Scan(&d.AuditID, &in.Stamp.Time, &in.Agent, &in.Callee, &in.Stamp.KeyID, &in.Capability, &d.Verdict, &d.Objections[0].Rule,
			&v.Proved, &v.RecordHash, &in.ParentRecordHash, &text, &digests)
		if err == nil {
			err = json.Unmarshal([]byte(text), &chain)
		}
		var marks []ca2a.Mark
		for _, digest := range digests {
			marks = append(marks, ca2a.Mark{Digest: digest, Signed: true})
		}
		in.Chain, page = delegation.Credentials(chain[:min(len(chain), len(marks))], marks), append(page, v)
		return err
	})
	return page, err
}

// ActionsUnder returns the evaluations and tasks that name any of some hops, oldest first. The hops are newest first.
func (db *DB) ActionsUnder(ctx context.Context, tenant string, hops []*events.DelegationVerdict, limit int) (all []events.DelegatedAction, err error) {
	// The hour allows for nodes whose clocks differ.
	const query = `
		SELECT audit_id, delegation, agent, leftUTF8(command, 1000), verdict, task_id, time FROM evaluations
		WHERE tenant = {tenant:String} AND time >= fromUnixTimestamp64Milli({since:Int64}, 'UTC') - INTERVAL 1 HOUR
			AND delegation IN splitByChar(',', {hops:String})
		ORDER BY time, audit_id LIMIT {limit:UInt32}`
	if len(hops) == 0 {
		return nil, nil
	}
	var ids []string
	for _, v := range hops {
		ids = append(ids, v.Decision.AuditID)
	}
	since := strconv.FormatInt(hops[len(hops)-1].Input.Stamp.Time.UnixMilli(), 10)
	err = db.each(ctx, query, map[string]string{"tenant": tenant, "since": since, "hops": strings.Join(ids, ","), "limit": strconv.Itoa(limit)}, func(rows driver.Rows) error {
		var a events.DelegatedAction
		err := rows.Scan(&a.AuditID, &a.Delegation, &a.Agent, &a.Command, &a.Verdict, &a.TaskID, &a.Time)
		all = append(all, a)
		return err
	})
	return all, err
}
