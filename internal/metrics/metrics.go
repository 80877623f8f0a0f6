// Package metrics counts, and writes Prometheus's text format. Prometheus's own client would add
// its initialisation to the start of every hook.
package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ContentType is that of Append's text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// bounds are every histogram's, in seconds.
var bounds = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 60, math.MaxFloat64}

// A Registry holds families of series. Its zero value is ready, and all of it is safe for concurrent use.
type Registry struct {
	mu       sync.Mutex
	families map[string]*Family
}

// A Family is the series of one name. It never forgets one, so its labels' values must come from a small set.
type Family struct {
	kind, name, help string
	labels           []string

	mu     sync.RWMutex
	series map[labelValues]*Series
}

type labelValues [2]string

// A Series is a number, which for a histogram is the sum.
type Series struct {
	bits    atomic.Uint64
	buckets *[len(bounds)]atomic.Uint64
}

// Counter returns the family of a name, which has at most two labels. Gauge and Histogram do likewise.
func (r *Registry) Counter(name, help string, labels ...string) *Family {
	return r.family("counter", name, help, labels)
}

// Gauge is for a number that can fall.
func (r *Registry) Gauge(name, help string, labels ...string) *Family {
	return r.family("gauge", name, help, labels)
}

// Histogram is for durations.
func (r *Registry) Histogram(name, help string, labels ...string) *Family {
	return r.family("histogram", name, help, labels)
}

func (r *Registry) family(kind, name, help string, labels []string) *Family {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.families == nil {
		r.families = map[string]*Family{}
	}
	if r.families[name] == nil {
		r.families[name] = &Family{kind: kind, name: name, help: help, labels: labels, series: map[labelValues]*Series{}}
	}
	return r.families[name]
}

// With returns the series that has these values for the family's labels.
func (f *Family) With(values ...string) *Series {
	var key labelValues
	copy(key[:], values)
	f.mu.RLock()
	series := f.series[key]
	f.mu.RUnlock()
	if series != nil {
		return series
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.series[key] == nil {
		f.series[key] = &Series{}
		if f.kind == "histogram" {
			f.series[key].buckets = new([len(bounds)]atomic.Uint64)
		}
	}
	return f.series[key]
}

// Sum adds up the series that have a value for a label.
func (f *Family) Sum(label, value string) (sum float64) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for key, series := range f.series {
		if key[slices.Index(f.labels, label)] == value {
			sum += series.Value()
		}
	}
	return sum
}

// Set is for a series whose number is kept elsewhere.
func (s *Series) Set(value float64) { s.bits.Store(math.Float64bits(value)) }

// Add may take a gauge down.
func (s *Series) Add(n float64) {
	for old := s.bits.Load(); !s.bits.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+n)); {
		old = s.bits.Load()
	}
}

// Value returns the number.
func (s *Series) Value() float64 { return math.Float64frombits(s.bits.Load()) }

// Observe adds to a histogram. A negative duration, as between two machines' clocks, counts as 0.
func (s *Series) Observe(d time.Duration) {
	seconds := max(0, d).Seconds()
	bucket, _ := slices.BinarySearch(bounds[:], seconds)
	s.buckets[bucket].Add(1)
	s.Add(seconds)
}

// Append writes every family, in order of name.
func (r *Registry) Append(text []byte) []byte {
	r.mu.Lock()
	families := slices.SortedFunc(maps.Values(r.families), func(a, b *Family) int { return cmp.Compare(a.name, b.name) })
	r.mu.Unlock()
	for _, family := range families {
		text = family.append(text)
	}
	return text
}

func (f *Family) append(text []byte) []byte {
	f.mu.RLock()
	all := maps.Clone(f.series)
	f.mu.RUnlock()
	text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
	sample := func(suffix string, value float64, pairs ...string) {
		if text = append(append(text, f.name...), suffix...); len(pairs) > 0 {
			text = fmt.Appendf(text, "{%s}", strings.Join(pairs, ","))
		}
		text = append(strconv.AppendFloat(append(text, ' '), value, 'f', -1, 64), '\n')
	}
	for _, key := range slices.SortedFunc(maps.Keys(all), func(a, b labelValues) int { return slices.Compare(a[:], b[:]) }) {
		series, pairs := all[key], make([]string, len(f.labels))
		for i, label := range f.labels {
			pairs[i] = label + `="` + escape(key[i]) + `"`
		}
		if series.buckets == nil {
			sample("", series.Value(), pairs...)
			continue
		}
		var count float64
		for i, bound := range bounds {
			if count += float64(series.buckets[i].Load()); i == len(bounds)-1 {
				bound = math.Inf(1)
			}
			sample("_bucket", count, append(pairs, fmt.Sprintf(`le="%v"`, bound))...)
		}
		sample("_sum", series.Value(), pairs...)
		sample("_count", count, pairs...)
	}
	return text
}

func escape(value string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`), "\n", `\n`)
}
