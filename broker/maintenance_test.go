package broker

import (
	"context"
	"fmt"
	"testing"
	"time"

	"perch/scheduler"
)

func TestMaintenanceHoldsBackOnlyTheJobsOnItsNodes(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(3, 4*time.Hour)
		var jobs []string
		for _, node := range r.NodeNames {
			jobs = append(jobs, s.fake.start("alice", r.SchedulerName, time.Hour, node))
		}
		s.layMaintenance(90*time.Minute, time.Hour, "n1")
		s.fake.reservations[1].Handle = "later"
		s.layMaintenance(0, 2*time.Hour, "n2")
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: 2 * time.Hour}))
		s.tick()
		for i, want := range []time.Duration{90 * time.Minute, time.Hour, 3 * time.Hour} {
			equal(s, "the limit of job "+jobs[i], s.fake.job(jobs[i]).End.Sub(r.Start), want)
		}
	})
}

func TestAJobBesideComingMaintenanceCanLastToTheEnd(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 4*time.Hour)
		places := func() string {
			r := s.get(r.ID)
			return fmt.Sprint(r.Place.Nodes, r.Place.Room, r.Longest.Nodes, r.Longest.Room)
		}
		equal(s, "the places without maintenance", places(), "4 4h0m0s 0 0s")
		s.fake.nodes[1].Down = true
		s.layMaintenance(time.Hour, time.Hour, "n1")
		s.tick()
		equal(s, "the places", places(), "3 1h0m0s 2 4h0m0s")
		s.pass(time.Hour - 30*time.Second)
		equal(s, "the places when no job fits before it", places(), "2 3h0m30s 0 0s")
	})
}

// roomyQOS lifts the site's limits for jobs that name a QOS.
type roomyQOS struct{ *fakeScheduler }

func (f roomyQOS) Limits(ctx context.Context, user string, place scheduler.Place) (scheduler.Limits, error) {
	if place.QOS != "" {
		return scheduler.Limits{}, nil
	}
	return f.fakeScheduler.Limits(ctx, user, place)
}

func TestTheQueueIsQuotedUnderItsOwnLimits(t *testing.T) {
	onBoth(t, func(s *site) {
		s.scheduler, s.fake.limits = roomyQOS{s.fake}, scheduler.Limits{Time: time.Hour, TimeRule: "MaxWall"}
		equal(s, "the start of a short job", s.quote(2, time.Hour).Queue.Start, epoch)
		q := s.quote(2, 2*time.Hour)
		equal(s, "the starts of a long one", []time.Time{q.Start, q.Queue.Start}, []time.Time{epoch, {}})
		equal(s, "the reservation's warnings", len(q.Warnings), 0)
		s.contains(fmt.Sprint(q.Queue.Obstacles), "only 1 hour", "MaxWall")
		s.contains(fmt.Sprint(s.quote(9, time.Hour).Queue.Obstacles), "8 nodes in service")
	}, func(o *Options) { o.QOS = "debug" })
}
