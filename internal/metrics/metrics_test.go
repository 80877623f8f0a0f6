package metrics

import (
	"bytes"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"
)

func TestPrometheusReadsWhatWasCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r Registry
		label := rapid.StringOf(rapid.RuneFrom([]rune("ab\"\\\n{},= é"))).Draw(t, "label")
		durations := rapid.SliceOf(rapid.SampledFrom([]time.Duration{-time.Second, 0, time.Millisecond, time.Millisecond + 1, time.Second, time.Hour})).Draw(t, "durations")
		var writers sync.WaitGroup
		for _, d := range durations {
			writers.Go(func() {
				r.Counter("n_total", "Events.", "a", "b").With("x", label).Add(2)
				r.Histogram("d_seconds", "Waits.", "a").With(label).Observe(d)
			})
		}
		writers.Wait()
		r.Counter("n_total", "Events.", "a", "b").With("x", label).Add(1)
		r.ReadProcess()

		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(bytes.NewReader(r.Append(nil)))
		if err != nil {
			t.Fatal(err)
		}
		if n := families["n_total"].Metric[0]; n.Counter.GetValue() != float64(2*len(durations)+1) || n.Label[1].GetValue() != label {
			t.Fatalf("the counter is %v", n)
		}
		if families["go_goroutines"].Metric[0].Gauge.GetValue() < 1 || families["process_cpu_seconds_total"].Metric[0].Counter.GetValue() <= 0 {
			t.Fatalf("the process is %v", families)
		}
		if len(durations) == 0 {
			return
		}
		histogram := families["d_seconds"].Metric[0].Histogram
		for _, bucket := range histogram.Bucket {
			var want uint64
			for _, d := range durations {
				if d.Seconds() <= bucket.GetUpperBound() {
					want++
				}
			}
			if bucket.GetCumulativeCount() != want {
				t.Fatalf("want %d in %v", want, bucket)
			}
		}
		if last := histogram.Bucket[len(histogram.Bucket)-1]; !math.IsInf(last.GetUpperBound(), 1) || histogram.GetSampleCount() != uint64(len(durations)) || histogram.GetSampleSum() < 0 {
			t.Fatalf("the histogram is %v", histogram)
		}
	})
}
