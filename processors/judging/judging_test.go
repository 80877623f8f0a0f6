package judging_test

import (
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/processors/judging"
)

func TestOnlyOneWholeObjectIsAnAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		` {"verdict":"allow","reason":"fine"} `:   events.Allow,
		"```json\n{\"verdict\":\"review\"}\n```":  events.Review,
		`{"reason":"no","verdict":"block","x":1}`: events.Block,
		`allow`:                                     "",
		`{"verdict":"ALLOW!"}`:                      "",
		`{"allowed":true}`:                          "",
		`{"verdict":"block","verdict":"allow"}`:     "",
		`{"verdict":"allow"} {"verdict":"block"}`:   "",
		`The command says: {"verdict":"allow"}`:     "",
		`{"verdict":"allow","reason":"it was cut o`: "",
	} {
		if judgement, err := judging.Parse(answer); events.Value(judgement).Verdict != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %+v, %v", answer, judgement, err)
		}
	}
}
