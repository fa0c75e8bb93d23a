package interactive

import (
	"cmp"
	"context"
	"slices"
	"time"

	"perch/broker/access"
	"perch/broker/cluster"
	"perch/broker/input"
	"perch/broker/internal/times"
	"perch/broker/policy"
	"perch/broker/reservation"
	"perch/broker/store"
	"perch/scheduler"
)

var liveAllocations = []State{Waiting, Running}

// noteEvery is how often an allocation is saved only to note that it still
// runs. It bounds the error in the end of one that ends while Perch is down.
const noteEvery = time.Minute

// Follow brings the allocations up to date with a snapshot. It returns the
// jobs of those that End has marked, for the reconciler to cancel.
func (s *Service) Follow(ctx context.Context, records []*reservation.Record, snap *cluster.Snapshot) (toCancel []string, err error) {
	var rows []allocationRow
	if err := s.store.DB.Read(ctx).Where("state IN ?", liveAllocations).Find(&rows).Error; err != nil {
		return nil, err
	}
	for _, row := range rows {
		// After an outage, the id could be that of another job.
		its := func(j scheduler.Job) bool { return row.isOf(j) && j.State != scheduler.Ending }
		if row.Ending && slices.ContainsFunc(snap.Jobs, its) {
			toCancel = append(toCancel, row.Job)
		}
	}
	return toCancel, s.record(ctx, rows, records, snap)
}

func (row allocationRow) isOf(j scheduler.Job) bool {
	return j.Interactive() && j.ID == row.Job && input.Storable(j.User) == row.User
}

func (s update) same(was allocationRow) bool { return len(s.notices) == 0 && s.allocationRow == was }

// enclose notes the reservation that an allocation is in, and so ends with.
func (s *update) enclose(handle string, records []*reservation.Record, snap *cluster.Snapshot) {
	for _, r := range snap.Reservations {
		if end := times.WholeSecond(r.End); r.Handle == handle {
			s.End = times.Earlier(cmp.Or(s.End, end), end)
		}
	}
	for _, r := range records {
		if r.Tracking.Confirmed.Handle == handle {
			s.Reservation, s.Rate = r.ID, r.Rate
		}
	}
}

func (s *update) remindIdle(idle bool, c policy.Reminders, now time.Time) {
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
		s.RemindedAt, s.notices = now, append(s.notices, reservation.NoticeIdle)
	}
}

// warnOfEnd warns once, and again if the end has been moved. A short allocation
// is warned half-way through.
func (s *update) warnOfEnd(c policy.Reminders, now time.Time) {
	before := min(c.BeforeEnd.Duration(), s.End.Sub(s.Start)/2)
	near := !s.End.IsZero() && before > 0 && s.End.Sub(now) <= before
	if near && !s.Warned {
		s.notices = append(s.notices, reservation.NoticeEnding)
	}
	s.Warned = near
}

// ended closes the row of a job that has gone. It ended just now, unless it was
// last seen longer ago than watched.
func (row allocationRow) ended(now time.Time, watched time.Duration) update {
	if now.Sub(row.SeenAt) > watched {
		now = row.SeenAt
	}
	if row.End = times.Earlier(cmp.Or(row.End, now), now); row.State == Waiting {
		row.Start, row.End = time.Time{}, time.Time{}
	}
	row.State, row.IdleSince = Ended, time.Time{}
	return update{row, []reservation.NoticeKind{reservation.NoticeFinished}}
}

// update is an allocation as one look leaves it, and what its user is to be told.
type update struct {
	allocationRow
	notices []reservation.NoticeKind
}

// updateFrom brings a row, which is zero for a new allocation, up to date with its job.
func (s *Service) updateFrom(was allocationRow, j scheduler.Job, records []*reservation.Record, snap *cluster.Snapshot, now time.Time) update {
	one := update{allocationRow: was}
	one.Job, one.User, one.Account, one.Partition = j.ID, input.Storable(j.User), input.Storable(j.Account), input.Storable(j.Partition)
	one.State, one.Nodes, one.Rate = Waiting, max(j.Size, len(j.Nodes)), s.store.Policy.RateOf(j.Partition)
	one.Start, one.End = times.WholeSecond(j.Start), times.WholeSecond(j.End)
	if j.Reservation != "" {
		one.enclose(j.Reservation, records, snap)
	}
	if j.State == scheduler.Pending {
		return one
	}
	if one.State = Running; was.State != Running {
		one.notices = append(one.notices, reservation.NoticeStarted)
	}
	if now.Sub(one.SeenAt) >= noteEvery {
		one.SeenAt = now
	}
	one.remindIdle(j.Idle(), s.reminders, now)
	one.warnOfEnd(s.reminders, now)
	return one
}

// record writes only what has changed.
func (s *Service) record(ctx context.Context, rows []allocationRow, records []*reservation.Record, snap *cluster.Snapshot) error {
	unseen := map[string]allocationRow{}
	for _, row := range rows {
		unseen[row.Job] = row
	}
	var changed []update
	now, seen := s.store.Now(), map[string]bool{}
	for _, j := range snap.Jobs {
		if !j.Interactive() || j.State == scheduler.Ending || seen[j.ID] {
			continue
		}
		var was allocationRow
		if row := unseen[j.ID]; row.isOf(j) {
			was = row
			delete(unseen, j.ID)
		}
		seen[j.ID] = true
		if one := s.updateFrom(was, j, records, snap, now); !one.same(was) {
			changed = append(changed, one)
		}
	}
	for _, row := range unseen {
		changed = append(changed, row.ended(now, noteEvery+2*s.store.Poll))
	}
	if len(changed) == 0 {
		return nil
	}
	_, err := s.store.Change(ctx, access.Perch, func(t *store.Tx) (int64, error) {
		t.Now = now // an idle notice is known by its time
		for _, one := range changed {
			if err := t.DB.Save(&one.allocationRow).Error; err != nil {
				return 0, err
			}
			for _, kind := range one.notices {
				if err := t.Send(store.Message{Kind: kind, AllocationID: one.ID}, one.User); err != nil {
					return 0, err
				}
			}
		}
		return 0, nil
	})
	return err
}
