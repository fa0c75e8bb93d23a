package broker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"
)

// Pulse is what this process's reconciler has done.
type Pulse struct {
	Leading bool
	// Successes and Failures count its passes. Failing is about the latest.
	Successes, Failures int64
	Failing             bool
	LastSuccess         time.Time
}

type pulse struct {
	mu sync.Mutex
	Pulse
}

// Pulse does no I/O.
func (b *Broker) Pulse() Pulse {
	b.pulse.mu.Lock()
	defer b.pulse.mu.Unlock()
	return b.pulse.Pulse
}

func (p *pulse) setLeading(leading bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Leading = leading
}

func (p *pulse) ticked(now time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Failing = err != nil; p.Failing {
		p.Failures++
	} else {
		p.Successes, p.LastSuccess = p.Successes+1, now
	}
}

// Census counts what the database holds. Each state and channel is in it, also
// with a count of 0.
type Census struct {
	Reservations map[State]int64
	Nodes        map[State]int64 // of the live states
	Inspections  map[InspectionState]int64
	ReportBytes  int64
	Outbox       map[string]Backlog // by channel
}

// Backlog is the notices that wait for one channel.
type Backlog struct {
	Messages int64
	Oldest   time.Duration
}

// Census is for monitoring, and names nobody.
func (b *Broker) Census(ctx context.Context) (c Census, err error) {
	db := b.db.Read(ctx)
	var faults [5]error
	c.Reservations, faults[0] = byState(db.Model(&record{}), "count(*)", slices.Concat(live, []State{Released, Ended, Cancelled, Failed, Denied, Lapsed}))
	c.Nodes, faults[1] = byState(db.Model(&record{}).Where("state IN ?", live), "sum(nodes)", live)
	c.Inspections, faults[2] = byState(db.Model(&Inspection{}), "count(*)", []InspectionState{InspectionRunning, InspectionDone, InspectionFailed})
	c.ReportBytes, faults[3] = reportBytes(db.Model(&Inspection{}))
	c.Outbox, faults[4] = b.backlogs(db)
	return c, errors.Join(faults[:]...)
}

func byState[S ~string](rows *gorm.DB, total string, states []S) (map[S]int64, error) {
	var groups []struct {
		State string
		Total int64
	}
	err := rows.Select("state, CAST(" + total + " AS BIGINT) AS total").Group("state").Scan(&groups).Error
	totals := map[S]int64{}
	for _, state := range states {
		totals[state] = 0
	}
	for _, group := range groups {
		totals[S(group.State)] = group.Total
	}
	return totals, err
}

func reportBytes(inspections *gorm.DB) (size int64, err error) {
	err = inspections.Select("CAST(coalesce(sum(length(report)), 0) AS BIGINT)").Scan(&size).Error
	return size, err
}

func (b *Broker) backlogs(db *gorm.DB) (map[string]Backlog, error) {
	var groups []struct {
		Channel         string
		Messages, Since int64
	}
	err := db.Raw("SELECT channel, count(*) AS messages, min(created_at) AS since FROM outbox GROUP BY channel").Scan(&groups).Error
	backlogs := map[string]Backlog{}
	for _, c := range b.couriers {
		backlogs[c.Channel] = Backlog{}
	}
	for _, group := range groups {
		backlogs[group.Channel] = Backlog{group.Messages, max(0, b.now().Sub(time.Unix(group.Since, 0)))}
	}
	return backlogs, err
}
