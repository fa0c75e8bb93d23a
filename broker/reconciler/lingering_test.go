package reconciler_test

import (
	"testing"
	"time"

	. "perch/broker/internal/brokertest"
	"perch/scheduler"
)

func TestAJobWithoutALimitDoesNotKeepLaterBookingsOffItsNodes(t *testing.T) {
	OnBoth(t, func(s *Site) {
		r := s.Active(6, 4*time.Hour)
		s.Skip(20 * time.Second)
		id := s.Fake.Start("alice", r.SchedulerName, 0, r.NodeNames...)
		job := s.Fake.Job(id)
		job.End, job.Lingers, job.Overrun = time.Time{}, true, 10*time.Minute
		s.Tick()
		booked(s, 2, r.End.Add(24*time.Hour))
		Equal(s, "its end while other nodes would do", s.Fake.Job(id).End, time.Time{})

		start := s.Quote(8, 2*time.Hour).Start
		Equal(s, "the quoted start", start, r.End.Add(10*time.Minute+21*time.Second))
		booked(s, 8, start)
		Equal(s, "its end", s.Fake.Job(id).End, start.Add(-time.Second))
		s.Contains(said(s, r.ID, "cut_job_limits"), "job 1, to before")
	})
}

func TestAQuoteCountsAJobInAnothersReservationUpToItsLimit(t *testing.T) {
	OnBoth(t, func(s *Site) {
		s.Fake.ReservationList = append(s.Fake.ReservationList, scheduler.Reservation{Name: "class", Handle: "class", Start: Epoch, End: Epoch.Add(time.Hour), Nodes: []string{"n1"}})
		s.Fake.Job(s.Fake.Start("carol", "class", 5*time.Hour, "n1")).Lingers = true
		Equal(s, "the start", s.Quote(8, time.Hour).Start, Epoch.Add(5*time.Hour+time.Second))
	})
}
