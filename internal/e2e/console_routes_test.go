package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"example.com/sluice/internal/testenv"
)

// checkVerdictRoutes needs the demo's incident, and nothing after it.
func checkVerdictRoutes(s *server) {
	var listed []string
	for cursor := ""; len(listed) == 0 || cursor != ""; {
		var page struct {
			Verdicts []struct {
				ID string `json:"audit_id"`
			}
			NextCursor string
		}
		testenv.Must(s.t, json.Unmarshal([]byte(s.call("GET /v1/verdicts?limit=6&cursor="+cursor, "").want(200, "verdicts.0.audit_id~evt_").text), &page))
		for _, verdict := range page.Verdicts {
			listed = append(listed, verdict.ID)
		}
		cursor = page.NextCursor
	}
	s.wantSQL("SELECT audit_id FROM merge('^(evaluations|messages|calls|delegations|blocks)$') ORDER BY time DESC, audit_id DESC", strings.Join(listed, "\n"))
	s.call("GET /v1/verdicts?agent=helpdesk&verdict=block", "").want(200, "verdicts.#=3", "verdicts.0.type=calls", "verdicts.0.to=translator", "verdicts.2.text=refunds.issue")
	s.call("GET /v1/verdicts?q=EUR+account", "").want(200, "verdicts.#=1", "verdicts.0.note=equivocator")
	s.call("GET /v1/verdicts/summary?type=evaluations", "").want(200, "stepSeconds=900", "rules.#=3", `agents.0={"name":"helpdesk","allow":5,"review":0,"block":1}`)
	s.call("GET /v1/verdicts/summary?from=2020-01-01T00:00:00Z&to=2020-01-01T01:00:00Z", "").want(200, "buckets.#=60", "buckets.59.time=2020-01-01T00:59:00Z", "agents.#=0")
	s.call("GET /v1/verdicts/summary", "", "Sluice-Tenant", "acme").want(200, "agents.#=0")
	s.call("GET /v1/verdicts", "", "Sluice-Tenant", "acme").want(200, "verdicts.#=0")
	tomorrow := time.Now().UTC().Add(24 * time.Hour).Format(time.RFC3339)
	for _, query := range []string{"?agnet=a", "?type=ocsf", "?verdict=no", "?cursor=x", "/summary?from=" + tomorrow, "/summary?from=1999-01-01T00:00:00Z"} {
		s.call("GET /v1/verdicts"+query, "").want(400)
	}
	testenv.Eventually(s.t, "no lag", func() bool {
		return strings.Contains(s.call("GET /v1/lag", "").want(200).text, `{"stream":"actions","admission":0,"decision":0,"tables":0}`)
	})
	s.call("POST /v1/policy/plan", `{"policy":"pipelines: [{title: p}]"}`).want(400, "error~line 1")
	s.as(s.key("permissions", []string{"read"}), "POST /v1/policy/plan", `{"policy":"keys: []"}`).want(400, "error~can't manage keys")
}

func checkSessions(s *server) {
	page := s.as("", "GET /console/", "").want(200)
	if policy := page.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		s.t.Errorf("the content policy is %q", policy)
	}
	s.as("", "GET /console/", "", "If-None-Match", page.header.Get("ETag")).want(304)
	s.as("", "GET /console/none.js", "").want(404)

	redeem := func(ticket string) response {
		return s.as("", "POST /v1/sessions", fmt.Sprintf(`{"ticket":%q}`, ticket))
	}
	s.as(s.key("name", "an agent"), "POST /v1/tickets", "").want(403)
	key := s.call("POST /v1/keys", `{"permissions":["read"]}`)
	s.as(key.field("key"), "POST /v1/tickets", "", "Sluice-Tenant", "acme").want(403)
	ticket := s.as(key.field("key"), "POST /v1/tickets", "").want(201).field("ticket")
	s.as(ticket, "GET /v1/lag", "").want(401)
	s.as(strings.Replace(ticket, "tkt_", "ses_", 1), "GET /v1/lag", "").want(401)
	session := redeem(ticket).want(201, "keyId="+key.field("id"), "tenant=default", `permissions=["read"]`).field("token")
	for _, again := range []string{ticket, ticket + "\n", strings.TrimPrefix(ticket, "tkt_"), strings.Replace(session, "ses_", "tkt_", 1), ""} {
		redeem(again).want(401)
	}
	s.as(session, "GET /v1/lag", "").want(200)
	s.as(session, "GET /v1/keys", "").want(403)
	s.as(session, "POST /v1/tickets", "").want(403)
	s.call("POST /v1/keys/"+key.field("id")+"/rotate", `{"overlapSeconds":0}`).want(200)
	s.as(session, "GET /v1/lag", "").want(401)
	if strings.Contains(s.log.String(), session) || strings.Contains(s.log.String(), ticket) {
		s.t.Error("a session or a ticket is in the log")
	}
}
