package stream

import (
	"context"
	"fmt"
	"testing"
	"time"

	"example.com/sluice/internal/testenv"
)

func TestOwnersGoOnFromABaseWhateverTheirSnapshots(t *testing.T) {
	t.Parallel()
	n := newNode(t, testenv.EmbeddedBroker(t), 1)
	sign, public := testenv.Signer(t)
	n.Trust(public)
	retainer := &Retainer[input, verdict]{Log: n.Log, Processor: n.processor, Seal: func(_ context.Context, cut *Cut) (string, error) { return sign(cut.Text()) }}
	asked := 0
	ask := func() {
		t.Helper()
		if v := n.ask("a", fmt.Sprint(asked)); v.Decision == nil || v.Decision.AuditID != fmt.Sprint(asked) {
			t.Fatalf("verdict %d was made from another state: %+v", asked, v.Decision)
		}
		asked++
	}
	own := func() (stop func()) { return n.own(func(err error) { t.Log(err) }) }

	stop := own()
	ask()
	stop() // leaves a snapshot, which is soon older than the base
	n.processor.SnapshotVersion = ""
	stop = own()
	ask()
	ask()
	testenv.Must(t, retainer.Expire(n.ctx, time.Now().Add(time.Hour)))
	ask() // the owner at work does not notice
	stop()
	for _, version := range []string{"1", "after an upgrade"} {
		n.processor.SnapshotVersion = version
		stop = own()
		ask()
		stop()
	}
	if _, err := n.read(0, Cursor{}); !IsExpired(err) {
		t.Errorf("reading from the start gave %v", err)
	}
}
