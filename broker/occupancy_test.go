package broker

import (
	"testing"
	"time"

	"perch/broker/internal/policy"
	"perch/internal/text/span"
)

// utilisation is a reservation's busy, idle and saved node-hours in a period.
func (s *site) utilisation(id int64, from, to time.Time) [3]float64 {
	s.t.Helper()
	o, err := s.Occupancy(ctx, bob, id)
	s.ok(err)
	u := o.Between(from, to)
	return [3]float64{float64(u.Busy) / 3600, float64(u.Idle) / 3600, float64(u.Saved) / 3600}
}

func TestWhatWasPaidForIsBusyOrIdleAndWhatWasReleasedIsSaved(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1")
		s.tick()
		s.pass(time.Hour)
		equal(s, "while the job runs", s.utilisation(r.ID, r.Start, r.End), [3]float64{1, 3, 0})
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 2}))
		s.tick()
		s.pass(time.Hour)
		s.fake.finish(job)
		s.tick()
		s.pass(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{}))
		s.pass(time.Hour)

		equal(s, "in all", s.utilisation(r.ID, r.Start, r.End), [3]float64{2, 6, 2*7 + 2*5})
		equal(s, "the second hour", s.utilisation(r.ID, r.Start.Add(time.Hour), r.Start.Add(2*time.Hour)), [3]float64{1, 1, 2 * 7})
		s.balance(8*unit, 0)

		s.refused(refusal(s.Occupancy(ctx, carol, r.ID)), "not_found")
		s.refused(refusal(s.Occupancies(ctx, lena, "", r.Start, r.End)), "forbidden")
		s.refused(refusal(s.Occupancies(ctx, carol, "csc000", r.Start, r.End)), "forbidden")
		for from, want := range map[time.Time]int{r.Start: 1, r.End: 0} {
			all, err := s.Occupancies(ctx, root, "", from, from.Add(span.Day))
			s.ok(err)
			equal(s, "reservations in the period", len(all), want)
		}
	})
}

func TestJobsThatShareNodesUseNoMoreThanWasPaidFor(t *testing.T) {
	s := newSite(t, "")
	r := s.active(2, 8*time.Hour)
	for range 3 {
		s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1", "n2")
	}
	s.pass(time.Hour)
	equal(s, "the use", s.utilisation(r.ID, r.Start, r.End), [3]float64{2, 0, 0})
}

func TestALostNodeIsNoSaving(t *testing.T) {
	s := newSite(t, "")
	r := s.active(4, 8*time.Hour)
	s.pass(time.Hour)
	s.fake.nodes[0].Down = true
	s.tick()
	s.pass(time.Hour)
	equal(s, "the use", s.utilisation(r.ID, r.Start, r.End), [3]float64{0, 4 + 3, 0})
}

func TestNothingIsSavedWhereTheWholeBlockIsCharged(t *testing.T) {
	s := newSite(t, "", func(o *Options) { o.Policy.Charge = policy.FullBlock })
	r := s.active(4, 8*time.Hour)
	s.pass(time.Hour)
	s.must(s.Release(ctx, alice, r.ID, Release{}))
	equal(s, "the use", s.utilisation(r.ID, r.Start, r.End), [3]float64{0, 4, 0})
}
