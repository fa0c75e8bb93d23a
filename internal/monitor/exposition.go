package monitor

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// This file writes Prometheus's text format. Prometheus's own client would add a
// millisecond to the start of every command and agent, whether used or not.

// contentType names the format.
const contentType = "text/plain; version=0.0.4; charset=utf-8"

// The types of metric.
const (
	counter   = "counter"
	gauge     = "gauge"
	histogram = "histogram"
)

// labels is pairs of names and values, as they stand between the braces.
type labels string

// label takes only values from a small, fixed set of plain words: never users' text.
func label(name, value string) labels { return labels(name + "=" + strconv.Quote(value)) }

func (l labels) and(more labels) labels {
	return labels(strings.TrimPrefix(string(l+","+more), ","))
}

// page is one answer to a scrape.
type page struct{ io.Writer }

func (p page) head(kind, name, help string) {
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

func (p page) sample(name string, l labels, value float64) {
	if l != "" {
		name += "{" + string(l) + "}"
	}
	fmt.Fprintln(p, name, strconv.FormatFloat(value, 'f', -1, 64))
}

// one writes a metric that has no labels.
func (p page) one(kind, name, help string, value float64) {
	p.many(kind, name, help, map[labels]float64{"": value})
}

func (p page) many(kind, name, help string, values map[labels]float64) {
	p.head(kind, name, help)
	for _, l := range slices.Sorted(maps.Keys(values)) {
		p.sample(name, l, values[l])
	}
}

// counters is a counter for each set of labels.
type counters struct {
	mu     sync.Mutex
	values map[labels]float64
}

func (c *counters) add(l labels, amount float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil {
		c.values = map[labels]float64{}
	}
	c.values[l] += amount
}

func (c *counters) write(p page, name, help string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.many(counter, name, help, c.values)
}

// bounds, in seconds, reach from a read of one row to a scheduler that times out.
var bounds = [...]float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30}

// timings is a histogram of durations for each set of labels.
type timings struct {
	mu     sync.Mutex
	series map[labels]timing
}

type timing struct {
	within     [len(bounds)]float64
	count, sum float64
}

func (t *timings) observe(l labels, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.series == nil {
		t.series = map[labels]timing{}
	}
	s := t.series[l]
	s.count++
	s.sum += took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			s.within[i]++
		}
	}
	t.series[l] = s
}

func (t *timings) write(p page, name, help string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.head(histogram, name, help)
	for _, l := range slices.Sorted(maps.Keys(t.series)) {
		s := t.series[l]
		for i, bound := range bounds {
			p.sample(name+"_bucket", l.and(label("le", fmt.Sprint(bound))), s.within[i])
		}
		p.sample(name+"_bucket", l.and(label("le", "+Inf")), s.count)
		p.sample(name+"_sum", l, s.sum)
		p.sample(name+"_count", l, s.count)
	}
}
