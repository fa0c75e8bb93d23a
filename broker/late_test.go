package broker

import (
	"context"
	"errors"
	"testing"
	"time"

	"gorm.io/gorm"

	"perch/internal/database"
	"perch/scheduler"
)

// stalling is the scheduler as a leader has it that stalls just before a command.
type stalling struct {
	*fakeScheduler
	stall func(command func() error) error
}

func (s stalling) Update(_ context.Context, have scheduler.Reservation, want scheduler.Spec) error {
	return s.stall(func() error { return s.fakeScheduler.Update(ctx, have, want) })
}

func (s stalling) Delete(_ context.Context, have scheduler.Reservation) error {
	return s.stall(func() error { return s.fakeScheduler.Delete(ctx, have) })
}

// stallingOnJobs lets all else through.
type stallingOnJobs struct {
	*fakeScheduler
	stall func(command func() error) error
}

func (s stallingOnJobs) SetJobEnd(_ context.Context, job scheduler.Job, end time.Time) error {
	return s.stall(func() error { return s.fakeScheduler.SetJobEnd(ctx, job, end) })
}

// replaceLeader runs a tick that stalls at a command, and has another leader take
// over. It returns the command, which is still to reach the scheduler.
func (s *site) replaceLeader(onJobs bool) (late func() error) {
	s.t.Helper()
	stalled, abandon := context.WithCancel(ctx)
	defer abandon()
	stall := func(command func() error) error {
		late = command
		abandon()
		return errTimedOut
	}
	if s.scheduler = (stalling{s.fake, stall}); onJobs {
		s.scheduler = stallingOnJobs{s.fake, stall}
	}
	_, _ = s.reconcile(stalled, s.lease)
	equal(s, "that a command was held back", late != nil, true)
	s.restart()
	s.pass(writeLife + time.Second)
	return late
}

func TestAFormerLeadersLateEndIsUndone(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 2*time.Hour)
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		late := s.replaceLeader(false)
		r = s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.notices()

		s.ok(late())
		s.tick()
		equal(s, "the ends", []time.Time{s.get(r.ID).End, s.fake.find(r.SchedulerName).End}, []time.Time{r.End, r.End})
		equal(s, "the notices", s.notices(), "")
		equal(s, "the cost", s.get(r.ID).Cost, 8*unit)
	})
}

func TestALateEndThatCannotBeUndoneIsNotChargedPast(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 2*time.Hour)
		first := s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour})).End
		late := s.replaceLeader(false)
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()

		s.ok(late())
		s.ok(s.fake.Create(ctx, scheduler.Spec{Name: "maintenance", Nodes: 8, Start: first, End: first.Add(time.Hour)}))
		s.tick()
		equal(s, "the end", s.get(r.ID).End, first)
		equal(s, "the cost", s.get(r.ID).Cost, 6*unit)
	})
}

func TestAnAdminCanTakeAnExtensionBackInTheScheduler(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 2*time.Hour)
		first := s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour})).End
		s.tick()
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.restart()
		s.fake.find(r.SchedulerName).End = first
		s.tick()
		equal(s, "the end", s.get(r.ID).End, first)
	})
}

func TestAFormerLeadersLateJobLimitIsUndone(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 2*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 2*time.Hour, "n1")
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		late := s.replaceLeader(true)
		r = s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()

		s.ok(late())
		s.tick()
		equal(s, "the job's end", s.fake.job(job).End, r.End)
	})
}

func TestALateDeleteOfAShortGrantMissesTheWholeOne(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.silent = true
		id := s.must(s.Approve(ctx, root, s.pending(8, time.Hour), Approval{})).ID
		s.tick()
		all := s.fake.nodes
		s.fake.silent, s.fake.nodes = false, all[:3]
		late := s.replaceLeader(false)
		s.fake.nodes = all
		s.pass(askAgainAfter)

		s.ok(late())
		equal(s, "that the scheduler holds it", s.fake.find(s.want(id, Scheduled).SchedulerName) != nil, true)
	})
}

func TestAFormerLeaderChangesNoRecord(t *testing.T) {
	onBoth(t, func(s *site) {
		r, former := s.active(2, time.Hour), s.lease
		within, cancel := former.Within(ctx)
		defer cancel()
		s.restart()
		s.skip(2 * time.Hour)
		// As after a pause, it has yet to notice that its context has ended.
		_, err := s.reconcile(context.WithoutCancel(within), former)
		equal(s, "that it lost the lead", errors.Is(err, database.ErrLostLead), true)
		s.want(r.ID, Active)
	})
}

func TestAClockThatRanAheadCostsNeitherJobsNorTime(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1")
		s.pass(time.Hour)
		rightTime := s.now()
		s.fake.now = func() time.Time { return rightTime }
		r = s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.notices()
		s.pass(30 * time.Hour)
		s.want(r.ID, Ended)

		s.pass(-30 * time.Hour)
		equal(s, "the end", s.want(r.ID, Active).End, r.End)
		s.postman().round("started>alice")
		equal(s, "the jobs", len(s.fake.jobs), 1)
		s.must(s.Release(ctx, alice, r.ID, Release{Force: true}))
		s.tick()
		s.balance(2*unit, 0)
	})
}

func TestAClockThatRanAheadDoesNotKeepTheChargeRunningInAnOutage(t *testing.T) {
	t.Parallel()
	for _, fail := range []func(*site){
		func(s *site) { s.fake.nodes[0].Down = true },
		func(s *site) { s.fake.silent = true },
	} {
		s := newSite(t, "")
		r := s.active(1, 8*time.Hour)
		s.pass(4 * time.Hour)
		s.pass(-3 * time.Hour)
		fail(s)
		s.tick()
		s.pass(time.Hour)
		equal(s, "the charge", s.get(r.ID).Charged, unit)
	}
}

func TestAClockSetBackDoesNotMoveAPartialRelease(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(3, 8*time.Hour)
		s.skip(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 2}))
		s.pass(-3 * time.Hour)
		s.pass(4 * time.Hour)
		equal(s, "the charge", s.get(r.ID).Charged, 4*unit)
	})
}

func TestAClockSetBackHoldsUpNoNotice(t *testing.T) {
	onBoth(t, func(s *site) {
		p := s.postman()
		s.scheduled(1, time.Hour)
		s.skip(-time.Minute)
		p.trouble["alice"] = errOutage
		p.round("approved>alice! approved>")
		clear(p.trouble)
		s.skip(-3 * time.Hour)
		p.round("approved>alice")
	})
}

func TestADatabaseThatTakesNoWritesRepeatsNoNotice(t *testing.T) {
	onBoth(t, func(s *site) {
		s.pending(1, time.Hour)
		full, deletes := true, s.db.Read(ctx).Callback().Delete()
		s.ok(deletes.Before("gorm:delete").Register("full", func(tx *gorm.DB) {
			if full {
				_ = tx.AddError(errOutage) // it returns the same
			}
		}))
		sent := 0
		courier := Courier{Channel: "test", Send: func(context.Context, Notice) error { sent++; return nil }}
		for _, full = range []bool{true, true, false} {
			equal(s, "that it fails", refusal(s.deliverDue(ctx, s.lease, courier)) != nil, full)
		}
		equal(s, "the times that it was sent", sent, 1)
		equal(s, "the outbox", s.notices(), "")
	})
}

func TestAPendingRequestIsLoadedOnlyWhenSomethingIsDue(t *testing.T) {
	onBoth(t, func(s *site) {
		loaded := func() int {
			records, err := (&tick{Broker: s.Broker}).due(ctx)
			s.ok(err)
			return len(records)
		}
		soon, request := s.pending(1, time.Hour), s.ask(1, time.Hour)
		request.Start = request.Start.Add(24 * time.Hour)
		reminded := s.must(s.Request(ctx, alice, request)).ID
		equal(s, "those loaded at first", loaded(), 0)
		s.skip(time.Hour)
		equal(s, "those loaded for a lapse and a reminder", loaded(), 2)
		s.tick()
		s.want(soon, Lapsed)
		s.contains(s.notices(), "lapsing>")
		equal(s, "those loaded after that", loaded(), 0)
		s.pass(24 * time.Hour)
		s.want(reminded, Lapsed)
	})
}

func TestNoticesForAChannelThatIsGoneEnterTheHistory(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(1, time.Hour)
		s.options.Channels = []string{"other"}
		s.restart()
		s.must(s.Deny(ctx, root, id, "no"))
		s.ok(s.tidy(ctx))
		equal(s, "the history at first", s.history(id), "alice:requested root:denied")
		s.skip(fallBackAfter)
		s.ok(s.tidy(ctx))
		s.contains(s.history(id), "undelivered")
		equal(s, "the outbox", s.notices(), "denied>alice denied>")
	})
}
