package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"perch/scheduler"
)

var liveAllocations = []AllocationState{allocationWaiting, allocationRunning}

// noteEvery is how often an allocation is saved only to note that it still
// runs. It bounds the error in the end of one that ends while Perch is down.
const noteEvery = time.Minute

// sighting is an allocation as one look leaves it, and what its user is to be told.
type sighting struct {
	allocationRow
	notices []NoticeKind
}

// watchAllocations follows the interactive allocations in a look, and cancels
// those that EndAllocation has marked.
func (t *tick) watchAllocations(ctx context.Context, records []*record, l *look) error {
	var rows []allocationRow
	if err := t.db.Read(ctx).Where("state IN ?", liveAllocations).Find(&rows).Error; err != nil {
		return err
	}
	return errors.Join(t.recordAllocations(ctx, rows, records, l), t.endAllocations(ctx, rows, l))
}

func (t *tick) endAllocations(ctx context.Context, rows []allocationRow, l *look) error {
	var jobs []string
	for _, row := range rows {
		// After an outage, the id could be that of another job.
		its := func(j scheduler.Job) bool { return row.isOf(j) && j.State != scheduler.Ending }
		if row.Ending && slices.ContainsFunc(l.jobs, its) {
			jobs = append(jobs, row.Job)
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	if err := t.lease.Check(ctx); err != nil {
		return err
	}
	return t.scheduler.CancelJobs(ctx, jobs)
}

func (row allocationRow) isOf(j scheduler.Job) bool {
	return j.Interactive() && j.ID == row.Job && storable(j.User) == row.User
}

// recordAllocations writes only what has changed.
func (b *Broker) recordAllocations(ctx context.Context, rows []allocationRow, records []*record, l *look) error {
	unseen := map[string]allocationRow{}
	for _, row := range rows {
		unseen[row.Job] = row
	}
	var changed []sighting
	now, seen := b.now(), map[string]bool{}
	for _, j := range l.jobs {
		if !j.Interactive() || j.State == scheduler.Ending || seen[j.ID] {
			continue
		}
		var was allocationRow
		if row := unseen[j.ID]; row.isOf(j) {
			was = row
			delete(unseen, j.ID)
		}
		seen[j.ID] = true
		if s := b.sight(was, j, records, l, now); !s.same(was) {
			changed = append(changed, s)
		}
	}
	for _, row := range unseen {
		changed = append(changed, row.ended(now, noteEvery+2*b.poll))
	}
	if len(changed) == 0 {
		return nil
	}
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		t.now = now // an idle notice is known by its time
		for _, s := range changed {
			if err := t.tx.Save(&s.allocationRow).Error; err != nil {
				return 0, err
			}
			for _, kind := range s.notices {
				if err := t.send(message{Kind: kind, AllocationID: s.ID}, s.User); err != nil {
					return 0, err
				}
			}
		}
		return 0, nil
	})
	return err
}

func (s sighting) same(was allocationRow) bool { return len(s.notices) == 0 && s.allocationRow == was }

// sight brings a row, which is zero for a new allocation, up to date with its job.
func (b *Broker) sight(was allocationRow, j scheduler.Job, records []*record, l *look, now time.Time) sighting {
	s := sighting{allocationRow: was}
	s.Job, s.User, s.Account, s.Partition = j.ID, storable(j.User), storable(j.Account), storable(j.Partition)
	s.State, s.Nodes, s.Rate = allocationWaiting, max(j.Size, len(j.Nodes)), b.policy.RateOf(j.Partition)
	s.Start, s.End = wholeSecond(j.Start), wholeSecond(j.End)
	if j.Reservation != "" {
		s.enclose(j.Reservation, records, l)
	}
	if j.State == scheduler.Pending {
		return s
	}
	if s.State = allocationRunning; was.State != allocationRunning {
		s.notices = append(s.notices, NoticeStarted)
	}
	if now.Sub(s.SeenAt) >= noteEvery {
		s.SeenAt = now
	}
	s.remindIdle(j.Idle(), b.reminders, now)
	s.warnOfEnd(b.reminders, now)
	return s
}

// enclose notes the reservation that an allocation is in, and so ends with.
func (s *sighting) enclose(handle string, records []*record, l *look) {
	for _, r := range l.reservations {
		if end := wholeSecond(r.End); r.Handle == handle {
			s.End = earlier(cmp.Or(s.End, end), end)
		}
	}
	for _, r := range records {
		if r.Book.Held.Handle == handle {
			s.Reservation, s.Rate = r.ID, r.Rate
		}
	}
}

func (s *sighting) remindIdle(idle bool, c Reminders, now time.Time) {
	if !idle {
		s.IdleSince, s.RemindedAt = time.Time{}, time.Time{}
		return
	}
	s.IdleSince = cmp.Or(s.IdleSince, now)
	due := s.IdleSince.Add(c.IdleAfter.Duration())
	if !s.RemindedAt.IsZero() {
		due = s.RemindedAt.Add(cmp.Or(c.RepeatEvery, c.IdleAfter).Duration())
	}
	if c.IdleAfter > 0 && !now.Before(due) {
		s.RemindedAt, s.notices = now, append(s.notices, NoticeIdle)
	}
}

// warnOfEnd warns once, and again if the end has been moved. A short allocation
// is warned half-way through.
func (s *sighting) warnOfEnd(c Reminders, now time.Time) {
	before := min(c.BeforeEnd.Duration(), s.End.Sub(s.Start)/2)
	near := !s.End.IsZero() && before > 0 && s.End.Sub(now) <= before
	if near && !s.Warned {
		s.notices = append(s.notices, NoticeEnding)
	}
	s.Warned = near
}

// ended closes the row of a job that has gone. It ended just now, unless it was
// last seen longer ago than watched.
func (row allocationRow) ended(now time.Time, watched time.Duration) sighting {
	if now.Sub(row.SeenAt) > watched {
		now = row.SeenAt
	}
	if row.End = earlier(cmp.Or(row.End, now), now); row.State == allocationWaiting {
		row.Start, row.End = time.Time{}, time.Time{}
	}
	row.State, row.IdleSince = allocationEnded, time.Time{}
	return sighting{row, []NoticeKind{NoticeFinished}}
}
