package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"perch/inspect"
	"perch/test/testcluster"
)

// echoInspector reports who it ran as and on what. With the rank filter 9 it hangs.
func echoInspector(o *Options) {
	o.Inspector = func(ctx context.Context, user string, request inspect.Request) (*inspect.Report, error) {
		if request.Ranks == "9" {
			<-ctx.Done()
			return nil, errors.New("killed")
		}
		return inspect.Load(strings.NewReader(`{"kind": "ps", "format": 1, "headline": "` + request.Kind + ` as ` + user + `"}`))
	}
}

func (s *site) finished(id int64) Inspection {
	s.t.Helper()
	var i Inspection
	testcluster.Eventually(s.t, "the inspection ends", func() bool {
		var err error
		i, err = s.Inspection(ctx, root, id)
		return err == nil && i.State != InspectionRunning
	})
	return i
}

func TestAnInspectionRunsAsTheJobsOwnerAndIsPrivateUntilShared(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		s.must(s.Share(ctx, alice, r.ID, []string{"carol"}, nil))
		task := Task{Kind: "ps", Job: s.fake.start("carol", r.SchedulerName, time.Hour, "n1")}
		s.refused(refusal(s.Inspect(ctx, lena, r.ID, task)), "forbidden")
		s.refused(refusal(s.Inspect(ctx, alice, r.ID, task)), "forbidden", "belongs to carol")
		s.refused(refusal(s.Inspect(ctx, carol, r.ID, Task{Kind: "x-ray", Job: task.Job})), "invalid")
		s.refused(refusal(s.Inspect(ctx, root, r.ID, Task{Kind: "ps", Job: s.fake.start("bob", "", time.Hour, "n8")})), "not_found")
		s.refused(refusal(s.Inspect(ctx, root, r.ID, Task{Kind: "exec", Job: task.Job, Options: json.RawMessage(`{"command": ["id"]}`)})),
			"forbidden", "more than look")

		started, err := s.Inspect(ctx, root, r.ID, task)
		s.ok(err)
		done := s.finished(started.ID)
		equal(s, "the summary", done.Summary, "ps as carol")

		s.refused(refusal(s.Inspection(ctx, alice, done.ID)), "not_found")
		s.refused(refusal(s.ShareInspection(ctx, root, done.ID, true)), "forbidden")
		s.ok(refusal(s.ShareInspection(ctx, carol, done.ID, true)))
		list, _, err := s.Inspections(ctx, bob, r.ID, Page{})
		s.ok(err)
		equal(s, "the list's length and report", []int{len(list), len(list[0].Report)}, []int{1, 0})
		s.refused(refusal(s.Inspection(ctx, Actor{Name: "mallory"}, done.ID)), "not_found")

		s.notices()
		s.refused(refusal(s.Attach(ctx, carol, r.ID, strings.NewReader("{}"))), "invalid")
		s.ok(refusal(s.Attach(ctx, carol, r.ID, bytes.NewReader(done.Report))))
		equal(s, "the notices", s.notices(), "report>carol")
	}, echoInspector)
}

func TestWithoutAJobAnInspectionTakesTheOneThatRunsNowNotAtTheLastPoll(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(3, time.Hour)
		s.must(s.Share(ctx, alice, r.ID, []string{"carol"}, nil))
		chosen := func(kind string) string {
			started, err := s.Inspect(ctx, alice, r.ID, Task{Kind: kind, Options: json.RawMessage(`{}`)})
			s.ok(err)
			return s.finished(started.ID).Job
		}
		s.refused(refusal(s.Inspect(ctx, alice, s.pending(1, time.Hour), Task{Kind: "ps"})), "wrong_state", "is pending")
		theirs := s.fake.start("carol", r.SchedulerName, time.Hour, "n1")
		s.refused(refusal(s.Inspect(ctx, alice, r.ID, Task{Kind: "ps"})), "invalid", "no job that alice can inspect")
		equal(s, "ldd's job", chosen("ldd"), "")
		mine := s.fake.start("alice", r.SchedulerName, time.Hour, "n2")
		equal(s, "ps's job", chosen("ps"), mine)
		s.refused(refusal(s.Inspect(ctx, root, r.ID, Task{Kind: "ps"})), "invalid", "2 jobs", mine+" (alice", theirs+" (carol")
	}, echoInspector)
}

func TestInspectionsAreLimitedAndNoneStaysRunningForEver(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		task := Task{Kind: "ps", Ranks: "9", Job: s.fake.start("alice", r.SchedulerName, time.Hour, "n1")}
		for range maxInspections {
			s.ok(refusal(s.Inspect(ctx, alice, r.ID, task)))
		}
		s.refused(refusal(s.Inspect(ctx, alice, r.ID, task)), "too_many_inspections")
		watch := &heartbeatWatch{Broker: s.Broker}
		s.ok(watch.failDead(ctx, epoch))
		for n := 1; s.inspection(1).State == InspectionRunning && n < 100; n++ { // a heartbeat may fall between two looks
			s.ok(watch.failDead(ctx, epoch.Add(time.Duration(n)*deadAfter)))
		}
		equal(s, "after a kill", s.finished(1).Summary, interrupted)
		s.inspections.shutDown()
		equal(s, "after a shutdown", s.finished(2).Summary, interrupted)
	}, echoInspector)
}

func (s *site) inspection(id int64) Inspection {
	s.t.Helper()
	i, err := s.Inspection(ctx, root, id)
	s.ok(err)
	return i
}

func TestAProgramGetsOnePreflightAtTheStart(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(1, time.Hour)
		s.must(s.Edit(ctx, alice, r.ID, Edit{Program: new("/home/alice/solver")}))
		s.notices()
		s.pass(time.Hour)
		s.tick()
		equal(s, "the summary", s.finished(1).Summary, "preflight as alice")
		equal(s, "the notices", s.notices(), "started>alice preflight>alice")
	}, echoInspector)
}

// requests is an inspector that notes what it is asked.
func requests(asked chan<- inspect.Request) func(*Options) {
	return func(o *Options) {
		o.Inspector = func(_ context.Context, _ string, request inspect.Request) (*inspect.Report, error) {
			asked <- request
			return inspect.Load(strings.NewReader(`{"kind": "output", "format": 1}`))
		}
	}
}

func TestOutputAndTriageGetTheRecordOfAJobThatTheSchedulerHasForgotten(t *testing.T) {
	asked := make(chan inspect.Request, 2)
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		var jobs []string
		for range 2 {
			job := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
			s.fake.job(job).Name, jobs = "fixed", append(jobs, job)
			s.pass(time.Minute)
			s.fake.finish(job)
			s.pass(time.Minute)
		}
		s.fake.finished = nil
		s.tick()
		s.ok(refusal(s.Output(ctx, alice, r.ID, jobs[0], inspect.OutputOptions{})))
		s.ok(refusal(s.Inspect(ctx, root, r.ID, Task{Kind: "triage", Job: jobs[0]})))
		for range 2 {
			request := <-asked
			equal(s, request.Kind+"'s file", request.Kept.Output, []string{"/work/fixed.out"})
			equal(s, "the job that wrote it later", request.KeptOthers[0].ID, jobs[1])
		}
	}, requests(asked))
}

func TestAnInspectionOfBareNodesAsksOnlyForThoseThatCanRunIt(t *testing.T) {
	asked := make(chan inspect.Request, 1)
	onBoth(t, func(s *site) {
		r := s.active(3, time.Hour)
		task := Task{Kind: "preflight"}
		s.fake.nodes[0].Down = true
		s.pass(time.Minute)
		s.ok(refusal(s.Inspect(ctx, alice, r.ID, task)))
		place := (<-asked).Place
		equal(s, "the nodes and the time limit", []int{place.Nodes, int(place.Room.Minutes())}, []int{2, 59})

		s.fake.nodes[1].Down, s.fake.nodes[2].Down = true, true
		s.must(s.Edit(ctx, alice, r.ID, Edit{Program: new("/bin/true")}))
		s.pass(time.Minute)
		s.refused(refusal(s.Inspect(ctx, alice, r.ID, task)), "unusable", "down")
		equal(s, "the number of preflights", strings.Count(s.history(r.ID), ":inspected"), 1)

		s.fake.nodes[2].Down = false
		s.pass(time.Minute)
		s.tick()
		equal(s, "the nodes of the preflight that waited", (<-asked).Place.Nodes, 1)
	}, requests(asked))
}
