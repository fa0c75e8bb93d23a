package broker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"perch/accounting"
	"perch/internal/text/span"
	"perch/scheduler"
	"perch/test/testcluster"
)

// recorded is a site whose scheduler's history is kept, as slurmdbd would.
type recorded struct {
	*site
	holdings []scheduler.Holding
}

// unwatched lets time pass without the reconciler.
func (s *recorded) unwatched(d time.Duration) {
	for _, r := range s.fake.reservations {
		if from, to := later(r.Start, s.now()), earlier(r.End, s.now().Add(d)); from.Before(to) {
			s.holdings = append(s.holdings, scheduler.Holding{ID: r.Handle, Name: r.Name, From: from, To: to, Nodes: len(r.Nodes)})
		}
	}
	s.skip(d)
}

func (s *recorded) watched(d time.Duration) {
	s.unwatched(d)
	s.tick()
}

// differences has cause and node-minutes of each, and then any remedy.
func (s *recorded) differences() string {
	s.t.Helper()
	r, err := s.Reconcile(ctx, root, epoch, epoch.AddDate(0, 1, 0), &History{s.holdings, s.now()})
	s.ok(err)
	var words []string
	var sum int64
	for _, d := range r.Differences {
		sum += d.NodeSeconds
		remedy, _, _ := strings.Cut(d.Remedy, " --reason")
		words = append(words, strings.TrimSpace(fmt.Sprint(d.Cause, " ", d.NodeSeconds/60, " ", remedy)))
	}
	equal(s.site, "the sum of the differences", sum, r.Charged-r.Held)
	return strings.Join(words, "; ")
}

// Each story begins an hour before a reservation of 4 nodes for 2 hours.
func TestReconcileNamesTheCauseOfEachDifference(t *testing.T) {
	t.Parallel()
	release := func(s *recorded, r Reservation, how Release) { s.must(s.Release(ctx, alice, r.ID, how)) }
	outage := func(s *recorded, during func()) {
		s.fake.silent = true
		during()
		s.watched(30 * time.Minute)
		s.fake.silent = false
		s.tick()
	}
	for _, story := range []struct {
		name, want string
		option     func(*Options)
		play       func(*recorded, Reservation)
	}{
		{"extended, made smaller and released", "", nil, func(s *recorded, r Reservation) {
			s.watched(90 * time.Minute)
			s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
			release(s, r, Release{Nodes: 1})
			s.tick()
			s.watched(2 * time.Hour)
			release(s, r, Release{})
			s.tick()
		}},
		{"deleted moments after the release", "timing 0", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			release(s, r, Release{})
			s.watched(2 * time.Second)
		}},
		{"released while the scheduler was down", "released -120", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			outage(s, func() { release(s, r, Release{}) })
		}},
		{"released in part while it was down", "unseen -120", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			outage(s, func() { release(s, r, Release{Nodes: 1}) })
		}},
		{"withdrawn while it was down", "undone -80", nil, func(s *recorded, r Reservation) {
			s.watched(50 * time.Minute)
			outage(s, func() { s.must(s.Withdraw(ctx, alice, r.ID, true)) })
		}},
		{"vanished", "vanished -40", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			s.unwatched(10 * time.Minute)
			s.fake.reservations = nil
			s.tick()
		}},
		{"a node down", "lost_nodes -20", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			s.fake.nodes[0].Down = true
			s.watched(10 * time.Minute)
			s.fake.nodes[0].Down = false
			s.watched(10 * time.Minute)
		}},
		{"a node down just after a partial release", "lost_nodes -20", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			release(s, r, Release{Nodes: 1})
			s.tick()
			s.watched(2 * time.Second)
			s.fake.nodes[0].Down = true
			s.watched(10 * time.Minute)
			s.fake.nodes[0].Down = false
			s.watched(10 * time.Minute)
		}},
		{"made again, and confirmed late", "made_again -80", nil, func(s *recorded, r Reservation) {
			s.watched(50 * time.Minute)
			s.fake.reservations = nil
			s.fake.afterWrite = func() { s.fake.silent, s.fake.afterWrite = true, nil }
			s.tick()
			outage(s, func() {})
		}},
		{"a short grant", "short_grant -4", nil, func(s *recorded, r Reservation) {
			s.watched(time.Hour)
			s.fake.afterWrite = func() { s.fake.afterWrite = nil; s.unwatched(time.Minute) }
			s.must(s.Approve(ctx, root, s.must(s.Request(ctx, bob, Request{Project: "csc000", Nodes: 6, Start: s.now(), Duration: time.Hour})).ID, Approval{}))
			s.tick()
		}},
		{"a late withdrawal", "cancel_fee 480", func(o *Options) { o.Policy.CancelCutoff = span.Span(span.Day) }, func(s *recorded, r Reservation) {
			release(s, r, Release{Fee: 8 * unit})
			s.tick()
		}},
		{"a full block", "full_block 360", func(o *Options) { o.Policy.Charge = "full_block" }, func(s *recorded, r Reservation) {
			s.watched(90 * time.Minute)
			release(s, r, Release{})
			s.tick()
		}},
		{"deleted while Perch was down", "overcharged 360 perch refund 1 6", nil, func(s *recorded, r Reservation) {
			s.watched(90 * time.Minute)
			s.fake.reservations = nil
			s.unwatched(2 * time.Hour)
		}},
		{"made longer while Perch was down", "undercharged -240 perch adjust csc000 --by -4", nil, func(s *recorded, r Reservation) {
			s.watched(90 * time.Minute)
			s.fake.reservations[0].End = r.End.Add(time.Hour)
			s.unwatched(3 * time.Hour)
		}},
		{"a history that lacks it", "not_in_history 480 only if the history is whole: perch refund 1 8", nil, func(s *recorded, r Reservation) {
			s.pass(time.Hour)
			s.pass(2 * time.Hour)
		}},
		{"a history that lacks its beginning", "not_in_history 240 only if the history is whole: perch refund 1 4", nil, func(s *recorded, r Reservation) {
			s.pass(time.Hour)
			s.pass(time.Hour)
		}},
		{"strangers", "not_by_perch -60; not_in_ledger -120 if it was this site's: perch adjust PROJECT --by -2", nil, func(s *recorded, r Reservation) {
			s.holdings = []scheduler.Holding{
				{ID: "7", Name: "maintenance", From: epoch, To: r.Start, Nodes: 1},
				{ID: "8", Name: "perch-1-zzzzzz", From: epoch, To: r.Start, Nodes: 2},
				{ID: "9", Name: "last month's", From: epoch.Add(-time.Hour), To: epoch, Nodes: 2},
			}
		}},
	} {
		t.Run(story.name, func(t *testing.T) {
			var options []func(*Options)
			if story.option != nil {
				options = append(options, story.option)
			}
			s := &recorded{site: newSite(t, "", options...)}
			story.play(s, s.scheduled(4, 2*time.Hour))
			s.watched(time.Second)
			s.watched(4 * time.Hour)
			equal(s.site, "the differences", s.differences(), story.want)
		})
	}
}

func TestACorrectionClosesItsDifference(t *testing.T) {
	t.Parallel()
	s := &recorded{site: newSite(t, testcluster.Postgres(t))}
	r := s.active(4, 2*time.Hour)
	s.pass(5 * time.Hour)
	// As in PBS's log when the record of its beginning is missing, only the handle is known.
	s.holdings = []scheduler.Holding{
		{ID: r.Place.Reservation, From: r.Start, To: r.End, Nodes: 3},
		{ID: r.Place.Reservation, From: r.End, To: r.End.Add(time.Hour), Nodes: 3},
	}
	equal(s.site, "at first", s.differences(), "overcharged 120 perch refund 1 2; undercharged -180 perch adjust csc000 --by -3")
	s.ok(refusal(s.Refund(ctx, root, r.ID, unit/2, "in part")))
	s.ok(refusal(s.Adjust(ctx, root, "csc000", -3*unit, "nodes held by "+r.SchedulerName)))
	equal(s.site, "partly corrected", s.differences(), "overcharged 120 perch refund 1 1.5; undercharged -180; refund 0")
	s.ok(refusal(s.Refund(ctx, root, r.ID, 3*unit/2, "the rest")))
	s.ok(s.db.Read(ctx).Create(&accounting.Entry{Project: "csc000", Kind: accounting.Charge, Reservation: r.ID, NodeSeconds: 60, Date: epoch, PostedAt: epoch}).Error)
	equal(s.site, "with a stray entry", s.differences(), "overcharged 120; undercharged -180; refund 0; refund 0; misposted 1 perch ledger verify")
}

func TestWithoutAHistoryReconcileSaysSoAndBlamesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.active(4, time.Hour)
	s.ok(s.fake.Create(ctx, scheduler.Spec{Name: "maintenance", Nodes: 1, Start: s.now(), End: s.now().Add(span.Day)}))
	s.pass(2 * time.Hour)
	r, err := s.Reconcile(ctx, root, epoch, epoch.Add(span.Day), nil)
	s.ok(err)
	s.contains(r.NoHistory, "does not tell")
	if len(r.Differences) != 1 || r.Differences[0].SchedulerName != "maintenance" {
		t.Errorf("got %+v", r.Differences)
	}
	s.fake.silent = true
	s.refused(refusal(s.Reconcile(ctx, root, epoch, epoch.Add(span.Day), nil)), "scheduler_unavailable")
}

func TestReconcileComparesWholeWhatOnlyTheSchedulerHeldInThePeriod(t *testing.T) {
	s := &recorded{site: newSite(t, "")}
	long, short := s.scheduled(1, 10*time.Hour), s.scheduled(2, 2*time.Hour)
	s.watched(time.Hour)
	s.watched(2 * time.Hour)
	// By the ledger the short one is over before the period. The scheduler kept it for an hour more.
	from := s.now()
	s.holdings = append(s.holdings, scheduler.Holding{ID: short.SchedulerName, Name: short.SchedulerName, From: from, To: from.Add(time.Hour), Nodes: 2})
	s.watched(time.Hour)
	r, err := s.Reconcile(ctx, root, from, long.End, &History{s.holdings, s.now()})
	s.ok(err)
	if len(r.Differences) != 1 || r.Differences[0].NodeSeconds != -2*3600 {
		t.Errorf("the differences are %+v", r.Differences)
	}
}

func TestReconcileFindsAChargeWithTheRightTimeAndTheWrongAmount(t *testing.T) {
	s := &recorded{site: newSite(t, "")}
	s.active(2, time.Hour)
	s.watched(time.Hour)
	equal(s.site, "as it was posted", s.differences(), "")
	s.ok(s.db.Read(ctx).Exec("UPDATE ledger_entries SET amount = 2 * amount WHERE kind = 'charge'").Error)
	equal(s.site, "altered", s.differences(), "misposted 0 perch ledger verify")
}

func TestReconcileFindsTheChargesThatARestoreLost(t *testing.T) {
	s := &recorded{site: newSite(t, "")}
	whole, shrunk := s.scheduled(1, 3*time.Hour), s.scheduled(2, 10*time.Hour)
	s.watched(time.Hour)
	s.watched(time.Hour)
	backup := s.backUp()
	s.watched(time.Hour)
	s.must(s.Release(ctx, alice, shrunk.ID, Release{Nodes: 1}))
	s.tick()
	s.watched(2 * time.Hour)

	s.restore(backup)
	equal(s.site, "the differences", s.differences(), "after_backup -120 perch adjust csc000 --by -2; after_backup -60 perch adjust csc000 --by -1")
	s.ok(refusal(s.Adjust(ctx, root, "csc000", -2*unit, "nodes held by "+whole.SchedulerName)))
	equal(s.site, "with one corrected", s.differences(), "after_backup -120; after_backup -60 perch adjust csc000 --by -1")
}
