package reconciler

import (
	"sync"
	"time"
)

// Health is what this process's reconciler has done.
type Health struct {
	Leading bool
	// Successes and Failures count ticks. Failing is set if the last one failed.
	Successes, Failures int64
	Failing             bool
	LastSuccess         time.Time
}

type healthState struct {
	mu sync.Mutex
	Health
}

// Health returns the present counters, without I/O.
func (rc *Reconciler) Health() Health {
	rc.health.mu.Lock()
	defer rc.health.mu.Unlock()
	return rc.health.Health
}

func (p *healthState) setLeading(leading bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Leading = leading
}

func (p *healthState) ticked(now time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Failing = err != nil; p.Failing {
		p.Failures++
	} else {
		p.Successes, p.LastSuccess = p.Successes+1, now
	}
}
