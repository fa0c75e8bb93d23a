package broker

import (
	"context"
	"testing"
	"time"

	"perch/scheduler"
)

// visitCopy runs the server for a moment on a cluster of the same name, and returns.
func (s *site) visitCopy(nodes int, meanwhile func()) {
	s.options.Scheduler = newFake(nodes, s.options.Now)
	s.restart()
	meanwhile()
	s.pass(time.Minute)
	s.options.Scheduler = s.fake
	s.restart()
	s.tick()
}

func TestAReservationThatReappearsIsResumed(t *testing.T) {
	onBoth(t, func(s *site) {
		running := s.active(2, 8*time.Hour)
		coming := s.scheduled(4, time.Hour)
		job := s.fake.start("alice", running.SchedulerName, 8*time.Hour, "n1", "n2")
		s.fake.start("alice", coming.SchedulerName, 0)
		s.pass(29 * time.Minute)
		s.visitCopy(2, func() {})
		s.contains(s.history(running.ID), "ended", "resumed")
		s.want(running.ID, Active)
		s.want(coming.ID, Scheduled)
		equal(s, "the cancelled jobs", s.fake.cancelled, nil)
		s.balance(unit, 19*unit)
		jobs, _, err := s.Jobs(ctx, alice, running.ID, Page{})
		s.ok(err)
		equal(s, "that its job is on record once, as running", len(jobs) == 1 && jobs[0].ID == job && jobs[0].End.IsZero(), true)
	})
}

func TestAReleaseWithoutForceCancelsNoJobThatItDidNotKnowOf(t *testing.T) {
	onBoth(t, func(s *site) {
		raced, misled := s.active(1, 8*time.Hour), s.active(1, 8*time.Hour)
		s.must(s.Release(ctx, alice, raced.ID, Release{}))
		s.fake.start("alice", raced.SchedulerName, time.Hour, raced.NodeNames...)
		s.fake.start("alice", misled.SchedulerName, time.Hour, misled.NodeNames...)
		s.tick()
		s.visitCopy(8, func() { s.must(s.Release(ctx, alice, misled.ID, Release{})) })
		equal(s, "the cancelled jobs", s.fake.cancelled, nil)
		equal(s, "that both wait", s.want(raced.ID, Active).WhenIdle && s.want(misled.ID, Active).WhenIdle, true)
		s.fake.finish("1", "2")
		s.tick()
		equal(s, "what the scheduler holds", len(s.fake.reservations), 0)
	})
}

func TestEachCancellationIsInTheHistoryWithWhoAsked(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.fake.start("bob", r.SchedulerName, time.Hour, "n1")
		s.must(s.Release(ctx, lena, r.ID, Release{Force: true}))
		s.fake.refuse = "not now"
		s.tick()
		s.fake.refuse = ""
		s.tick()
		equal(s, "the history", s.said(r.ID, "cancelled_jobs"), "[job 1, as lena asked]")
	})
}

func TestAReleaseWhenIdleWaitsForAJobThatWillStart(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 0)
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.layMaintenance(0, time.Hour, "n1", "n2")
		s.fake.job(job).Start = s.now().Add(2 * time.Hour)
		for range 11 {
			s.pass(10 * time.Minute)
		}
		equal(s, "the cancelled jobs", s.fake.cancelled, nil)
		s.pass(10 * time.Minute)
		s.pass(queueGrace)
		s.want(r.ID, Released)
		s.contains(s.said(r.ID, "cancelled_jobs"), "job 1, as the release when idle asked")
	})
}

func TestAReleaseThatWaitsForANodeToComeBackPaysForTheOthers(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 0)
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.fake.nodes[0].Down = true
		s.tick()
		s.pass(3 * time.Hour)
		s.fake.finish(job)
		s.tick()
		equal(s, "the charge", s.want(r.ID, Released).Charged, 3*unit)
	})
}

// expiries notes how long each end that is sent may take.
type expiries struct {
	*fakeScheduler
	left []time.Duration
}

func (e *expiries) Update(ctx context.Context, have scheduler.Reservation, want scheduler.Spec) error {
	e.left = append(e.left, time.Until(scheduler.Expiry(ctx)))
	return e.fakeScheduler.Update(ctx, have, want)
}

func TestANewLeaderSendsNoOtherEndWhileTheOldOneCanStillArrive(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 2*time.Hour)
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.killAfterWrite()
		sent := &expiries{fakeScheduler: s.fake}
		s.scheduler = sent
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.pass(writeLife)
		equal(s, "the ends sent so far", len(sent.left), 0)
		s.pass(time.Second)
		equal(s, "that one was sent, and expires", len(sent.left) == 1 && sent.left[0] > 0 && sent.left[0] <= writeLife, true)
	})
}
