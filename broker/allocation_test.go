package broker

import (
	"testing"
	"time"

	"perch/scheduler"
)

// queueAllocation has alice wait for two nodes, and returns her job in the fake.
func (s *site) queueAllocation() *scheduler.Job {
	s.fake.jobs = append(s.fake.jobs, scheduler.Job{ID: "71", Name: scheduler.InteractiveName, User: "alice", Partition: "debug", State: scheduler.Pending, Size: 2})
	s.tick()
	return &s.fake.jobs[len(s.fake.jobs)-1]
}

func (s *site) begin(j *scheduler.Job, limit time.Duration) {
	j.State, j.Nodes, j.Start, j.End = scheduler.Running, []string{"n1", "n2"}, s.now(), s.now().Add(limit)
	s.tick()
}

func (s *site) allocations(who Actor) []Allocation {
	found, _, err := s.Allocations(ctx, who, false, Page{})
	s.ok(err)
	return found
}

func TestAnAllocationIsToldOfOnceAndNeverCharged(t *testing.T) {
	onBoth(t, func(s *site) {
		told := func(after time.Duration, want string) {
			s.t.Helper()
			s.restart()
			s.pass(after)
			equal(s, "the notices", s.notices(), want)
		}
		j := s.queueAllocation()
		told(time.Hour, "")
		s.begin(j, 4*time.Hour)
		told(0, "started>alice")
		told(time.Hour, "")
		j.Name = scheduler.IdleName
		told(0, "")
		told(29*time.Minute, "")
		told(time.Minute, "idle>alice")
		told(30*time.Minute, "idle>alice")
		j.Name = scheduler.InteractiveName
		told(89*time.Minute, "")
		told(time.Minute, "ending>alice")
		j.End = j.End.Add(time.Hour)
		told(0, "")
		told(time.Hour, "ending>alice")

		s.fake.silent = true
		told(0, "")
		s.fake.silent, s.fake.jobs = false, nil
		told(9*time.Hour, "finished>alice")
		equal(s, "the cost up to when it was last seen", s.allocations(alice)[0].Cost, 9*unit)
		equal(s, "what bob and root see", []int{len(s.allocations(bob)), len(s.allocations(root))}, []int{0, 1})
		s.balance(0, 0)
	})
}

func TestAllocationsCostATickNoCommandAndAQuietOneNoWrite(t *testing.T) {
	onBoth(t, func(s *site) {
		s.tick()
		bare := s.fake.commands
		j := s.queueAllocation()
		s.begin(j, time.Hour)
		equal(s, "the commands of three ticks", s.fake.commands, 3*bare)
		var row allocationRow
		s.ok(s.db.Read(ctx).Take(&row).Error)
		equal(s, "whether the row is unchanged", s.sight(row, *j, nil, s.lastLook.Load(), s.now()).same(row), true)
	})
}

func TestAnAllocationEndsWithItsReservation(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, time.Hour)
		j := s.queueAllocation()
		j.Reservation = r.Place.Reservation
		s.begin(j, 8*time.Hour)
		a := s.allocations(alice)[0]
		equal(s, "its reservation and end", []any{a.Reservation, a.End}, []any{r.ID, r.End})
	})
}

func TestItsUserOrAnAdminEndsAnAllocation(t *testing.T) {
	onBoth(t, func(s *site) {
		for _, who := range []Actor{alice, root} {
			s.begin(s.queueAllocation(), time.Hour)
			id := s.allocations(alice)[0].ID
			s.refused(s.EndAllocation(ctx, bob, id), "not_found")
			s.refused(s.EndAllocation(ctx, who, id+1), "not_found")
			s.fake.silent = true
			s.ok(s.EndAllocation(ctx, who, id))
			s.pass(time.Minute)
			s.restart()
			s.fake.silent = false
			s.pass(time.Minute)
			equal(s, "the number of jobs", len(s.fake.jobs), 0)
			s.tick()
			s.ok(s.EndAllocation(ctx, who, id))
			equal(s, "its state", s.allocations(alice)[0].State, allocationEnded)
		}
		events, _, err := s.Events(ctx, root, EventFilter{Actor: alice.Name}, Page{})
		s.ok(err)
		equal(s, "what alice did", []any{len(events), events[0].Detail}, []any{1, "job 71 of alice"})
	})
}

func TestEndingAnAllocationSparesTheNextJobWithItsID(t *testing.T) {
	onBoth(t, func(s *site) {
		j := s.queueAllocation()
		s.ok(s.EndAllocation(ctx, alice, s.allocations(alice)[0].ID))
		j.User = "bob"
		s.tick()
		s.tick()
		equal(s, "the number of jobs", len(s.fake.jobs), 1)
		equal(s, "the states", []any{s.allocations(alice)[0].State, s.allocations(bob)[0].State}, []any{allocationEnded, allocationWaiting})
	})
}

func TestAStaleNoticeOfAnAllocationIsDropped(t *testing.T) {
	onBoth(t, func(s *site) {
		j := s.queueAllocation()
		j.Name = scheduler.IdleName
		s.begin(j, 8*time.Hour)
		s.pass(time.Hour)
		s.pass(time.Hour)
		s.postman().round("started>alice idle>alice")
		s.pass(time.Hour)
		s.fake.jobs = nil
		s.tick()
		s.postman().round("finished>alice")
	})
}

func TestTheQueuesQuoteKnowsNoLeadTimeAndWaitsForPlannedJobs(t *testing.T) {
	onBoth(t, func(s *site) {
		quote := func(nodes int) Quote {
			s.tick()
			q, err := s.Quote(ctx, alice, Question{Nodes: nodes, Duration: 2 * time.Hour})
			s.ok(err)
			return q
		}
		at := func(hours time.Duration) time.Time { return epoch.Add(hours * time.Hour) }
		equal(s, "an empty queue", quote(8).Queue, QueueQuote{Start: epoch, Cost: 16 * unit})
		equal(s, "whether a reservation waits", quote(8).Start.After(at(120)), true)
		s.fake.jobs = []scheduler.Job{
			{ID: "1", State: scheduler.Running, Nodes: []string{"n1"}, Start: epoch, End: at(1)},
			{ID: "2", State: scheduler.Pending, Partition: "gpu,debug", Size: 8, Start: at(1), End: at(3)},
			{ID: "3", State: scheduler.Pending, Partition: "debug", Size: 1},
			{ID: "4", State: scheduler.Pending, Partition: "gpu", Size: 1},
		}
		equal(s, "a busy queue", quote(1).Queue, QueueQuote{Start: at(3), Unplanned: 1, Cost: 2 * unit})
		equal(s, "too many nodes", quote(9).Queue.Start, time.Time{})
	}, func(o *Options) { o.Policy.LeadTime = DefaultPolicy().LeadTime })
}
