package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/testenv/apachekafka"
)

func TestMain(m *testing.M) {
	embedded.RunEngineIfChild()
	os.Exit(m.Run())
}

func TestOneRoundOfFaults(t *testing.T) {
	p := plan{seed: 1, faults: 1, events: 2000, dir: t.TempDir(), out: t.Output()}
	err := p.run(t.Context())
	if errors.Is(err, apachekafka.ErrUnavailable) {
		testenv.Missing(t, err)
	}
	if err != nil {
		logs, _ := filepath.Glob(filepath.Join(p.dir, "*.log"))
		for _, path := range logs {
			text, _ := os.ReadFile(path)
			t.Logf("%s ends:\n%s", path, text[max(0, len(text)-8000):])
		}
		t.Fatal(err)
	}
}

func TestTheChainsRuleIsWhereTheMutationExpects(t *testing.T) {
	_, err := unchainedReader()
	testenv.Must(t, err)
}

// sound returns a pattern's three steps, of which the last came through Kafka, and all that should follow from them.
func sound() (*seen, *reading) {
	s, r := &seen{results: map[place]answer{}, notices: map[notice]string{}, reached: map[string]bool{}, rows: map[string]map[string]int{}}, newReading()
	for _, id := range []string{"a", "b"} {
		told := answer{auditID: id, verdict: events.Allow}
		s.events = append(s.events, &event{stream: "actions", label: id, want: events.Allow, attempts: 2, told: &told})
		r.records["actions"] = append(r.records["actions"], record{answer: told, label: id, offset: -1})
	}
	blocked := answer{auditID: "c", verdict: events.Block}
	s.events = append(s.events, &event{stream: "actions", label: "c", want: events.Block, earlier: s.events, produced: true, offset: 7})
	r.records["actions"] = append(r.records["actions"], record{answer: blocked, label: "c", offset: 7, ruling: &events.Objection{Rule: patternRule, Earlier: []string{"a", "b"}}})
	s.results[place{"actions", 7}] = blocked
	r.expect("evaluations", "c", events.Block)
	s.rows["evaluations"] = maps.Clone(r.rows["evaluations"])
	s.notices[notice{"evaluation.blocked", "c"}], r.notices[notice{"evaluation.blocked", "c"}] = "delivery", true
	return s, r
}

func TestTheCheckerFindsEachKindOfBreach(t *testing.T) {
	again := func(i int, retry bool) func(*seen, *reading) {
		return func(_ *seen, r *reading) {
			twin := r.records["actions"][i]
			twin.retry = retry
			r.records["actions"] = append(r.records["actions"], twin)
		}
	}
	for name, c := range map[string]struct {
		spoil func(*seen, *reading)
		want  []string
	}{
		"nothing":                   {func(*seen, *reading) {}, nil},
		"a caller's retry":          {again(0, true), nil},
		"decided twice":             {again(0, false), []string{doubled}},
		"forwarded twice":           {again(2, true), []string{doubled}},
		"an answer with no record":  {func(_ *seen, r *reading) { r.records["actions"] = r.records["actions"][:2] }, []string{lost}},
		"another answer":            {func(s *seen, _ *reading) { s.events[0].told.auditID = "z" }, []string{changed}},
		"the wrong verdict":         {func(s *seen, _ *reading) { s.events[0].want = events.Block }, []string{mistaken}},
		"a pattern let through":     {func(_ *seen, r *reading) { r.records["actions"][2].ruling = nil }, []string{missed}},
		"a step forgotten":          {func(_ *seen, r *reading) { r.records["actions"][2].ruling.Earlier = []string{"b"} }, []string{missed}},
		"a call with no record":     {func(s *seen, _ *reading) { s.reached["call"] = true }, []string{lost}},
		"a task that ran out twice": {func(_ *seen, r *reading) { r.expiries["a"] = 2 }, []string{doubled}},
		"a row too many":            {func(s *seen, _ *reading) { s.rows["evaluations"]["c\tblock"]++ }, []string{surplus}},
		"a row too few":             {func(s *seen, _ *reading) { clear(s.rows) }, []string{notYet}},
		"no result":                 {func(s *seen, _ *reading) { clear(s.results) }, []string{notYet}},
		"no webhook":                {func(s *seen, _ *reading) { clear(s.notices) }, []string{notYet}},
		"a webhook with no record":  {func(_ *seen, r *reading) { clear(r.notices) }, []string{surplus}},
	} {
		s, r := sound()
		c.spoil(s, r)
		if found := check(s, r); !slices.Equal(slices.Collect(maps.Keys(found.breaches)), c.want) {
			t.Errorf("%s: found %v, want %v", name, found.breaches, c.want)
		}
	}
}
