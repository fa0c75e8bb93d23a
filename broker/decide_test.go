package broker

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"perch/internal/text/span"
)

// seen is what an admin who looks at a request now would name.
func (s *site) seen(id int64) Terms {
	s.t.Helper()
	terms, err := ParseSeen(s.get(id).Seen())
	s.ok(err)
	return terms
}

func (s *site) reviewOf(id int64) Review {
	s.t.Helper()
	review, err := s.Review(ctx, root, id)
	s.ok(err)
	return review
}

// leave drops a member and leaves their reservations as they are.
func (s *site) leave(user string) {
	s.ok(s.db.Read(ctx).Exec("DELETE FROM members WHERE username = ?", user).Error)
}

// lastEvent is the detail of a reservation's newest event of a kind.
func (s *site) lastEvent(id int64, action string) string {
	s.t.Helper()
	var detail string
	s.ok(s.db.Read(ctx).Raw("SELECT detail FROM events WHERE reservation_id = ? AND action = ? ORDER BY id DESC LIMIT 1", id, action).Scan(&detail).Error)
	return detail
}

func TestADecisionIsOfTermsThatTheAdminSaw(t *testing.T) {
	onBoth(t, func(s *site) {
		for state, decision := range map[State]func(Terms) Change{
			Approved: func(seen Terms) Change { return Approval{Seen: seen} },
			Denied:   func(seen Terms) Change { return Denial{Reason: "no", Seen: seen} },
		} {
			id := s.pending(1, time.Hour)
			decide := func(seen Terms) error { return refusal(s.commit(ctx, root, id, decision(seen))) }
			listed := s.seen(id)
			s.ok(s.newTerms(id, Terms{Nodes: 4, Duration: 100 * time.Hour}))
			s.refused(decide(listed), "wrong_state", "since you saw them")
			blind := s.refused(decide(Terms{}), "wrong_state", "since it was filed", "4 nodes for 4 days 4 hours", "400 node-hours", "--seen "+s.get(id).Seen())

			s.ok(s.newTerms(id, Terms{Nodes: 1, Duration: time.Hour}))
			s.refused(decide(Terms{}), "wrong_state") // the admin may have seen the terms in between
			s.refused(decide(blind.Present), "wrong_state")
			s.ok(decide(listed))
			s.want(id, state)
		}
	})
}

func TestSettingsAndTheAdminsOwnEditsNeedNoSeenTerms(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(2, time.Hour)
		s.must(s.Edit(ctx, alice, id, Edit{WatchHangs: new(true), Terms: Terms{Nodes: 2}}))
		s.must(s.Edit(ctx, root, id, Edit{Terms: Terms{Nodes: 1}}))
		s.must(s.Approve(ctx, root, id, Approval{}))
	})
}

func TestAnAmendmentOutsidePolicyIsARecordedWaiver(t *testing.T) {
	onBoth(t, func(s *site) {
		for code, terms := range map[string]Terms{
			"max_duration":           {Nodes: 1, Duration: 8 * time.Hour},
			"horizon":                {Start: epoch.Add(14 * span.Day)},
			"start_hours":            {Start: epoch.Add(12 * time.Hour)},
			"start_on_business_days": {Start: epoch.Add(5 * span.Day)},
		} {
			id := s.pending(4, 2*time.Hour)
			s.refused(refusal(s.Approve(ctx, root, id, Approval{Terms: terms})), code, "--override")
			s.refused(refusal(s.Approve(ctx, root, id, Approval{Terms: terms, Override: " "})), "invalid", "reason")
			s.must(s.Approve(ctx, root, id, Approval{Terms: terms, Override: "agreed by phone"}))
			equal(s, "the waiver", s.lastEvent(id, "waived_policy"), code+": agreed by phone")
		}
		id := s.pending(4, 2*time.Hour)
		s.must(s.Approve(ctx, root, id, Approval{Terms: Terms{Nodes: 2}, Override: "needless"}))
		equal(s, "the history", s.history(id), "alice:requested root:approved")

		late := s.filed(1, 0, 4*time.Hour)
		s.skip(3*time.Hour + time.Minute)
		equal(s, "what a later hour breaks", codesOf(s.reviewOf(late).Obstacles), "start_hours")
		s.refused(refusal(s.Approve(ctx, root, late, Approval{})), "start_hours")
	}, func(o *Options) {
		p := &o.Policy
		p.MaxDuration, p.Horizon, p.StartOnBusinessDays = span.Span(4*time.Hour), span.Span(10*span.Day), true
		_ = p.StartHours.UnmarshalText([]byte("8-12"))
	})
}

func TestTheRequestOfAClosedAccountIsNotApproved(t *testing.T) {
	var closed atomic.Bool
	s := newSite(t, "", func(o *Options) {
		o.HasAccount = func(_ context.Context, name string) (bool, error) { return name != "alice" || !closed.Load(), nil }
	})
	id := s.pending(1, time.Hour)
	closed.Store(true)
	equal(s, "the obstacles", codesOf(s.reviewOf(id).Obstacles), OwnerLeft)
	s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "no_account", "alice")
	s.must(s.HandOver(ctx, lena, id, "bob"))
	s.refused(refusal(s.HandOver(ctx, lena, id, "alice")), "invalid", "no account alice")
	equal(s, "the state", s.must(s.Approve(ctx, root, id, Approval{})).State, Approved)
}

func TestOnlyItsOwnerDeclinesAnAmendment(t *testing.T) {
	onBoth(t, func(s *site) {
		amended := func() int64 {
			r := s.must(s.Approve(ctx, root, s.pending(4, 2*time.Hour), Approval{Terms: Terms{Nodes: 2}}))
			s.tick()
			return r.ID
		}
		for who, want := range map[Actor]string{alice: "the amended terms were declined", lena: "withdrawn by lena before the start"} {
			id := amended()
			s.must(s.Withdraw(ctx, who, id, false))
			equal(s, "the history", s.lastEvent(id, "cancelled"), want)
		}
		id := amended()
		equal(s, "amended after an extension", s.must(s.Extend(ctx, alice, id, Extension{By: 2 * time.Hour})).Amended, false)
		s.refused(refusal(s.Withdraw(ctx, alice, id, false)), "cancel_cutoff")
	}, lateFee)
}

func TestAShortfallIsShownForAsLongAsItLasts(t *testing.T) {
	onBoth(t, func(s *site) {
		other := s.scheduled(6, 10*time.Hour)
		req := s.ask(4, 300*time.Hour)
		req.Users = []string{"carol"}
		r := s.must(s.Request(ctx, alice, req))
		listed, _, err := s.Reservations(ctx, bob, Filter{States: []State{Pending}}, Page{})
		s.ok(err)
		equal(s, "the shortfall in a list", listed[0].Shortfall, 260*unit)
		for _, shown := range []Reservation{r, s.get(r.ID), s.must(s.Reservation(ctx, alice, r.ID))} {
			equal(s, "the obstacles", codesOf(shown.Obstacles), "insufficient_funds, nodes_taken")
			equal(s, "the shortfall", shown.Shortfall, 260*unit)
		}
		listed, _, err = s.Reservations(ctx, carol, Filter{}, Page{})
		s.ok(err)
		asGuest := s.must(s.Reservation(ctx, carol, r.ID))
		equal(s, "what a guest is told", codesOf(asGuest.Obstacles), NodesTaken)
		equal(s, "a guest's shortfall", asGuest.Shortfall+listed[0].Shortfall, 0)

		s.ok(refusal(s.Grant(ctx, root, "csc000", 260*unit, "")))
		equal(s, "the obstacles", codesOf(s.get(r.ID).Obstacles), NodesTaken)
		s.must(s.Withdraw(ctx, alice, other.ID, false))
		s.tick()
		equal(s, "the obstacles", codesOf(s.get(r.ID).Obstacles), "")
	})
}

func TestARequestForNowIsReviewedByTheHoursThatItWouldGet(t *testing.T) {
	onBoth(t, func(s *site) {
		s.scheduled(8, time.Hour) // from 10:00
		id := s.filed(2, 0, time.Hour)
		equal(s, "the free nodes", s.reviewOf(id).Free, 8)
		s.pass(30 * time.Minute)
		review := s.reviewOf(id)
		equal(s, "its hours", []time.Time{review.Start, review.End}, []time.Time{s.now(), s.now().Add(time.Hour)})
		equal(s, "the obstacles", codesOf(review.Obstacles), NodesTaken)
	})
}

func FuzzSeenTermsReadBackAsTheyWereWritten(f *testing.F) {
	for _, seed := range []string{"4-1800000000-1800003600", "4-1-2x", "0-0-0", "-1--2--3", "", "4 1 2", "+4-1-2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := ParseSeen(text)
		if again := (Reservation{Nodes: terms.Nodes, Start: terms.Start, End: terms.End}).Seen(); err == nil && (again != text || !terms.given()) {
			t.Errorf("%q was read as %q", text, again)
		}
	})
}
