package broker_test

import (
	"testing"
	"time"

	"perch/broker"
	. "perch/broker/internal/brokertest"
	"perch/internal/text/span"
)

func TestAQuoteFindsTheFirstGapAmongJobsAndReservations(t *testing.T) {
	OnBoth(t, func(s *Site) {
		s.Fake.NodeList[7].Down = true
		s.Fake.Start("carol", "", 30*time.Minute, "n5", "n6", "n7")
		s.Scheduled(4, 2*time.Hour) // n1 to n4, from 1 h to 3 h
		for _, c := range []struct {
			nodes         int
			length, start time.Duration
		}{{4, time.Hour, 0}, {4, 61 * time.Minute, 3 * time.Hour}, {3, 5 * time.Hour, 30 * time.Minute}, {7, 30 * time.Minute, 30 * time.Minute}} {
			Equal(s, "the start", s.Quote(c.nodes, c.length).Start, Epoch.Add(c.start))
		}
		q := s.Quote(8, 200*time.Hour)
		Equal(s, "the quote", []string{q.Cost.String(), q.Obstacles[0].Code, q.Obstacles[1].Message}, []string{"1600", "insufficient_funds", "the partition has 7 nodes in service"})
		Equal(s, "the start", q.Start, time.Time{})

		review, err := s.Broker.Review(ctx, Root, s.Pending(5, time.Hour))
		s.OK(err)
		Equal(s, "the free nodes and the clash", []int64{int64(review.Free), review.Overlaps[0].Reservation}, []int64{3, 1})

		s.Fake.Silent = true
		s.Skip(time.Minute)
		s.Refused(ErrorOf(s.Broker.Quote(ctx, Alice, broker.Question{Nodes: 1, Duration: time.Hour})), "scheduler_unavailable")
	})
}

func TestAQuotedStartCanStillBeRequestedAfterTypingIt(t *testing.T) {
	OnBoth(t, func(s *Site) {
		req := s.Ask(2, time.Hour)
		req.Start = s.Quote(2, time.Hour).Start
		Equal(s, "the start", req.Start, Epoch.Add(5*span.Day+broker.TypingTime))
		s.Skip(3 * time.Minute)
		s.Must(s.Broker.Request(ctx, Alice, req))
	}, fiveDays)
}
