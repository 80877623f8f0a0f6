package deliveries

import (
	"testing"
	"time"
)

func TestRetriesLastADay(t *testing.T) {
	for _, id := range []string{"a", "b", "c"} {
		var total time.Duration
		for attempts := 1; attempts < MaxAttempts; attempts++ {
			total += Delay(id, attempts)
		}
		if total < 24*time.Hour || total > 48*time.Hour {
			t.Errorf("%s is given up after %v", id, total)
		}
	}
	if Delay("a", 9) == Delay("b", 9) {
		t.Error("there is no jitter")
	}
}
