package incident

// Investigate follows the incident from its first alarm to a rule that would have stopped it.
func (s *Story) Investigate() error {
	s.say("The investigation starts in SQL: what was found, in any stream?")
	s.expect(s.run(0, "sql", "--format", "PrettyCompact", "SELECT log_stream AS stream, agent, rule, verdict FROM findings ORDER BY time"),
		`delegations .* helpdesk`, `actions .* helpdesk .* recon-escalation`, `calls .* no-personal-data`, `blocks .* helpdesk .* equivocation`)

	s.say("One agent keeps coming up. Its timeline joins all the streams.")
	s.expect(s.run(0, "replay", "timeline", "--agent", "helpdesk"), `refunds.issue`, `allow .*crm export`, `block .*translator`, `No customer data`, `4,000 EUR`)

	s.say("Under whose authority did it act?")
	s.expect(s.run(0, "delegate", "show"), `(?s)ops-to-planner.*ticket-4711.*crm export`)

	s.say("The equivocation is proof that anyone can check, with no server.")
	s.write("keys.json", s.quietly(0, "lace", "keys"))
	s.write("proof.jsonl", s.quietly(0, "lace", "proof", s.fork))
	s.print("$ sluice lace keys > keys.json\n$ sluice lace proof %s > proof.jsonl\n", s.fork)
	s.expect(s.run(1, "verify", "lace", "--keys", "keys.json", "proof.jsonl"), `^EQUIVOCATION helpdesk`)

	s.say("The export itself was allowed. Would a new rule have stopped it, and left the analyst's weekly export alone?")
	s.expect(s.run(1, "replay", "diff", "--policy", "customer-data.yaml"),
		`^allow -> block +1 +\[recon-then-export\]`, `agents +helpdesk \(1\)$`, `1 newly blocked, 0 newly for review, 0 newly allowed, 0 newly refused, 0 unknown`)

	s.say("Can the record be trusted? Replay decides the whole log again, and the signed checkpoints are checked.")
	s.expect(s.run(0, "replay", "verify"), `^actions: 16 of 16`)
	s.expect(s.run(0, "verify", "log"), ` 0 faults`)
	return s.err
}
