package server

import (
	"testing"
	"time"
)

func TestAgesAreReadOrRefused(t *testing.T) {
	for text, want := range map[string]time.Duration{"forever": 0, "90d": 90 * day, " 2Y\r\n": 732 * day, "1w": 7 * day, "36h": 36 * time.Hour} {
		if got := Period(1); got.UnmarshalText([]byte(text)) != nil || time.Duration(got) != want {
			t.Errorf("%q gave %v, want %v", text, time.Duration(got), want)
		}
	}
	for _, text := range []string{"", "0", "0d", "-1d", "90", "6m", "1.5d", "d", "1dd", "1d12h", "101y", "4000000000y"} {
		if got := Period(0); got.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q passed for %v", text, time.Duration(got))
		}
	}
}
