package faults

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"perch/test/testcluster"
)

// steppedPerch builds the server with internal/server/steppedclock.go, once.
var steppedPerch struct {
	sync.Once
	path string
}

// clock is the servers' clock: the host's plus an offset. It remembers every
// offset, so that the audit knows what a server can have read at any time.
type clock struct {
	file  string
	mu    sync.Mutex
	steps []clockStep
}

// clockStep is a period in which an offset may have been in force. The last has no end.
type clockStep struct {
	period
	offset time.Duration
}

// period is an interval on the host's clock. A zero end is open.
type period struct{ from, to time.Time }

func newClock(t *testing.T) *clock {
	steppedPerch.Do(func() {
		steppedPerch.path = filepath.Join(testcluster.Dir(t), "perch")
		testcluster.Build(t, steppedPerch.path, "-tags=steppedclock", "-ldflags=-s")
	})
	c := &clock{file: filepath.Join(testcluster.Dir(t), "offset")}
	c.set(0)
	return c
}

func (c *clock) set(offset time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := clockStep{period{from: time.Now()}, offset}
	check(os.WriteFile(c.file+".new", []byte(offset.String()), 0o644))
	check(os.Rename(c.file+".new", c.file))
	if len(c.steps) > 0 {
		// A server may read the offset, and the host's clock a moment later.
		c.steps[len(c.steps)-1].to = time.Now().Add(100 * time.Millisecond)
	}
	c.steps = append(c.steps, next)
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.steps[len(c.steps)-1].offset)
}

// overlaps returns the parts of the steps that lie in p.
func (c *clock) overlaps(p period) (parts []clockStep) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.steps {
		to := time.Now()
		for _, end := range []time.Time{p.to, e.to} {
			if !end.IsZero() && end.Before(to) {
				to = end
			}
		}
		if e.from.Before(p.from) {
			e.from = p.from
		}
		if e.to = to; !e.to.Before(e.from) {
			parts = append(parts, e)
		}
	}
	return parts
}

// readings lists the Unix times that a server can have read during p.
func (c *clock) readings(p period) (all []int64) {
	for _, e := range c.overlaps(p) {
		for at := e.from.Add(e.offset).Unix(); at <= e.to.Add(e.offset).Unix(); at++ {
			all = append(all, at)
		}
	}
	return all
}

// wrongDuring reports whether the clock was stepped at any time in p.
func (c *clock) wrongDuring(p period) bool {
	for _, e := range c.overlaps(p) {
		if e.offset != 0 {
			return true
		}
	}
	return false
}
