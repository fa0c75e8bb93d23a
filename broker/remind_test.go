package broker

import (
	"testing"
	"time"
)

func TestIdleRemindersRepeatThenReachTheLeads(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.notices()
		for _, want := range []string{"idle>alice", "idle>alice", "idle_escalated>alice idle_escalated>lena"} {
			s.pass(29 * time.Minute)
			equal(s, "the notices", s.notices(), "")
			s.pass(time.Minute)
			equal(s, "the notices", s.notices(), want)
		}
		s.must(s.Snooze(ctx, alice, r.ID, 2*time.Hour))
		s.pass(119 * time.Minute)
		job := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.pass(time.Hour)
		equal(s, "the notices", s.notices(), "")
		s.fake.finish(job)
		s.pass(30 * time.Minute)
		equal(s, "the notices", s.notices(), "idle>alice")
	})
}

func TestAnAutomaticReleaseAlwaysComesAfterAWarning(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.refused(refusal(s.Edit(ctx, alice, r.ID, Edit{AutoRelease: new(time.Minute)})), "invalid", "10 minutes")
		s.must(s.Edit(ctx, alice, r.ID, Edit{AutoRelease: new(20 * time.Minute)}))
		s.notices()
		s.pass(time.Hour) // long overdue, yet it is only warned
		equal(s, "the notices", s.notices(), "auto_release>alice")
		s.must(s.Snooze(ctx, alice, r.ID, 50*time.Minute))
		s.pass(50 * time.Minute)
		equal(s, "the notices", s.notices(), "auto_release>alice")
		s.pass(10 * time.Minute)
		s.contains(s.want(r.ID, Released).Note, "automatically after 2 hours")
		s.balance(4*unit, 0)
	})
}

func TestAnAutomaticReleaseThatIsPutOffIsWarnedOfAgain(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.must(s.Edit(ctx, alice, r.ID, Edit{AutoRelease: new(20 * time.Minute)}))
		s.pass(10 * time.Minute)
		s.contains(s.notices(), "auto_release>alice")
		s.must(s.Edit(ctx, alice, r.ID, Edit{AutoRelease: new(2 * time.Hour)}))
		s.pass(20 * time.Minute)
		equal(s, "the notices", s.notices(), "idle>alice")
		s.pass(90 * time.Minute)
		equal(s, "the notices", s.notices(), "auto_release>alice")
		s.want(r.ID, Active)
		s.pass(10 * time.Minute)
		s.want(r.ID, Released)
	})
}

func TestUsersAreToldOfTheStartAndTheEnd(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(1, time.Hour)
		req.Start, req.Users = epoch.Add(2*time.Hour), []string{"carol"}
		s.must(s.Approve(ctx, root, s.must(s.Request(ctx, alice, req)).ID, Approval{}))
		for range 7 {
			s.pass(30 * time.Minute)
		}
		equal(s, "the notices", s.notices(),
			"requested> approved>alice approved> starting>alice starting>carol started>alice started>carol ending>alice ending>carol finished>alice")
	}, func(o *Options) { o.Reminders.IdleAfter = 0 })
}
