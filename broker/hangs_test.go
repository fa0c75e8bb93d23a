package broker

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"perch/inspect"
)

// verdicts is an inspector for which the jobs 1 to 4 are progressing, suspected,
// unreadable and deadlocked, as are all later ones.
func verdicts(o *Options) {
	o.Inspector = func(_ context.Context, user string, request inspect.Request) (*inspect.Report, error) {
		verdict := "deadlocked"
		switch request.Job {
		case "1":
			verdict = "progressing"
		case "2":
			verdict = "suspected"
		case "3":
			return nil, errors.New("it has no MPI ranks")
		}
		return inspect.Load(strings.NewReader(`{"kind": "deadlock", "format": 1, "verdict": "` + verdict + `", "headline": "seen as ` + user + `"}`))
	}
}

func TestOnlyAProvenDeadlockInAWatchedReservationIsAnnouncedAndOnlyOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		p := s.postman()
		check := func() {
			s.pass(time.Second)
			s.ok((&hangWatch{Broker: s.Broker}).checkAll(ctx))
		}
		r := s.active(2, time.Hour)
		s.must(s.Share(ctx, alice, r.ID, []string{"carol"}, nil))
		for range 4 {
			s.fake.start("carol", r.SchedulerName, time.Hour, "n1")
		}
		s.notices()
		check()
		p.round("")

		s.must(s.Edit(ctx, alice, r.ID, Edit{WatchHangs: new(true)}))
		check()
		check()
		p.round("hang>carol hang>alice")
		equal(s, "what the job's owner learns", p.got[0].Job+" "+p.got[0].Detail, "4 seen as carol")
		equal(s, "what the other learns", p.got[1], Notice{Kind: NoticeHang, Recipient: "alice", Job: "4", Reservation: p.got[1].Reservation})
		saved, _, err := s.Inspections(ctx, root, r.ID, Page{})
		s.ok(err)
		equal(s, "the number of reports", len(saved), 1)

		gone := s.fake.start("alice", r.SchedulerName, time.Hour, "n2")
		check()
		s.fake.finish(gone)
		s.tick()
		equal(s, "the number of alerts", strings.Count(s.history(r.ID), ":deadlock_found"), 2)
		p.round("")
	}, verdicts)
}

func TestAPreflightThatPassedIsNoNews(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		s.notices()
		s.must(s.Edit(ctx, alice, r.ID, Edit{Program: new("/bin/true")}))
		s.tick()
		s.finished(1)
		s.postman().round("")
	}, echoInspector)
}

func TestAJobIsCancelledByItsOwnerOrByThoseWhoCouldRelease(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		s.must(s.Share(ctx, alice, r.ID, []string{"bob", "carol"}, nil))
		elsewhere := s.fake.start("carol", "", time.Hour, "n8")
		s.refused(refusal(s.CancelJob(ctx, root, r.ID, elsewhere)), "not_found")
		for _, who := range []Actor{carol, alice, lena, root} {
			job := s.fake.start("carol", r.SchedulerName, time.Hour, "n1")
			s.refused(refusal(s.CancelJob(ctx, bob, r.ID, job)), "forbidden", "belongs to carol")
			s.refused(refusal(s.CancelJob(ctx, Actor{Name: "mallory"}, r.ID, job)), "not_found")
			s.must(s.CancelJob(ctx, who, r.ID, job))
			s.must(s.CancelJob(ctx, who, r.ID, job))

			s.fake.silent = true
			s.refused(refusal(s.CancelJob(ctx, who, r.ID, job)), "scheduler_unavailable")
			equal(s, "the error", s.cancelJobs(ctx, s.lease), errTimedOut)
			s.fake.silent = false
			s.ok(s.cancelJobs(ctx, s.lease))
			equal(s, "the number of jobs", len(s.fake.jobs), 1)
		}
		equal(s, "the number of events", strings.Count(s.history(r.ID), ":job_cancelled"), 4)
	})
}

func TestAReleaseCancelsOnlyTheJobsThatWereNamed(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		hung, queued := s.fake.start("alice", r.SchedulerName, time.Hour, "n1"), s.fake.start("alice", r.SchedulerName, time.Hour)
		s.refused(refusal(s.ReleaseCancelling(ctx, alice, r.ID, []string{hung})), "jobs_running")
		s.refused(refusal(s.ReleaseCancelling(ctx, bob, r.ID, []string{hung, queued})), "forbidden")
		s.must(s.ReleaseCancelling(ctx, alice, r.ID, []string{hung, queued}))
		s.tick()
		s.want(r.ID, Released)
	})
}

func TestADeadlockIsNotAnnouncedWhileSomeRanksWereNotSeen(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		s.must(s.Edit(ctx, alice, r.ID, Edit{WatchHangs: new(true)}))
		s.fake.start("alice", r.SchedulerName, time.Hour, "n1", "n2")
		s.tick()
		s.notices()
		s.ok((&hangWatch{Broker: s.Broker}).checkAll(ctx))
		equal(s, "the notices", s.notices(), "")
	}, func(o *Options) {
		o.Inspector = func(context.Context, string, inspect.Request) (*inspect.Report, error) {
			return inspect.Load(strings.NewReader(`{"kind": "deadlock", "format": 1, "verdict": "deadlocked", "unanswered": [{"nodes": "n2", "reason": "no answer"}]}`))
		}
	})
}
