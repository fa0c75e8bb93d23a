package broker

import (
	"testing"
	"time"

	"perch/internal/text/span"
)

func (s *site) quote(nodes int, length time.Duration) Quote {
	s.t.Helper()
	q, err := s.Quote(ctx, alice, Question{Project: "csc000", Nodes: nodes, Duration: length})
	s.ok(err)
	return q
}

func TestAQuoteFindsTheFirstGapAmongJobsAndReservations(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.nodes[7].Down = true
		s.fake.start("carol", "", 30*time.Minute, "n5", "n6", "n7")
		s.scheduled(4, 2*time.Hour) // n1 to n4, from 1 h to 3 h
		for _, c := range []struct {
			nodes         int
			length, start time.Duration
		}{{4, time.Hour, 0}, {4, 61 * time.Minute, 3 * time.Hour}, {3, 5 * time.Hour, 30 * time.Minute}, {7, 30 * time.Minute, 30 * time.Minute}} {
			equal(s, "the start", s.quote(c.nodes, c.length).Start, epoch.Add(c.start))
		}
		q := s.quote(8, 200*time.Hour)
		equal(s, "the quote", []string{q.Cost.String(), q.Obstacles[0].Code, q.Obstacles[1].Message}, []string{"1600", "insufficient_funds", "the partition has 7 nodes in service"})
		equal(s, "the start", q.Start, time.Time{})

		review, err := s.Review(ctx, root, s.pending(5, time.Hour))
		s.ok(err)
		equal(s, "the free nodes and the clash", []int64{int64(review.Free), review.Overlaps[0].Reservation}, []int64{3, 1})

		s.fake.silent = true
		s.skip(time.Minute)
		s.refused(refusal(s.Quote(ctx, alice, Question{Nodes: 1, Duration: time.Hour})), "scheduler_unavailable")
	})
}

func TestAQuotedStartCanStillBeRequestedAfterTypingIt(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(2, time.Hour)
		req.Start = s.quote(2, time.Hour).Start
		equal(s, "the start", req.Start, epoch.Add(5*span.Day+typingTime))
		s.skip(3 * time.Minute)
		s.must(s.Request(ctx, alice, req))
	}, fiveDays)
}
