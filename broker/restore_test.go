package broker

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"perch/internal/database"
	"perch/internal/text/span"
	"perch/test/testcluster"
)

func (s *site) backUp() string {
	s.t.Helper()
	backup, err := s.db.BackUp(ctx, filepath.Join(testcluster.Dir(s.t), "backup"), s.now())
	s.ok(err)
	return backup.File
}

// restore goes on with a new database, as after the loss of the old one. It
// returns "id:was>now" for each change.
func (s *site) restore(file string) (string, CatchUpResult) {
	s.t.Helper()
	backup, err := database.Unpack(ctx, file)
	s.ok(err)
	defer backup.Close()
	options := s.options
	options.DB = backup.DB
	b, err := New(options)
	s.ok(err)
	s.fake.afterWrite = func() { s.t.Errorf("the restore wrote to the scheduler") }
	result, err := b.CatchUp(ctx, root, CatchUpOptions{MadeAt: backup.Backup.MadeAt})
	s.ok(err)
	s.fake.afterWrite = nil

	db, err := database.OpenAlone(ctx, testcluster.Dir(s.t), "")
	s.ok(err)
	s.t.Cleanup(func() { db.Close() })
	s.ok(db.Restore(ctx, backup))
	s.options.DB = db
	s.restart()
	var changes []string
	for _, c := range result.Changes {
		changes = append(changes, fmt.Sprintf("%d:%s>%s", c.Reservation, c.Was, c.State))
	}
	return strings.Join(changes, " "), result
}

func TestARestoreDoesNotRemakeWhatWasWithdrawnSince(t *testing.T) {
	onBoth(t, func(s *site) {
		withdrawn, kept := s.scheduled(2, time.Hour), s.scheduled(1, time.Hour)
		backup := s.backUp()
		s.must(s.Withdraw(ctx, alice, withdrawn.ID, false))
		s.tick()

		changes, result := s.restore(backup)
		equal(s, "the changes", changes, "1:scheduled>pending")
		equal(s, "whether notices were dropped", result.NoticesDropped > 0, true)
		s.tick()
		equal(s, "the scheduler's reservations", len(s.fake.reservations), 1)
		s.want(kept.ID, Scheduled)
		s.balance(0, unit)
		equal(s, "the notices", s.notices(), "")

		s.must(s.Approve(ctx, root, withdrawn.ID, Approval{}))
		s.tick()
		s.want(withdrawn.ID, Scheduled)
	})
}

func TestARestoreChargesNothingThatNobodySaw(t *testing.T) {
	onBoth(t, func(s *site) {
		released := s.active(2, 4*time.Hour)
		withdrawn, undecided := s.scheduled(1, time.Hour), s.pending(1, time.Hour)
		s.pass(30 * time.Minute)
		backup := s.backUp()
		s.must(s.Release(ctx, alice, released.ID, Release{}))
		s.must(s.Withdraw(ctx, alice, withdrawn.ID, false))
		s.pass(24 * time.Hour)

		changes, _ := s.restore(backup)
		equal(s, "the changes", changes, "1:active>ended 2:scheduled>ended 3:pending>lapsed")
		s.tick()
		s.want(undecided, Lapsed)
		s.balance(unit, 0)
		equal(s, "the notices", s.notices(), "")
	})
}

func TestARestoreKeepsExtensionsAndUsersAndSparesAnIdleReservation(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		s.pass(55 * time.Minute)
		s.contains(s.notices(), "auto_release>alice")
		backup := s.backUp()
		job := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.must(s.Share(ctx, alice, r.ID, []string{"carol"}, nil))
		s.pass(time.Hour)
		s.fake.finish(job)
		held := *s.fake.find(r.SchedulerName)

		s.restore(backup)
		s.tick()
		equal(s, "the scheduler's reservation", *s.fake.find(r.SchedulerName), held)
		equal(s, "the guest's view of the end", s.must(s.Reservation(ctx, carol, r.ID)).End, r.End.Add(time.Hour))
		s.want(r.ID, Active)
		equal(s, "the cost", s.get(r.ID).Cost, 10*unit)
		equal(s, "the ledger's disagreements", s.disagreements(), "")
		equal(s, "the notices", s.notices(), "")
	}, func(o *Options) { o.Reminders.ReleaseAfter = span.Span(time.Hour) })
}

func TestARestoreLeavesLaterReservationsAloneAndReusesNoID(t *testing.T) {
	onBoth(t, func(s *site) {
		backup := s.backUp()
		later := s.scheduled(2, time.Hour)

		_, result := s.restore(backup)
		equal(s, "the number of unrecorded", len(result.Unrecorded), 1)
		u := result.Unrecorded[0]
		equal(s, "the unrecorded", fmt.Sprint(u.Name, u.Users, u.Nodes, u.Start, u.End, u.Request), fmt.Sprint(later.SchedulerName, later.Users, 2, later.Start, later.End, 0))
		next := s.scheduled(1, time.Hour)
		equal(s, "the next id", next.ID, 10_001)
		equal(s, "the scheduler's reservations", len(s.fake.reservations), 2)
	})
}

func TestARestoreNeedsTheSchedulerUnlessItIsAsIs(t *testing.T) {
	s := newSite(t, "")
	r := s.scheduled(1, time.Hour)
	s.fake.silent = true
	s.refused(refusal(s.CatchUp(ctx, root, CatchUpOptions{})), "scheduler_unavailable", "--as-is")
	s.ok(refusal(s.CatchUp(ctx, root, CatchUpOptions{AsIs: true})))
	s.want(r.ID, Scheduled)
	equal(s, "the notices", s.notices(), "")
}
