package gateway

import "sync"

// A budget shares out a fixed amount. An account may hold up to three times what it leaves
// free, so one alone gets three quarters, and however many are greedy, some is left for a newcomer.
type budget struct {
	limit int64

	mu   sync.Mutex
	used int64
	held map[string]int64
}

// take returns errFull or errOverShare if it takes nothing.
func (b *budget) take(account string, n int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	free, held := b.limit-b.used-n, b.held[account]
	switch over := held+n-1 > 3*free; {
	case over && held > 0:
		return errOverShare
	case over:
		return errFull
	case b.held == nil:
		b.held = map[string]int64{}
	}
	b.used, b.held[account] = b.used+n, held+n
	return nil
}

func (b *budget) give(account string, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used, b.held[account] = b.used-n, b.held[account]-n; b.held[account] == 0 {
		delete(b.held, account)
	}
}

func (b *budget) inUse() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}
