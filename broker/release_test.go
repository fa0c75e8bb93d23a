package broker

import (
	"testing"
	"time"

	"perch/broker/internal/policy"
	"perch/internal/text/span"
)

func TestReleaseStopsTheCharge(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 8*time.Hour)
		s.balance(0, 32*unit)
		s.skip(90 * time.Minute)
		r = s.get(r.ID)
		equal(s, "the meter", []string{r.Charged.String(), r.BurnRate.String(), r.Saving.String()}, []string{"6", "4", "26"})
		s.balance(6*unit, 26*unit)

		s.refused(refusal(s.Release(ctx, bob, r.ID, Release{})), "forbidden")
		s.refused(refusal(s.Release(ctx, carol, r.ID, Release{})), "not_found")
		equal(s, "released at", s.must(s.Release(ctx, lena, r.ID, Release{})).ReleasedAt, s.now())
		s.pass(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		equal(s, "node-seconds", s.want(r.ID, Released).ChargedNodeSeconds, 4*90*60)
		s.balance(6*unit, 0)
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 0)
		equal(s, "the history", s.history(r.ID), "alice:requested root:approved :scheduled :started lena:released :returned")
	})
}

func TestAnUnreleasedReservationIsChargedToItsEndAndNoFurther(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(3, 2*time.Hour)
		s.skip(span.Day) // the server is down throughout
		s.refused(refusal(s.Release(ctx, alice, r.ID, Release{})), "wrong_state", "ended")
		s.tick()
		s.want(r.ID, Ended)
		s.balance(6*unit, 0)
	})
}

func TestJobsStandInTheWayOfAReleaseUnlessForced(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.fake.start("alice", r.SchedulerName, time.Hour)
		stranger := s.fake.start("carol", "", time.Hour, "n8")
		in := s.refused(refusal(s.Release(ctx, alice, r.ID, Release{})), "jobs_running", "1 (alice, running), 2 (alice, pending)", "--force", "--when-idle")
		equal(s, "the jobs listed", len(in.Jobs), 2)
		s.must(s.Release(ctx, alice, r.ID, Release{Force: true}))
		s.tick()
		s.want(r.ID, Released)
		equal(s, "the jobs left", len(s.fake.jobs), 1)
		equal(s, "the job left", s.fake.jobs[0].ID, stranger)
	})
}

func TestAReleaseWhenIdleDoesNotWithdrawWhatHasNotBegun(t *testing.T) {
	s := newSite(t, "")
	for _, id := range []int64{s.pending(1, time.Hour), s.scheduled(1, time.Hour).ID} {
		before := s.get(id).State
		s.refused(refusal(s.Release(ctx, alice, id, Release{WhenIdle: true})), "wrong_state", "has not begun")
		s.want(id, before)
	}
}

func TestAReleaseWhenIdleStopsTheChargeWithTheLastJob(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 2*time.Hour, "n1")
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.pass(time.Hour)
		s.want(r.ID, Active)
		s.fake.finish(job)
		s.pass(10 * time.Second)
		s.want(r.ID, Released)
		s.balance(2*unit, 0)
		jobs, _, err := s.Jobs(ctx, bob, r.ID, Page{})
		s.ok(err)
		equal(s, "the jobs", len(jobs), 1)
		equal(s, "its time", []time.Time{jobs[0].Start, jobs[0].End}, []time.Time{r.Start, r.Start.Add(time.Hour)})
	})
}

func TestAJobThatNeverStartsDoesNotKeepTheChargeRunning(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.pass(time.Hour)
		s.fake.start("alice", r.SchedulerName, time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.pass(time.Minute)
		s.want(r.ID, Active)
		s.pass(queueGrace)
		s.want(r.ID, Released)
		s.balance(2*unit, 0)
	})
}

func TestAQueuedJobKeepsItsGraceAcrossAnOutage(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		first := s.fake.start("alice", r.SchedulerName, time.Hour, "n1", "n2")
		s.fake.start("alice", r.SchedulerName, time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.tick()
		s.fake.finish(first)
		s.pass(time.Hour) // the server was down
		equal(s, "the jobs left", len(s.fake.jobs), 1)

		s.fake.silent = true
		s.pass(time.Hour)
		s.fake.silent = false
		s.tick()
		equal(s, "the jobs left", len(s.fake.jobs), 1)
		s.pass(recovery)
		s.want(r.ID, Released)
	})
}

func TestAnIdleReservationThatEndsWhileAReleaseWaitsIsChargedUntilTheRelease(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.pass(time.Hour)
		s.fake.silent = true
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.pass(7 * time.Hour)
		s.want(r.ID, Ended)
		s.balance(2*unit, 0)
	})
}

func TestJobsShorterThanAPollAreWaitedForAndPaidFor(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		for range 12 {
			s.fake.start("alice", r.SchedulerName, time.Second)
		}
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.tick()
		for range 11 {
			s.fake.finish(s.fake.jobs[0].ID)
			s.pass(3 * time.Minute)
			s.want(r.ID, Active)
		}
		s.pass(queueGrace)
		s.want(r.ID, Released)
		s.balance(unit, 0)
	})
}

func TestAPartialReleaseGivesBackOnlyIdleNodes(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(5, 4*time.Hour)
		s.fake.start("alice", r.SchedulerName, 4*time.Hour, "n4", "n5")
		s.pass(time.Hour)
		s.refused(refusal(s.Release(ctx, alice, r.ID, Release{Nodes: 4})), "jobs_running", "3 of its 5 are idle")
		s.refused(refusal(s.Release(ctx, alice, r.ID, Release{NodeNames: []string{"n4"}})), "jobs_running")
		s.refused(refusal(s.Release(ctx, alice, r.ID, Release{NodeNames: []string{"n7"}})), "invalid", "not a node")
		s.refused(refusal(s.Release(ctx, alice, r.ID, Release{Nodes: 5})), "invalid", "all of them")
		s.must(s.Release(ctx, alice, r.ID, Release{NodeNames: []string{"n1"}}))
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 1}))
		s.pass(time.Hour)
		equal(s, "the nodes", s.get(r.ID).NodeNames, []string{"n2", "n4", "n5"})
		s.balance(8*unit, 6*unit)
	})
}

func TestAPartialReleaseIsUndoneIfAJobGetsThereFirst(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 1}))
		s.fake.start("alice", r.SchedulerName, time.Hour, "n1", "n2")
		s.tick()
		s.contains(s.get(r.ID).Problem, "a job runs on them")
		s.pass(time.Hour)
		s.balance(2*unit, 6*unit)
		equal(s, "the problem after a release", s.must(s.Release(ctx, alice, r.ID, Release{Force: true})).Problem, "")
	})
}

func TestAFullBlockIsPaidForHoweverItIsReleased(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 30*time.Hour)
		s.pass(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 1}))
		s.pass(20 * time.Hour)
		equal(s, "the saving", s.get(r.ID).Saving, 0)
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.tick()
		s.balance(120*unit, 0)
	}, func(o *Options) { o.Policy.Charge = policy.FullBlock })
}

func TestAnExtensionNeedsNoApprovalAndJobsLimitsFollow(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 2*time.Hour)
		long, short := s.fake.start("alice", r.SchedulerName, 2*time.Hour, "n1"), s.fake.start("alice", r.SchedulerName, 30*time.Minute, "n2")
		equal(s, "changing", s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour})).Changing, true)
		s.balance(0, 6*unit)
		s.tick()
		s.tick()
		equal(s, "changing", s.get(r.ID).Changing, false)
		equal(s, "the ends", []time.Time{s.fake.reservations[0].End, s.fake.job(long).End, s.fake.job(short).End},
			[]time.Time{r.Start.Add(3 * time.Hour), r.Start.Add(3 * time.Hour), r.Start.Add(90 * time.Minute)})

		s.refused(refusal(s.Extend(ctx, alice, r.ID, Extension{By: span.Day})), "max_extension", "2 hours in all")
		s.refused(refusal(s.Extend(ctx, alice, r.ID, Extension{By: span.Day, Override: "please"})), "forbidden")
		s.refused(refusal(s.Extend(ctx, root, r.ID, Extension{By: 30 * span.Day, Override: "agreed"})), "insufficient_funds")
		s.must(s.Extend(ctx, root, r.ID, Extension{By: span.Day, Override: "agreed"}))
		s.tick()
		s.pass(2 * span.Day)
		s.balance(54*unit, 0)
	})
}

func TestARefusedChangeIsUndoneAlone(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(8, time.Hour)
		s.scheduled(8, time.Hour) // back to back
		s.notices()
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.must(s.Share(ctx, alice, r.ID, []string{"carol"}, nil))
		s.tick()
		now := s.must(s.Reservation(ctx, carol, r.ID))
		equal(s, "the end", now.End, r.End)
		s.contains(now.Problem, "could not be extended", "overlaps")
		equal(s, "the users", s.fake.find(r.SchedulerName).Users, []string{"alice", "carol"})
		equal(s, "the notices", s.notices(), "undone>alice")
		s.balance(0, 16*unit)

		s.fake.refuse = "Invalid user id"
		s.must(s.Share(ctx, alice, r.ID, []string{"nobody"}, []string{"carol"}))
		s.tick()
		list, _, err := s.Reservations(ctx, carol, Filter{}, Page{})
		s.ok(err)
		equal(s, "the users", list[0].Users, []string{"alice", "carol"})
		s.refused(refusal(s.Share(ctx, alice, r.ID, nil, []string{"alice"})), "invalid", "owns")
	})
}

func TestAnOwnerWhoLeftTheProjectCanReleaseButNotSpend(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.leave("alice")
		for _, change := range []Change{Extension{By: time.Hour}, Snooze{Length: time.Hour}, Sharing{Add: []string{"carol"}}, Keep{}, Release{Force: true}, Edit{WatchHangs: new(true)}} {
			s.refused(refusal(s.commit(ctx, alice, r.ID, change)), "forbidden", "no longer a member")
		}
		rights, err := s.Rights(ctx, alice, r.ID)
		s.ok(err)
		equal(s, "managing, spending and extending", []bool{rights.Manage, rights.Spend, rights.Extend}, []bool{true, false, false})
		equal(s, "what she learns of the balance", s.preview(alice, r.ID, Release{}).Available, 0)
		s.fake.jobs = nil
		s.must(s.Release(ctx, alice, r.ID, Release{}))
	})
}
