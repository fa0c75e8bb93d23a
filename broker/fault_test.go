package broker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"perch/accounting"
	"perch/scheduler"
)

func TestAShortGrantIsUndoneAndCostsNothing(t *testing.T) {
	onBoth(t, func(s *site) {
		s.scheduled(6, time.Hour)
		id := s.must(s.Approve(ctx, root, s.pending(4, time.Hour), Approval{})).ID
		s.tick()
		s.contains(s.want(id, Failed).Note, "only 2 nodes of the 4")
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 1)
		s.balance(0, 6*unit)
	})
}

func TestTheSchedulersRefusalIsKept(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.refuse = "Invalid account"
		id := s.must(s.Approve(ctx, root, s.pending(1, time.Hour), Approval{})).ID
		s.tick()
		equal(s, "the note", s.want(id, Failed).Note, "Invalid account")
		s.balance(0, 0)
	})
}

func TestAGuestWhomTheSchedulerRefusesDoesNotCostTheReservation(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(2, time.Hour)
		req.Users = []string{"typo"}
		id := s.must(s.Approve(ctx, root, s.must(s.Request(ctx, alice, req)).ID, Approval{})).ID
		s.tick()
		r := s.want(id, Scheduled)
		equal(s, "the users", r.Users, []string{"alice"})
		s.contains(r.Problem, "without typo", "Invalid user id")
	})
}

func TestAnExtensionBeforeTheCreateDoesNotCostTheReservation(t *testing.T) {
	onBoth(t, func(s *site) {
		s.ok(s.fake.Create(ctx, scheduler.Spec{Name: "maintenance", Nodes: 8, Start: epoch.Add(2 * time.Hour), End: epoch.Add(9 * time.Hour)}))
		r := s.must(s.Approve(ctx, root, s.pending(2, time.Hour), Approval{}))
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.contains(s.want(r.ID, Scheduled).Problem, "could not be extended")
		s.balance(0, 2*unit)
	})
}

func TestAWriteThatDoesNothingIsNotBelieved(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		s.fake.ignore = true
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.contains(s.get(r.ID).Problem, "does not show it")
		s.balance(0, unit)
	})
}

func TestACreateThatTimedOutIsFoundNotRepeated(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.loseReply = true
		s.scheduled(2, time.Hour)
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 1)
	})
}

func TestACreateThatLandsAfterTheCancellationIsDeleted(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.must(s.Approve(ctx, root, s.pending(1, time.Hour), Approval{}))
		s.must(s.Withdraw(ctx, alice, r.ID, false))
		s.tick()
		for _, name := range []string{r.SchedulerName, "perch-1-others", "maintenance"} {
			s.ok(s.fake.Create(ctx, scheduler.Spec{Name: name, Nodes: 1, Start: r.Start, End: r.End}))
		}
		s.tick()
		equal(s, "what is left", []string{s.fake.reservations[0].Name, s.fake.reservations[1].Name}, []string{"perch-1-others", "maintenance"})
	})
}

func TestANamesakeIsDeleted(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(1, time.Hour)
		twin := s.fake.reservations[0]
		twin.Handle = "R2"
		s.fake.reservations = slices.Insert(s.fake.reservations, 0, twin)
		s.tick()
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 1)
		equal(s, "the one left", s.fake.reservations[0].Handle, r.SchedulerName)
	})
}

func TestTimeBeforeTheSchedulerConfirmedIsFree(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.silent = true
		late := s.must(s.Approve(ctx, root, s.pending(2, 3*time.Hour), Approval{})).ID
		never := s.must(s.Approve(ctx, root, s.pending(2, time.Hour), Approval{})).ID
		s.pass(2 * time.Hour)
		s.want(never, Failed)
		s.fake.silent = false
		s.tick()
		equal(s, "the start", s.want(late, Active).Start, s.now())
		s.balance(0, 4*unit)
	})
}

func TestASchedulerThatHasJustComeBackGetsTimeToFindItsNodes(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.silent = true
		fits := s.must(s.Approve(ctx, root, s.pending(8, time.Hour), Approval{})).ID
		never := s.must(s.Approve(ctx, root, s.pending(9, time.Hour), Approval{})).ID
		s.tick()
		all := s.fake.nodes
		s.fake.silent = false
		for _, s.fake.nodes = range [][]scheduler.Node{nil, all[:3], all} {
			s.pass(10 * time.Second)
		}
		s.want(fits, Scheduled)
		s.pass(recovery)
		s.want(never, Failed)
	})
}

func TestAnExtensionWaitsForNodesThatHaveYetToReportBack(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		all := s.fake.nodes
		for _, c := range []struct{ late, length time.Duration }{{10 * time.Second, 2 * time.Hour}, {recovery, 2 * time.Hour}} {
			s.fake.silent = true
			s.must(s.Extend(ctx, root, r.ID, Extension{By: time.Hour, Override: "a deadline"}))
			s.tick()
			s.fake.silent, s.fake.nodes = false, nil
			s.pass(c.late)
			s.fake.nodes = all
			s.tick()
			equal(s, "the end", s.want(r.ID, Active).End, r.Start.Add(c.length))
			equal(s, "the scheduler's end", s.fake.reservations[0].End, r.Start.Add(c.length))
		}
	})
}

func TestASilentSchedulerNeitherEndsAReservationNorDelaysARelease(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.pass(time.Hour)
		s.fake.silent = true
		s.pass(time.Hour)
		s.want(r.ID, Active)
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.pass(3 * time.Hour)
		s.want(r.ID, Releasing)
		s.balance(2*unit, 0)
		s.fake.silent = false
		s.tick()
		s.want(r.ID, Released)
		s.balance(2*unit, 0)
	})
}

func TestAReleaseDuringAnOutageKillsNoJobAndGivesNoFreeRun(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1")
		s.pass(time.Hour)
		s.fake.silent = true
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.pass(2 * time.Hour)
		s.fake.silent = false
		s.tick()
		equal(s, "when idle", s.want(r.ID, Active).WhenIdle, true)
		s.pass(time.Hour)
		statement, err := s.Statement(ctx, alice, "csc000", epoch, epoch.Add(24*time.Hour))
		s.ok(err)
		equal(s, "charged and unposted", []accounting.Amount{statement.Charged, statement.Unposted}, []accounting.Amount{2 * unit, 2 * unit})
		s.fake.finish(job)
		s.tick()
		s.want(r.ID, Released)
		s.balance(4*unit, 0)
	})
}

func TestAJobThatTheSiteLetsOverrunIsNotKilled(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.overrun = true
		released := s.active(1, time.Hour)
		job := s.fake.start("alice", released.SchedulerName, 8*time.Hour, "n1")
		s.fake.silent = true
		s.must(s.Release(ctx, alice, released.ID, Release{}))
		s.fake.silent = false
		s.pass(2 * time.Hour)
		equal(s, "the jobs left", len(s.fake.jobs), 1)
		s.fake.finish(job)
		s.tick()
		s.want(released.ID, Released)

		// Here the end falls between the look and the plan.
		ended := s.active(1, time.Hour)
		s.fake.start("alice", ended.SchedulerName, 8*time.Hour, "n1")
		s.skip(time.Hour - time.Second)
		l, err := s.observe(ctx)
		s.ok(err)
		s.pass(time.Second)
		s.want(ended.ID, Ended)
		s.ok(refusal((&tick{Broker: s.Broker, lease: s.lease, tried: map[string]error{}}).removeLeftovers(ctx, l)))
		equal(s, "the jobs left", len(s.fake.jobs), 1)
	})
}

func TestTimeAfterAReservationVanishedIsFree(t *testing.T) {
	onBoth(t, func(s *site) {
		noticed := s.active(2, 80*time.Hour)
		s.pass(time.Hour)
		s.fake.drop(noticed.SchedulerName)
		s.pass(30 * time.Hour)
		s.contains(s.want(noticed.ID, Ended).Note, "vanished")
		s.balance(2*unit, 0)

		// Here the release comes before Perch has noticed, and is corrected.
		released := s.active(2, 8*time.Hour)
		s.pass(time.Hour)
		s.fake.drop(released.SchedulerName)
		s.skip(time.Hour)
		s.must(s.Release(ctx, alice, released.ID, Release{}))
		s.tick()
		equal(s, "the charge", s.want(released.ID, Released).Charged, 2*unit)
		s.balance(4*unit, 0)
	})
}

func TestAKillAfterTheDeleteIsNotTakenForAVanishing(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.skip(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.killAfterWrite()
		s.pass(time.Hour)
		s.want(r.ID, Released)
		s.balance(2*unit, 0)
	})
}

func TestAnExtensionThatIsReadBackLateIsChargedWhole(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		s.must(s.Extend(ctx, root, r.ID, Extension{By: 4 * time.Hour, Override: "a deadline"}))
		s.killAfterWrite()
		s.pass(3 * time.Hour)
		s.balance(6*unit, 4*unit)
	})
}

// killAfterWrite runs a tick that dies as soon as the scheduler has acted.
func (s *site) killAfterWrite() {
	dying, kill := context.WithCancel(ctx)
	defer kill()
	s.fake.afterWrite = kill
	_, _ = s.reconcile(dying, s.lease)
	s.fake.afterWrite = nil
	s.restart()
}

func TestOneDeletedBeforeItsStartIsMadeAgain(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(2, time.Hour)
		s.fake.drop(r.SchedulerName)
		s.pass(time.Minute)
		s.want(r.ID, Scheduled)
		equal(s, "the nodes", len(s.fake.find(r.SchedulerName).Nodes), 2)
		s.balance(0, 2*unit)
	})
}

func TestLessInTheSchedulerIsFollowedAndMoreIsPutRight(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 8*time.Hour)
		s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1")
		s.pass(time.Hour)
		s.notices()
		held := s.fake.find(r.SchedulerName)
		held.Nodes, held.End = held.Nodes[:3], r.Start.Add(4*time.Hour)
		s.pass(time.Hour)
		s.balance(7*unit, 6*unit)
		equal(s, "the notices", s.notices(), "lost_nodes>alice lost_nodes>alice")

		want := *held
		held.Nodes, held.End, held.Users = []string{"n1", "n2", "n3", "n7"}, r.End, []string{"alice", "carol"}
		s.pass(time.Hour)
		equal(s, "the reservation", *s.fake.find(r.SchedulerName), want)
		s.balance(10*unit, 3*unit)
	})
}

func TestAStartThatWasPutOffUnseenIsChargedFromThere(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(2, 8*time.Hour)
		s.fake.find(r.SchedulerName).Start = r.Start.Add(3 * time.Hour)
		s.pass(5 * time.Hour)
		s.balance(2*unit, 8*unit)
	})
}

func TestNodesThatAreDownAreNotChargedUnlessAJobUsesThem(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(3, 8*time.Hour)
		s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1")
		s.pass(time.Hour)
		s.notices()
		s.fake.nodes[0].Down, s.fake.nodes[1].Down = true, true // n1 only drains
		s.pass(time.Hour)
		s.pass(time.Hour)
		equal(s, "the notices", s.notices(), "unusable>alice")
		s.fake.nodes[1].Down = false
		s.tick()
		s.pass(time.Hour)
		equal(s, "the charge", s.get(r.ID).Charged, 10*unit)
	})
}

func TestAClockSetBackChargesNothingTwice(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, 48*time.Hour)
		s.pass(15 * time.Hour) // past midnight
		s.pass(-2 * time.Hour)
		s.pass(3 * time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.pass(-time.Hour)
		s.want(r.ID, Released)
		s.balance(16*unit, 0)
	})
}

// hungScheduler answers no listing of jobs, and counts them.
type hungScheduler struct {
	*fakeScheduler
	asked atomic.Int32
}

func (h *hungScheduler) Jobs(ctx context.Context) ([]scheduler.Job, error) {
	if ctx.Err() == nil {
		h.asked.Add(1)
	}
	<-ctx.Done()
	return nil, errTimedOut
}

func TestManyCallsAtOnceAskTheSchedulerOnlyAFewAtATime(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		hung := &hungScheduler{fakeScheduler: s.fake}
		s.scheduler = hung
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { s.jobsInside(brief, bob, r.ID) })
		}
		calls.Wait()
		if asked := hung.asked.Load(); asked > maxJobChecks {
			s.t.Errorf("%d listings ran at once", asked)
		}
	})
}

func TestAnIdleTickIsFourCommandsAndSavesNothing(t *testing.T) {
	onBoth(t, func(s *site) {
		for range 8 {
			s.scheduled(1, 2*time.Hour)
		}
		s.pass(time.Hour)
		revisions := func() (sum int64) {
			s.ok(s.db.Read(ctx).Raw("SELECT CAST(SUM(revision) AS BIGINT) FROM reservations").Scan(&sum).Error)
			return sum
		}
		commands, before := s.fake.commands, revisions()
		s.pass(DefaultPoll)
		equal(s, "the commands", s.fake.commands-commands, 4)
		equal(s, "the revisions", revisions(), before)
	})
}
