package broker

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"
)

// misdirect restarts the site on another cluster, whose nodes have the same names.
func (s *site) misdirect() *fakeScheduler {
	other := newFake(8, s.options.Now)
	other.name, s.options.Scheduler = "theirs", other
	s.restart()
	return other
}

func (s *site) tickIsRefused() {
	s.t.Helper()
	_, err := s.reconcile(ctx, s.lease)
	s.contains(fmt.Sprint(err), "is held by ours, but this is theirs", "slurm_conf", "--force")
}

func TestAnotherClusterCountsAsSilent(t *testing.T) {
	onBoth(t, func(s *site) {
		running, released, coming := s.active(2, 8*time.Hour), s.active(2, 8*time.Hour), s.scheduled(2, time.Hour)
		s.fake.start("alice", released.SchedulerName, time.Hour, released.NodeNames[0])
		other := s.misdirect()
		s.must(s.Release(ctx, alice, released.ID, Release{}))
		s.tickIsRefused()
		s.refused(refusal(s.Pool(ctx, "")), "scheduler_unavailable")
		s.refused(refusal(s.CatchUp(ctx, root, CatchUpOptions{})), "scheduler_unavailable", "held by ours")
		equal(s, "what the other holds", len(other.reservations), 0)

		s.options.Scheduler = s.fake
		s.restart()
		s.tick()
		s.want(running.ID, Active)
		s.want(coming.ID, Scheduled)
		equal(s, "reservations and jobs", []int{len(s.fake.reservations), len(s.fake.jobs)}, []int{3, 1})
	})
}

func TestASiteMovesToAnotherClusterByReleasingWithForce(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	r := s.active(2, 8*time.Hour)
	s.misdirect()
	s.must(s.Release(ctx, alice, r.ID, Release{}))
	s.tickIsRefused()
	s.must(s.Release(ctx, root, r.ID, Release{Force: true}))
	s.tick()
	s.want(r.ID, Released)
	s.scheduled(2, time.Hour)
}

func TestAMistypedPartitionIsLoggedOnceAndTakesNoRequests(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	s := newSite(t, "", func(o *Options) { o.Partition, o.Log = "debgu", slog.New(slog.NewTextHandler(&log, nil)) })
	s.tick()
	s.tick()
	equal(s, "the warnings", strings.Count(log.String(), `correct scheduler.partition" partition=debgu`), 1)
	s.refused(refusal(s.Request(ctx, alice, s.ask(1, time.Hour))), "no_nodes", "no nodes in the partition debgu")
}
