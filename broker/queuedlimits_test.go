package broker

import (
	"testing"
	"time"
)

func TestAnExtensionGivesBackTheLimitsThatWereCut(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		s.pass(3 * time.Hour)
		queue := func(limit time.Duration) string {
			id := s.fake.start("alice", r.SchedulerName, 0)
			s.fake.job(id).Limit, s.fake.job(id).Overlong = limit, limit
			return id
		}
		short, long, lowered, tasks := queue(2*time.Hour), queue(48*time.Hour), queue(2*time.Hour), queue(2*time.Hour)
		s.fake.job(tasks).Array = "array"
		s.tick()
		s.skip(30 * time.Minute)
		s.fake.job(short).Overlong = time.Hour // it is cut a second time
		s.tick()
		equal(s, "the limit that was cut twice", s.fake.job(short).Limit, 30*time.Minute)
		s.fake.job(lowered).Limit, s.fake.job(tasks).ID = 10*time.Minute, "the rest"

		s.fake.limits.Time = 200 * time.Minute
		s.skip(time.Second)
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: 3 * time.Hour}))
		s.tick()
		for id, want := range map[string]time.Duration{short: 2 * time.Hour, long: 200 * time.Minute, lowered: 10 * time.Minute, "the rest": 2 * time.Hour} {
			equal(s, "the limit of job "+id, s.fake.job(id).Limit, want)
		}
		s.contains(s.said(r.ID, "restored_job_limits"), "jobs 1, 2, the rest, as far as")
		s.fake.afterWrite = func() { s.t.Errorf("a limit was written again") }
		s.pass(10 * time.Minute)
	})
}

func TestJobsThatAnExtensionLengthensOrLeavesShortAreTold(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		held := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.fake.start("bob", r.SchedulerName, time.Hour, "n2")
		s.layMaintenance(time.Hour, time.Hour, "n1")
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.contains(s.said(r.ID, "extended_jobs"), "job 2, with the reservation")
		s.pass(time.Minute)
		s.contains(s.get(r.ID).Problem, "job 1 still ends")
		s.fake.finish(held)
		s.tick()
		equal(s, "the problem once that job has ended", s.get(r.ID).Problem, "")
	})
}

func TestAReleaseThatWaitsForAPlannedJobIsPaidThoughTheJobIsCancelled(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 0)
		s.fake.job(job).Start = s.now().Add(7 * time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.tick()
		s.pass(6 * time.Hour)
		s.fake.finish(job)
		s.fake.finished = nil // it never ran
		s.pass(10 * time.Second)
		s.want(r.ID, Released)
		s.balance(12*unit, 0)
	})
}
