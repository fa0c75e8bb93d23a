package broker

import (
	"testing"
	"time"
)

func TestARequestThatIsApprovedAgainTakesUpItsReservation(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(3, 2*time.Hour)
		backup := s.backUp()
		s.must(s.Approve(ctx, root, id, Approval{Terms: Terms{Nodes: 2}}))
		s.tick()
		made := s.get(id)

		_, result := s.restore(backup)
		equal(s, "its request", result.Unrecorded[0].Request, id)
		s.tick()
		equal(s, "the nodes that are asked for", s.want(id, Pending).Nodes, 2)
		s.restore(s.backUp()) // a second loss, before anybody has decided
		s.must(s.Approve(ctx, root, id, Approval{}))
		s.tick()
		equal(s, "its name", s.want(id, Scheduled).SchedulerName, made.SchedulerName)
		equal(s, "the scheduler's reservations", len(s.fake.reservations), 1)
		s.balance(0, 4*unit)
	})
}

func TestAReservationThatHasBegunIsTakenUpWithItsJob(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(2, 4*time.Hour)
		backup := s.backUp()
		s.must(s.Approve(ctx, root, id, Approval{}))
		s.tick()
		s.pass(2 * time.Hour)
		made := s.want(id, Active)
		s.fake.start("alice", made.SchedulerName, 3*time.Hour, "n1")

		s.restore(backup)
		s.pass(time.Hour)
		s.want(id, Pending)
		s.must(s.Approve(ctx, root, id, Approval{}))
		s.tick()
		r := s.want(id, Active)
		equal(s, "its name", r.SchedulerName, made.SchedulerName)
		equal(s, "its end", r.End, made.End)
		equal(s, "its cost, from the approval on", r.Cost, 4*unit)
		equal(s, "the scheduler's reservations and jobs", []int{len(s.fake.reservations), len(s.fake.jobs)}, []int{1, 1})
	})
}

func TestAReservationThatIsNotTakenUpGoesBackUnlessAJobRunsInIt(t *testing.T) {
	onBoth(t, func(s *site) {
		denied, amended, busy := s.pending(1, 4*time.Hour), s.pending(2, 4*time.Hour), s.pending(3, 4*time.Hour)
		backup := s.backUp()
		for _, id := range []int64{denied, amended, busy} {
			s.must(s.Approve(ctx, root, id, Approval{}))
		}
		s.tick()
		s.pass(2 * time.Hour)
		inUse := s.get(busy)
		s.fake.start("alice", inUse.SchedulerName, 3*time.Hour, inUse.NodeNames[0])

		s.restore(backup)
		// It has the terms of the denied one, whose reservation is not its to take.
		s.must(s.Approve(ctx, root, amended, Approval{Terms: Terms{Nodes: 1}}))
		s.must(s.Deny(ctx, root, denied, "no longer needed"))
		s.must(s.Deny(ctx, root, busy, "by mistake"))
		s.tick()
		equal(s, "the amended one's nodes", len(s.fake.find(s.want(amended, Active).SchedulerName).Nodes), 1)
		equal(s, "the scheduler's reservations and jobs", []int{len(s.fake.reservations), len(s.fake.jobs)}, []int{2, 1})
	})
}

func TestARequestThatTheBackupLacksTakesUpItsReservationWhenMadeAgain(t *testing.T) {
	onBoth(t, func(s *site) {
		backup := s.backUp()
		lost := s.scheduled(2, time.Hour)

		_, result := s.restore(backup)
		equal(s, "the last id in use", result.LastID(), lost.ID)
		others := s.must(s.Request(ctx, bob, s.ask(2, time.Hour)))
		s.must(s.Approve(ctx, root, others.ID, Approval{}))
		equal(s, "its name", s.scheduled(2, time.Hour).SchedulerName, lost.SchedulerName)
		equal(s, "the scheduler's reservations", len(s.fake.reservations), 2)
		s.scheduled(2, time.Hour)
		equal(s, "the scheduler's reservations, after one more request", len(s.fake.reservations), 3)
	})
}

func TestAReservationThatWasMovedAfterTheBackupIsTakenUpAtItsNewTime(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(2, time.Hour)
		backup := s.backUp()
		moved := s.must(s.Edit(ctx, alice, r.ID, Edit{Terms: Terms{Start: r.Start.Add(5 * time.Hour)}}))
		s.must(s.Approve(ctx, root, r.ID, Approval{Seen: Terms{Nodes: 2, Start: moved.Start, End: moved.End}}))
		s.tick()
		s.pass(3 * time.Hour)
		moved = s.want(r.ID, Scheduled)

		changes, _ := s.restore(backup)
		equal(s, "the changes", changes, "1:scheduled>pending")
		s.must(s.Approve(ctx, root, r.ID, Approval{Seen: Terms{Nodes: 2, Start: moved.Start, End: moved.End}}))
		s.tick()
		equal(s, "its name", s.want(r.ID, Scheduled).SchedulerName, moved.SchedulerName)
		equal(s, "the scheduler's reservations", len(s.fake.reservations), 1)
		s.balance(0, 2*unit)
	})
}

func TestARequestDoesNotClashWithWhatItWouldTakeUp(t *testing.T) {
	onBoth(t, func(s *site) {
		all, backup := len(s.fake.nodes), s.backUp()
		s.scheduled(all, time.Hour)
		s.restore(backup)
		s.tick()
		for who, want := range map[Actor]int{alice: all, bob: 0} {
			review, err := s.Review(ctx, root, s.must(s.Request(ctx, who, s.ask(all, time.Hour))).ID)
			s.ok(err)
			equal(s, "the nodes that are free for "+who.Name, review.Free, want)
		}
	})
}
