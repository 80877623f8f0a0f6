package main

import (
	"math"
	"testing"
)

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		ratio float64
		goal  goal
		want  string
	}{
		{2, least(2), "met"}, {1.99, least(2), "MISSED"}, {0.25, most(0.25), "met"}, {0.26, most(0.25), "MISSED"},
		{0, most(1), "NOT MEASURED"}, {math.NaN(), most(1), "NOT MEASURED"}, {math.Inf(1), least(1), "NOT MEASURED"},
	} {
		if got := (row{ratio: c.ratio, goal: c.goal}).outcome(); got != c.want {
			t.Errorf("%v against %v is %s, not %s", c.ratio, c.goal, got, c.want)
		}
	}
}
