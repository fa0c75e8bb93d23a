package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"perch/internal/database"
)

// maxRounds ends a tick in which users keep changing their minds. A round does
// one write for each reservation, and the next reads it back.
const maxRounds = 8

// tick is one pass of the reconciler: read, plan, save, write, and again until
// nothing is left to write.
type tick struct {
	*Broker
	lease *database.Lease
	// tried holds the outcome of each write of this tick, so that none is made twice.
	tried map[string]error
	next  time.Time
	began time.Time

	// These are of the present round.
	records []*record
	moved   bool // a booking is no longer where the look shows it
}

// term is what a leader remembers from tick to tick.
type term struct {
	began time.Time
	// recordsReadAt is when it last read the scheduler's job records.
	recordsReadAt time.Time
}

// reconcile brings the scheduler and the records into line, as far as it can.
// It returns when time alone will next change something, or zero.
func (b *Broker) reconcile(ctx context.Context, lease *database.Lease) (time.Time, error) {
	t := &tick{Broker: b, lease: lease, tried: map[string]error{}, began: b.clock()}
	for range maxRounds {
		if again, err := t.round(ctx); err != nil || !again {
			return t.next, err
		}
	}
	return b.now(), nil
}

func (t *tick) round(ctx context.Context) (again bool, err error) {
	// The records are read first, so that the look is at least as new as they are.
	records, err := t.due(ctx)
	if err != nil {
		return false, err
	}
	l, silence := t.observe(ctx, records...)
	if l != nil {
		t.warnOfPartitions(l)
		l = t.lookCloser(ctx, records, *l)
		if err := t.saveJobRecords(ctx, records, l); err != nil {
			return false, err
		}
		t.warn(ctx, "cannot follow the interactive allocations", t.watchAllocations(ctx, records, l))
	}
	limits := t.readLimits(ctx, records, l)
	now := t.now()
	var plans []*plan
	var seen, closed []int64
	t.next, t.records, t.moved = time.Time{}, records, false
	for _, r := range records {
		current := *r
		if fresh, read := limits[r.ID]; read {
			current.Book.Limits = fresh
		}
		p := makePlan(&current, l, now, t.lease.Term, t.policy, t.reminders)
		if !p.next.IsZero() {
			t.next = earlier(cmp.Or(t.next, p.next), p.next)
		}
		if p.changes(r) {
			if saved, err := t.savePlan(ctx, p); err != nil {
				return false, err
			} else if !saved {
				again = true
				continue
			}
		} else if p.record.State == Active && p.record.SeenAt.After(r.SeenAt) {
			seen = append(seen, r.ID)
		}
		if !r.State.Live() && l != nil && l.ran != nil && !slices.ContainsFunc(l.runsIn(r), func(j Job) bool { return j.End.IsZero() }) {
			closed = append(closed, r.ID)
		}
		plans = append(plans, p)
	}
	if l == nil {
		return false, fmt.Errorf("read the scheduler: %w", silence)
	}
	if err := errors.Join(t.mark(ctx, seen, "seen_at = ?", now.Unix()), t.mark(ctx, closed, "closing = ?", false)); err != nil {
		return false, err
	}
	// Leftovers go first: their nodes may be what a create needs.
	wrote, err := t.removeLeftovers(ctx, l)
	if err != nil {
		return false, err
	}
	slices.SortStableFunc(plans, func(a, b *plan) int { return a.urgency() - b.urgency() })
	for _, p := range plans {
		did, err := t.carryOut(ctx, p)
		if err != nil {
			return false, err
		}
		wrote = wrote || did
		t.preflight(ctx, p.record)
	}
	return again || wrote, nil
}

// lookCloser adds what only the reconciler needs to a look.
func (t *tick) lookCloser(ctx context.Context, records []*record, l look) *look {
	l.leadingSince, l.ran, l.jobLimits = t.term.began, t.readJobRecords(ctx, records), t.readJobLimits(ctx, records, &l)
	return &l
}

// due loads the reservations that the scheduler or the time can change, and
// those that are over but may have jobs that are not on record yet.
func (t *tick) due(ctx context.Context) ([]*record, error) {
	var approved, pending, closing []*record
	db := t.db.Read(ctx)
	if err := db.Where("state IN ?", append([]State{Releasing}, holding...)).Order("id").Find(&approved).Error; err != nil {
		return nil, err
	}
	// A pending one is to lapse soon, or is owed the reminder of that.
	soon, before := t.now().Add(t.poll).Unix(), int64(t.reminders.BeforeLapse.Duration()/time.Second)
	err := db.Where("lapses_at <= ? OR NOT lapse_reminded AND lapses_at <= ? AND lapses_at > requested_at + ?", soon, soon+before, before).
		Where("state = ?", Pending).Find(&pending).Error
	if err == nil {
		err = db.Where("closing").Find(&closing).Error
	}
	return slices.Concat(approved, pending, slices.DeleteFunc(closing, func(r *record) bool { return r.State.Live() })), err
}

// changes reports whether the plan's record must be saved. That it was seen
// again is no reason, unless a delete is to follow: mark notes that for all
// at once.
func (p *plan) changes(was *record) bool {
	now := *p.record
	beforeDelete := now.State == Releasing && was.SeenAt.Before(was.ReleasedAt)
	if clockIsBack := now.SeenAt.After(p.now); !beforeDelete && !clockIsBack {
		now.SeenAt = was.SeenAt
	}
	return len(p.news) > 0 || !reflect.DeepEqual(&now, was)
}

// urgency puts what frees nodes before what takes them.
func (p *plan) urgency() int {
	if p.record.State == Approved {
		return 1
	}
	return 0
}

// savePlan reports false if someone changed the record after it was read.
func (t *tick) savePlan(ctx context.Context, p *plan) (saved bool, err error) {
	_, err = t.change(ctx, perch, func(t *txn) (int64, error) {
		var stored record
		if err := t.tx.Select("revision", "users", "state").Take(&stored, p.record.ID).Error; err != nil {
			return 0, err
		}
		if saved = stored.Revision == p.record.Revision; !saved {
			return 0, nil
		}
		if !slices.Equal(stored.Users, p.record.Users) {
			if err := t.saveGuests(p.record); err != nil {
				return 0, err
			}
		}
		if p.record.State == Approved && p.record.SchedulerName == "" {
			if err := t.giveName(p.record); err != nil {
				return 0, err
			}
		}
		if state := p.record.State; state != stored.State && (state == Released || state == Ended) {
			if err := t.tx.Exec("UPDATE reservations SET closing = ? WHERE id = ?", true, p.record.ID).Error; err != nil {
				return 0, err
			}
		}
		return 0, t.save(p.record, p.news...)
	})
	return saved, err
}

// mark sets a column that no plan depends on, for many reservations at once.
func (t *tick) mark(ctx context.Context, ids []int64, assignment string, value any) error {
	for some := range slices.Chunk(ids, 5000) {
		_, err := t.change(ctx, perch, func(t *txn) (int64, error) {
			return 0, t.tx.Exec("UPDATE reservations SET "+assignment+" WHERE id IN ?", value, some).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// amend changes a record as it is now, outside any plan.
func (t *tick) amend(ctx context.Context, id int64, change func(*record) happening) error {
	_, err := t.change(ctx, perch, func(t *txn) (int64, error) {
		var r record
		if err := t.tx.Take(&r, id).Error; err != nil {
			return 0, err
		}
		return 0, t.save(&r, change(&r))
	})
	return err
}
