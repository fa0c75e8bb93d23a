package broker

import (
	"testing"
	"time"

	"perch/scheduler"
)

func TestAJobWithoutALimitDoesNotKeepLaterBookingsOffItsNodes(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(6, 4*time.Hour)
		s.skip(20 * time.Second)
		id := s.fake.start("alice", r.SchedulerName, 0, r.NodeNames...)
		job := s.fake.job(id)
		job.End, job.Lingers, job.Overrun = time.Time{}, true, 10*time.Minute
		s.tick()
		s.booked(2, r.End.Add(24*time.Hour))
		equal(s, "its end while other nodes would do", s.fake.job(id).End, time.Time{})

		start := s.quote(8, 2*time.Hour).Start
		equal(s, "the quoted start", start, r.End.Add(10*time.Minute+21*time.Second))
		s.booked(8, start)
		equal(s, "its end", s.fake.job(id).End, start.Add(-time.Second))
		s.contains(s.said(r.ID, "cut_job_limits"), "job 1, to before")
	})
}

func TestAQuoteCountsAJobInAnothersReservationUpToItsLimit(t *testing.T) {
	onBoth(t, func(s *site) {
		s.fake.reservations = append(s.fake.reservations, scheduler.Reservation{Name: "class", Handle: "class", Start: epoch, End: epoch.Add(time.Hour), Nodes: []string{"n1"}})
		s.fake.job(s.fake.start("carol", "class", 5*time.Hour, "n1")).Lingers = true
		equal(s, "the start", s.quote(8, time.Hour).Start, epoch.Add(5*time.Hour+time.Second))
	})
}
