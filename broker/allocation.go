package broker

import (
	"cmp"
	"context"
	"time"

	"perch/accounting"
	"perch/broker/nextstep"
)

// AllocationState is where an interactive allocation is in its life: "waiting",
// "running" or "ended".
type AllocationState string

const (
	allocationWaiting AllocationState = "waiting"
	allocationRunning AllocationState = "running"
	allocationEnded   AllocationState = "ended"
)

// Allocation is an interactive allocation. Its user queues it and the scheduler
// bills it: the broker watches, so it is up to a poll behind.
type Allocation struct {
	ID        int64
	Job       string
	User      string `gorm:"column:username"`
	Account   string
	Partition string `gorm:"column:partition_name"`
	// Reservation is the one of Perch's that it is in, which pays for it, or zero.
	Reservation int64 `gorm:"column:reservation_id"`
	State       AllocationState
	Nodes       int
	Rate        accounting.Amount
	// While it waits, Start and End are the scheduler's estimate, if it has one.
	// Both are zero for one that ended without having started.
	Start     time.Time `gorm:"column:start_at;serializer:epoch"`
	End       time.Time `gorm:"column:end_at;serializer:epoch"`
	IdleSince time.Time `gorm:"serializer:epoch"`
	// Ending is set by EndAllocation alone, so that no save of the reconciler's undoes it.
	Ending bool `gorm:"->"`

	// Cost is what its nodes have been worth so far, at the site's rate, and
	// BurnRate what each further hour adds. Perch charges neither.
	Cost     accounting.Amount `gorm:"-"`
	BurnRate accounting.Amount `gorm:"-"`
}

// allocationRow adds what only the reconciler needs.
type allocationRow struct {
	Allocation
	SeenAt     time.Time `gorm:"serializer:epoch"`
	RemindedAt time.Time `gorm:"serializer:epoch"` // of this idle spell
	Warned     bool      // of its end
}

func (allocationRow) TableName() string { return "allocations" }

func (a Allocation) priced(now time.Time) Allocation {
	if a.State != allocationEnded {
		a.BurnRate = accounting.Cost(int64(a.Nodes)*int64(time.Hour/time.Second), a.Rate)
	}
	if a.State != allocationWaiting && !a.Start.IsZero() {
		held := max(0, earlier(now, cmp.Or(a.End, now)).Sub(a.Start))
		a.Cost = accounting.Cost(int64(a.Nodes)*int64(held/time.Second), a.Rate)
	}
	return a
}

// Allocations lists the actor's interactive allocations, or everyone's for an
// admin. With live it leaves out those that have ended.
func (b *Broker) Allocations(ctx context.Context, who Actor, live bool, p Page) ([]Allocation, int64, error) {
	query := p.of(b.db.Read(ctx))
	if !b.IsAdmin(who.Name) {
		query = query.Where("username = ?", who.Name)
	}
	if live {
		query = query.Where("state IN ?", liveAllocations)
	}
	var rows []allocationRow
	err := query.Find(&rows).Error
	rows, next := cut(p, rows, func(r allocationRow) int64 { return r.ID })
	found := make([]Allocation, len(rows))
	for i, row := range rows {
		found[i] = row.priced(b.now())
	}
	return found, next, err
}

// EndAllocation has an interactive allocation's job cancelled, for its user or an
// admin. One that has ended is no error.
func (b *Broker) EndAllocation(ctx context.Context, who Actor, id int64) error {
	_, err := b.change(ctx, who, func(t *txn) (int64, error) {
		var row allocationRow
		if err := t.tx.Where("id = ?", id).Find(&row).Error; err != nil {
			return 0, err
		}
		if row.ID == 0 || row.User != who.Name && !b.IsAdmin(who.Name) {
			return 0, refuse(NotFound, "not_found", "you have no such interactive allocation").suggest(nextstep.Step{Action: nextstep.ListAllocations})
		}
		if row.Ending || row.State == allocationEnded {
			return 0, nil
		}
		t.urgent = true
		if err := t.tx.Exec("UPDATE allocations SET ending = ? WHERE id = ?", true, id).Error; err != nil {
			return 0, err
		}
		return 0, t.audit("allocation_ended", "", 0, "job "+row.Job+" of "+row.User)
	})
	return err
}

// AllocationTerms is what a user needs of the site to queue an allocation.
type AllocationTerms struct {
	Partition string
	Account   string // the project's, if it has one
	Rate      accounting.Amount
	Notices   bool // the site can tell its users anything
}

// AllocationTerms takes any partition, since it is the scheduler that admits
// jobs. The project is optional.
func (b *Broker) AllocationTerms(ctx context.Context, who Actor, project, partition string) (AllocationTerms, error) {
	partition = cmp.Or(partition, b.partition)
	terms := AllocationTerms{Partition: partition, Rate: b.policy.RateOf(partition), Notices: len(b.channels) > 0}
	if project == "" {
		return terms, nil
	}
	p, err := b.projectFor(b.db.Read(ctx), who, project, member)
	terms.Account = p.Account
	return terms, err
}

// withAllocation is noticeOf for a message about an allocation.
func (b *Broker) withAllocation(ctx context.Context, n Notice, m message) (_ Notice, current bool, err error) {
	var row allocationRow
	if err := b.db.Read(ctx).Take(&row, m.AllocationID).Error; err != nil {
		return n, false, err
	}
	n.Allocation = new(row.priced(b.now()))
	switch running := row.State == allocationRunning; m.Kind {
	case NoticeStarted:
		return n, running, nil
	case NoticeIdle: // only the latest of this spell
		return n, running && row.RemindedAt.Equal(m.CreatedAt), nil
	case NoticeEnding:
		return n, running && row.Warned, nil
	}
	return n, true, nil
}
