package broker

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"perch/scheduler"
)

func (s *site) layMaintenance(in, length time.Duration, nodes ...string) {
	start := s.now().Add(in)
	s.fake.reservations = append(s.fake.reservations, scheduler.Reservation{
		Name: "maint", Handle: "maint", Maintenance: true, Start: start, End: start.Add(length), Nodes: nodes})
}

// said returns the details of a reservation's events of one kind.
func (s *site) said(id int64, action string) string {
	var details []string
	s.ok(s.db.Read(ctx).Model(&Event{}).Where("reservation_id = ? AND action = ?", id, action).Order("id").Pluck("detail", &details).Error)
	return fmt.Sprint(details)
}

func TestNothingIsChargedWhileNoJobCanStart(t *testing.T) {
	t.Parallel()
	closed := func(partitions ...string) func(*site) {
		return func(s *site) {
			for i := range s.fake.nodes {
				s.fake.nodes[i].Closed = partitions
			}
		}
	}
	for why, c := range map[string]struct{ begin, end func(*site) }{
		"maintenance":         {func(s *site) { s.layMaintenance(0, 3*time.Hour, "n1", "n2", "n3") }, func(s *site) { s.fake.drop("maint") }},
		"partition is closed": {closed(""), closed()},
		"its queue is stopped": {
			func(s *site) { s.fake.reservations[0].Stopped = "its queue is stopped" }, func(s *site) { s.fake.reservations[0].Stopped = "" }},
		"from outside":    {func(s *site) { s.fake.start("bob", "", 9*time.Hour, "n1", "n2") }, func(s *site) { s.fake.finish("1") }},
		"no hours left":   {func(s *site) { s.fake.limits.Barred = "no hours left" }, func(s *site) { s.fake.limits.Barred = "" }},
		"does not answer": {func(s *site) { s.fake.silent = true }, func(s *site) { s.fake.silent = false }},
	} {
		t.Run(why, func(t *testing.T) {
			s := newSite(t, "")
			r := s.active(2, 8*time.Hour)
			s.pass(20 * time.Minute)
			s.notices()
			c.begin(s)
			s.pass(time.Hour)
			s.pass(time.Hour)
			s.contains(s.get(r.ID).Unusable, why, "charged")
			equal(s, "the rate", s.get(r.ID).BurnRate, 0)
			equal(s, "the notices, which remind of no idleness", s.notices(), "unusable>alice")
			c.end(s)
			s.tick()
			s.contains(s.notices(), "usable>alice")
			s.pass(10 * time.Minute)
			equal(s, "what is unusable", s.get(r.ID).Unusable, "")
			s.balance(unit, 11*unit)
		})
	}
}

func TestAnOutageIsToldOnceThoughJobsComeAndGo(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, 8*time.Hour)
		s.notices()
		s.fake.nodes[0].Closed = []string{""}
		for range 3 {
			s.tick()
			job := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
			s.pass(time.Minute)
			s.fake.finish(job)
		}
		s.fake.nodes[0].Closed = nil
		s.tick()
		equal(s, "the notices", s.notices(), "unusable>alice usable>alice")
	})
}

func TestThePlaceIsAJobThatCanStart(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 8*time.Hour)
		wantPlace := func(nodes int, room time.Duration) {
			s.t.Helper()
			place := s.get(r.ID).Place
			equal(s, "the place", fmt.Sprint(place.Nodes, place.Room, place.QOS), fmt.Sprint(nodes, room, "debug"))
		}
		s.pass(time.Hour)
		wantPlace(4, 7*time.Hour)
		s.fake.nodes[0].Down = true
		s.layMaintenance(3*time.Hour, time.Hour, "n4")
		s.tick()
		wantPlace(3, 3*time.Hour)
		s.fake.limits = scheduler.Limits{Nodes: 2, Time: time.Hour}
		s.pass(time.Hour)
		wantPlace(2, time.Hour)
	}, func(o *Options) { o.QOS = "debug" })
}

func TestTheSitesLimitsAreToldBeforeApproval(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.limits = scheduler.Limits{Nodes: 2, NodesRule: "MaxNodes", Time: time.Hour, TimeRule: "MaxTime"}
		s.contains(fmt.Sprint(s.get(s.pending(4, 2*time.Hour)).Warnings), "only 2 of its 4 nodes (MaxNodes)", "only 1 hour of its 2 hours (MaxTime)")
		equal(s, "the warnings within them", len(s.get(s.pending(2, time.Hour)).Warnings), 0)
		q, err := s.Quote(ctx, alice, Question{Nodes: 4, Duration: time.Hour})
		s.ok(err)
		equal(s, "a quote's warnings", len(q.Warnings), 1)
		equal(s, "the start of such a job in the queue", q.Queue.Start, time.Time{})

		s.fake.limits.Barred = "she has no association"
		s.skip(time.Minute)
		s.refused(refusal(s.Request(ctx, alice, s.ask(1, time.Hour))), "site_limit", "no association")
	})
}

func TestUnseenTimeIsChargedByTheJobsThatRanInIt(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 8*time.Hour)
		first := s.fake.start("alice", r.SchedulerName, 5*time.Hour, "n1")
		s.tick()
		s.fake.silent = true // to Perch alone
		s.pass(time.Hour)
		s.balance(unit, 28*unit)
		s.fake.finish(first)
		second := s.fake.start("alice", r.SchedulerName, time.Hour, "n1", "n2", "n3")
		s.pass(time.Hour)
		s.fake.finish(second)
		s.pass(time.Hour)
		s.fake.silent = false
		s.tick()
		s.balance(4*unit, 20*unit)

		// No server runs, as when the whole centre is without power.
		s.skip(2 * time.Hour)
		s.restart()
		s.tick()
		s.contains(s.said(r.ID, "unseen"), "does not answer", "no Perch server ran")
		s.balance(4*unit, 12*unit)

		// It ends unseen, after a job that Perch never saw run.
		s.fake.silent = true
		s.fake.start("alice", r.SchedulerName, 3*time.Hour, "n1", "n2")
		s.pass(4 * time.Hour)
		s.want(r.ID, Ended)
		s.fake.silent = false
		s.tick()
		s.balance(10*unit, 0)
	})
}

func TestAJobThatPendsOnIdleNodesIsShownAndItsOwnerTold(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		running := s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1", "n2")
		next := s.fake.start("bob", r.SchedulerName, 0)
		s.fake.job(next).Reason = "its turn"
		s.notices()
		s.tick()
		s.pass(time.Minute)
		equal(s, "the waiting jobs", s.get(r.ID).Waiting, []WaitingJob{{ID: next, User: "bob", Reason: "its turn"}})
		equal(s, "the notices behind a running job", s.notices(), "")

		s.fake.finish(running)
		s.fake.job(next).Reason = "too many nodes"
		for range 3 {
			s.pass(waitGrace)
		}
		equal(s, "the notices", s.notices(), "job_waiting>alice job_waiting>bob")
		s.contains(s.said(r.ID, "job_waiting"), "job 2 of bob", "too many nodes")
	})
}

func TestAJobThatALaterBookingKeepsFromStartingGetsTheTimeThatIsLeft(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 0)
		s.fake.job(job).Overlong = 48 * time.Hour
		s.tick()
		equal(s, "its end", s.fake.job(job).End, r.End)
		s.contains(s.said(r.ID, "cut_job_limits"), "job 1, to the time that is left")
	})
}

func TestQuotesKnowRecurringReservations(t *testing.T) {
	onBoth(t, func(s *site) {
		daily := scheduler.Reservation{Name: "class", Handle: "class", Start: epoch.Add(time.Hour), End: epoch.Add(3 * time.Hour),
			Nodes: []string{"n1", "n2"}, Repeat: scheduler.Repeat{Days: 1, Zone: time.UTC}}
		s.fake.reservations = append(s.fake.reservations, daily)
		far := epoch.AddDate(0, 0, 200)
		q, err := s.Quote(ctx, alice, Question{Nodes: 7, Duration: 2 * time.Hour, NotBefore: far})
		s.ok(err)
		equal(s, "the start", q.Start, far.Add(3*time.Hour))

		q, err = s.Quote(ctx, alice, Question{Nodes: 7, Duration: 23 * time.Hour})
		s.ok(err)
		equal(s, "the start of one that fits in no gap", q.Start, time.Time{})
		s.contains(fmt.Sprint(q.Obstacles), "recurring")
	})
}

func TestPolicyNarrowsWhatCanBeReserved(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(2, time.Hour)
		s.policy.LeadTime.Span, s.policy.MaxReservedNodes = 30*time.Minute, 5
		pool, err := s.Pool(ctx, "")
		s.ok(err)
		equal(s, "the nodes", []int{pool.Reservable(epoch, epoch.Add(time.Minute)), pool.Reservable(r.Start, r.End), pool.Reservable(r.End, r.End.Add(time.Hour))}, []int{0, 3, 5})
	})
}

func (s *site) booked(nodes int, start time.Time) Reservation {
	req := s.ask(nodes, time.Hour)
	req.Start = start
	id := s.must(s.Approve(ctx, root, s.must(s.Request(ctx, bob, req)).ID, Approval{})).ID
	s.tick()
	return s.want(id, Scheduled)
}

func TestAnExtensionMovesLaterBookingsAside(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(3, 4*time.Hour)
		next, after := s.booked(4, r.End), s.booked(5, r.End.Add(time.Hour))
		tooLarge := s.booked(6, r.End.Add(2*time.Hour))
		queued := s.fake.start("bob", next.SchedulerName, 0)
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: 2 * time.Hour}))
		s.tick()
		equal(s, "the end", s.fake.find(r.SchedulerName).End, r.End.Add(2*time.Hour))
		equal(s, "the next one's nodes", s.want(next.ID, Scheduled).NodeNames, []string{"n4", "n5", "n6", "n7"})
		equal(s, "the nodes after that", s.want(after.ID, Scheduled).NodeNames, []string{"n4", "n5", "n6", "n7", "n8"})
		equal(s, "its queued job", s.fake.job(queued).Reservation, next.SchedulerName)
		s.contains(s.said(next.ID, "moved"), "reservation 1")

		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.contains(s.get(r.ID).Problem, "could not be extended")
		equal(s, "the nodes of one for which no others would do", s.get(tooLarge.ID).NodeNames, tooLarge.NodeNames)
	})
}

func TestABookingWhoseOwnerNamedNodesStaysOnThem(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		next := s.booked(3, r.End)
		s.must(s.Release(ctx, bob, next.ID, Release{NodeNames: []string{"n3"}}))
		s.tick()
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.contains(s.get(r.ID).Problem, "could not be extended")
		equal(s, "its nodes", s.get(next.ID).NodeNames, []string{"n1", "n2"})
	})
}

func TestABookingWhoseQueuedJobNamesNodesStaysOnThem(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		next := s.booked(2, r.End)
		s.fake.job(s.fake.start("bob", next.SchedulerName, 0)).NamesNodes = true
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		s.tick()
		s.contains(s.get(r.ID).Problem, "could not be extended")
		equal(s, "its nodes", s.get(next.ID).NodeNames, next.NodeNames)
	})
}

func TestAnExtensionLiftsNoJobPastTheSitesLimit(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 4*time.Hour)
		s.fake.limits = scheduler.Limits{Time: 3 * time.Hour, TimeRule: "MaxTime of debug"}
		long, short := s.fake.start("alice", r.SchedulerName, 2*time.Hour, "n1"), s.fake.start("alice", r.SchedulerName, time.Hour, "n2")
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: 90 * time.Minute}))
		s.tick()
		equal(s, "the limits", []time.Duration{s.fake.job(long).End.Sub(r.Start), s.fake.job(short).End.Sub(r.Start)}, []time.Duration{3 * time.Hour, 150 * time.Minute})
		s.contains(s.get(r.ID).Problem, "job 1 still ends", "MaxTime of debug")
		equal(s, "that it is changing", s.get(r.ID).Changing, false)
	})
}

func TestADamagedReservationIsFreeUntilItIsMended(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(8, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 0)
		s.pass(time.Hour)
		held := s.fake.find(r.SchedulerName)
		held.Damaged, held.Stopped, held.Nodes = true, "it clashed with maintenance", held.Nodes[:2]
		s.layMaintenance(0, time.Hour, "n3")
		s.tick()
		s.pass(time.Hour)
		s.pass(time.Hour)
		r = s.want(r.ID, Active)
		equal(s, "its size and handle", fmt.Sprint(r.Nodes, r.Place.Reservation), fmt.Sprint(8, s.fake.job(job).Reservation))
		s.contains(s.notices(), "unusable>alice", "remade>alice")
		s.balance(16*unit, 40*unit)
	})
}

func TestEveryJobIsKeptWithItsOutput(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		runUnseen := func() {
			s.skip(time.Minute)
			job := s.fake.start("bob", r.SchedulerName, time.Hour, "n1")
			s.fake.job(job).Name = "fixed"
			s.skip(time.Second)
			s.fake.finish(job)
		}
		runUnseen()
		s.pass(time.Second)
		equal(s, "idle since", s.get(r.ID).IdleSince, s.now().Add(-time.Second))
		runUnseen()
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.tick()
		s.restart()
		s.tick()
		s.fake.finished = nil
		s.pass(time.Hour)

		for who, want := range map[Actor][]string{bob: {"/work/fixed.out"}, alice: nil} {
			jobs, _, err := s.Jobs(ctx, who, r.ID, Page{})
			s.ok(err)
			equal(s, "the jobs", len(jobs), 2)
			equal(s, "that each ran for a second and has its output", slices.IndexFunc(jobs, func(j Job) bool {
				return j.End.Sub(j.Start) != time.Second || j.Outcome != scheduler.Completed || !slices.Equal(j.Output, want)
			}), -1)
		}
		due, err := (&tick{Broker: s.Broker}).due(ctx)
		s.ok(err)
		equal(s, "the reservations that are still read", len(due), 0)
	})
}
