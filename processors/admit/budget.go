package admit

import (
	"strings"
	"time"

	"golang.org/x/time/rate"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/guardrails/patterns"
)

// On the Kafka door, one event's time is every tenant's. So there a resource's patterns may overrun only so
// often; past that they are not run, and whatever they might match gets review at once.
const (
	overrunBurst     = 10
	overrunsASecond  = 1
	maxMatchedBytes  = 256
	matchedWasSecret = "(text that may hold a secret)"
)

// A budget is the time that one event's patterns may take.
type budget struct {
	now     func() time.Time
	began   time.Time
	limiter *rate.Limiter // nil on the HTTP door, where a caller holds up only itself
	overrun bool
}

func (a *Admitter) budget(resource *control.Entry, stamp *events.Stamp) *budget {
	b := &budget{now: a.Now, began: a.Now()}
	if stamp.Origin != nil {
		limiter, ok := a.overruns.Load(resource.Version)
		if !ok {
			limiter, _ = a.overruns.LoadOrStore(resource.Version, rate.NewLimiter(overrunsASecond, overrunBurst))
		}
		b.limiter = limiter.(*rate.Limiter)
	}
	return b
}

func (b *budget) spent() bool {
	return b.overrun || b.now().Sub(b.began) > patterns.Budget || b.limiter != nil && b.limiter.TokensAt(b.began) < 1
}

// record makes objections fit to store, and notes an overrun. They were found in the raw text,
// and part of a secret would not be masked again, so a match must also stand in the masked text.
func (b *budget) record(objections []events.Objection, masked string, hadSecrets bool) []events.Objection {
	if now := b.now(); b.limiter != nil && now.Sub(b.began) > patterns.Budget/2 {
		b.limiter.AllowN(now, 1)
	}
	for i := range objections {
		matched := &objections[i].Matched
		if hadSecrets && objections[i].Rule != events.RuleBudget && !strings.Contains(masked, *matched) {
			*matched = matchedWasSecret
		}
		*matched = events.Clip(*matched, maxMatchedBytes)
	}
	return objections
}
