// Package metrics keeps a daemon's counters and health checks, and writes them in Prometheus's text format.
//
// No label's values may come from a peer or grow with the fleet. Names start with brine_, counters end
// in _total, and units are seconds and bytes. A nil *Registry hands out instruments that nobody reads.
package metrics

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Kind is a metric's type.
type Kind string

// The kinds that Collect takes.
const (
	KindCounter Kind = "counter"
	KindGauge   Kind = "gauge"
)

// Emit reports one series. Labels are pairs of a name and a value.
type Emit func(amount float64, labels ...string)

type family struct {
	name, help string
	kind       Kind
	collect    func(series func(suffix string) Emit)
}

// Registry holds metrics and health checks. It is safe for concurrent use.
type Registry struct {
	mu       sync.Mutex
	families []family
	checks   []check
}

// New returns an empty registry.
func New() *Registry { return &Registry{} }

func (r *Registry) add(f family) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.families = append(r.families, f)
}

// Collect has each scrape call collect, which must be quick. A name may be collected more than once, with different labels.
func (r *Registry) Collect(kind Kind, name, help string, collect func(Emit)) {
	r.add(family{name, help, kind, func(series func(string) Emit) { collect(series("")) }})
}

// Gauge has each scrape call read, so that a queue's depth costs nothing between scrapes.
func (r *Registry) Gauge(name, help string, read func() float64, labels ...string) {
	r.Collect(KindGauge, name, help, func(emit Emit) { emit(read(), labels...) })
}

// Counter only rises.
type Counter struct{ count atomic.Int64 }

// Inc adds one.
func (c *Counter) Inc() { c.count.Add(1) }

// Add adds n, which is not negative.
func (c *Counter) Add(n int) { c.count.Add(int64(n)) }

// Counter returns a new series. Labels are pairs of a name and a value; ask for one name again with other labels.
func (r *Registry) Counter(name, help string, labels ...string) *Counter {
	c := new(Counter)
	r.Collect(KindCounter, name, help, func(emit Emit) { emit(float64(c.count.Load()), labels...) })
	return c
}

// Counters are the series of one metric, by the value of one label.
type Counters struct {
	by    map[string]*Counter
	other Counter
}

// Counters returns a series for each of values. All else is counted as "other", which shows once it has happened.
func (r *Registry) Counters(name, help, label string, values ...string) *Counters {
	c := &Counters{by: map[string]*Counter{}}
	for _, v := range values {
		c.by[v] = r.Counter(name, help, label, v)
	}
	r.Collect(KindCounter, name, help, func(emit Emit) {
		if n := c.other.count.Load(); n > 0 {
			emit(float64(n), label, "other")
		}
	})
	return c
}

// With returns the series of a label's value, which may be a peer's text.
func (c *Counters) With(value string) *Counter {
	if counter, known := c.by[value]; known {
		return counter
	}
	return &c.other
}

// Histogram sorts durations into buckets.
type Histogram struct {
	bounds []time.Duration
	counts []atomic.Int64 // the last is past every bound
	sum    atomic.Int64   // in microseconds, since nanoseconds of a large fleet would overflow
}

// Histogram returns a histogram with the given upper bounds, which rise.
func (r *Registry) Histogram(name, help string, bounds ...time.Duration) *Histogram {
	h := &Histogram{bounds: bounds, counts: make([]atomic.Int64, len(bounds)+1)}
	r.add(family{name, help, "histogram", h.collect})
	return h
}

// Observe counts one duration.
func (h *Histogram) Observe(took time.Duration) {
	bucket, _ := slices.BinarySearch(h.bounds, took)
	h.counts[bucket].Add(1)
	h.sum.Add(took.Microseconds())
}

func (h *Histogram) collect(series func(suffix string) Emit) {
	var total float64
	for i := range h.counts {
		bound := "+Inf"
		if i < len(h.bounds) {
			bound = strconv.FormatFloat(h.bounds[i].Seconds(), 'f', -1, 64)
		}
		total += float64(h.counts[i].Load())
		series("_bucket")(total, "le", bound)
	}
	series("_sum")(float64(h.sum.Load()) / 1e6)
	series("_count")(total)
}
