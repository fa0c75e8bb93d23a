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
	"perch/scheduler"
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
}

// reconcile brings the scheduler and the records into line, as far as it can.
// It returns when time alone will next change something, or zero.
func (b *Broker) reconcile(ctx context.Context, lease *database.Lease) (time.Time, error) {
	t := &tick{Broker: b, lease: lease, tried: map[string]error{}}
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
		if err := t.recordJobs(ctx, records, l); err != nil {
			return false, err
		}
		t.warn(ctx, "cannot follow the interactive allocations", t.watchAllocations(ctx, records, l))
	}
	now := t.now()
	var plans []*plan
	var seen []int64
	t.next = time.Time{}
	for _, r := range records {
		p := makePlan(r, l, now, t.lease.Term, t.policy, t.reminders)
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
		plans = append(plans, p)
	}
	if l == nil {
		return false, fmt.Errorf("read the scheduler: %w", silence)
	}
	if err := t.markSeen(ctx, seen, now); err != nil {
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

// due loads the reservations that the scheduler or the time can change.
func (t *tick) due(ctx context.Context) ([]*record, error) {
	var approved, pending []*record
	db := t.db.Read(ctx)
	if err := db.Where("state IN ?", append([]State{Releasing}, holding...)).Order("id").Find(&approved).Error; err != nil {
		return nil, err
	}
	// A pending one is to lapse soon, or is owed the reminder of that.
	soon, before := t.now().Add(t.poll).Unix(), int64(t.reminders.BeforeLapse.Duration()/time.Second)
	err := db.Where("lapses_at <= ? OR NOT lapse_reminded AND lapses_at <= ? AND lapses_at > requested_at + ?", soon, soon+before, before).
		Where("state = ?", Pending).Find(&pending).Error
	return append(approved, pending...), err
}

// changes reports whether the plan's record must be saved. That it was seen
// again is no reason, unless a delete is to follow: markSeen notes that for all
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
		if err := t.tx.Select("revision", "users").Take(&stored, p.record.ID).Error; err != nil {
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
		return 0, t.save(p.record, p.news...)
	})
	return saved, err
}

func (t *tick) markSeen(ctx context.Context, ids []int64, now time.Time) error {
	for some := range slices.Chunk(ids, 5000) {
		_, err := t.change(ctx, perch, func(t *txn) (int64, error) {
			return 0, t.tx.Exec("UPDATE reservations SET seen_at = ? WHERE id IN ?", now.Unix(), some).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// carryOut makes the first of a plan's writes that this tick has not tried, and
// undoes the change behind one that is refused or has no effect.
func (t *tick) carryOut(ctx context.Context, p *plan) (did bool, err error) {
	r := p.record
	for _, w := range p.writes {
		outcome, fresh := t.try(ctx, r, w)
		refusal, refused := errors.AsType[*scheduler.Refusal](outcome)
		if !fresh && outcome == nil && w.aspect != remove {
			refusal, refused = &scheduler.Refusal{Reason: "the scheduler accepted the change, but does not show it"}, true
		}
		// A duplicate is our own earlier create, and what is missing is dealt with as vanished.
		final := refused && refusal.Cause != scheduler.Duplicate && refusal.Cause != scheduler.Missing
		if final && p.recovering() {
			// A scheduler that has just restarted denies whatever needs nodes, until they report back.
			final = w.aspect != create && refusal.Cause != scheduler.Busy
		}
		if final {
			if news, undone := r.refused(w.aspect, refusal, t.now()); undone {
				_, err := t.savePlan(ctx, &plan{record: r, news: []happening{news}})
				return true, err
			}
		}
		if fresh {
			return true, nil
		}
	}
	return false, nil
}

// try makes a write unless this tick has made the same one, and returns its outcome.
func (t *tick) try(ctx context.Context, r *record, w write) (outcome error, fresh bool) {
	ids := make([]string, len(w.jobs))
	for i, j := range w.jobs {
		ids[i] = j.ID
	}
	key := fmt.Sprint(w.aspect, w.have.Handle, w.want, ids, r.Book.JobEnds)
	if outcome, done := t.tried[key]; done {
		return outcome, false
	}
	// This leaves a leader that is paused at most one late command, which echo.go deals with.
	if outcome = t.lease.Check(ctx); outcome == nil {
		outcome = t.perform(ctx, r, w, ids)
	}
	t.tried[key] = outcome
	if name := cmp.Or(w.have.Name, r.SchedulerName); outcome != nil {
		t.log.Warn("the scheduler did not "+string(w.aspect), "name", name, "error", outcome)
	} else {
		t.log.Info("asked the scheduler to "+string(w.aspect), "name", name)
	}
	return outcome, true
}

func (t *tick) perform(ctx context.Context, r *record, w write, jobIDs []string) error {
	switch w.aspect {
	case create:
		return t.scheduler.Create(ctx, w.want)
	case remove:
		if len(jobIDs) > 0 {
			if err := t.scheduler.CancelJobs(ctx, jobIDs); err != nil {
				return err
			}
		}
		return t.scheduler.Delete(ctx, w.have)
	case setJobEnds:
		var failures []error
		for _, j := range w.jobs {
			failures = append(failures, t.scheduler.SetJobEnd(ctx, j, r.Book.JobEnds[j.ID]))
		}
		return errors.Join(failures...)
	}
	return t.scheduler.Update(ctx, w.have, w.want)
}
