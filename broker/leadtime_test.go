package broker

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"perch/broker/internal/policy"
	"perch/internal/text/span"
)

func autoApproved(o *Options) {
	o.Policy.AutoApprove = policy.AutoApprove{MaxNodes: 4, MaxDuration: span.Span(8 * time.Hour)}
}

// filed is a request of alice's that starts after so long.
func (s *site) filed(nodes int, after, length time.Duration) int64 {
	s.t.Helper()
	return s.must(s.Request(ctx, alice, Request{Project: "csc000", Nodes: nodes, Start: s.now().Add(after), Duration: length})).ID
}

func (s *site) newTerms(id int64, terms Terms) error {
	return refusal(s.Edit(ctx, alice, id, Edit{Terms: terms}))
}

func TestAPlaceholderCannotBeEditedIntoALongReservation(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.filed(4, 5*span.Day, time.Minute)
		s.pass(5*span.Day - time.Hour)
		s.refused(s.newTerms(id, Terms{Duration: 30 * span.Day}), "lead_time", "count as a new request")
		s.refused(s.newTerms(id, Terms{Duration: time.Minute + time.Second}), "lead_time")
		s.ok(s.newTerms(id, Terms{Nodes: 2, Duration: 2 * time.Minute}))
		s.ok(s.newTerms(id, Terms{Start: s.now().Add(5 * span.Day), Duration: 30 * span.Day}))
	}, fiveDays)
}

func TestSmallPostponementsAddUp(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.filed(1, 5*span.Day, time.Hour)
		s.pass(5*span.Day - time.Hour)
		for range 4 {
			s.ok(s.newTerms(id, Terms{Start: s.get(id).Start.Add(6 * time.Hour)}))
			s.pass(6 * time.Hour)
			s.want(id, Scheduled) // each new approval leaves the count as it is
		}
		s.refused(s.newTerms(id, Terms{Start: s.get(id).Start.Add(time.Second)}), "lead_time")
	}, fiveDays, autoApproved)
}

func TestAnExtensionGivesNoNoticeForAnEdit(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.filed(1, 5*span.Day, time.Hour)
		s.pass(4 * span.Day)
		r := s.must(s.Extend(ctx, alice, id, Extension{By: time.Hour}))
		s.tick()
		s.refused(s.newTerms(id, Terms{Start: r.Start.Add(time.Second)}), "lead_time")
		s.ok(s.newTerms(id, Terms{Start: r.Start.Add(time.Second), Duration: time.Hour}))
	}, fiveDays, autoApproved)
}

func TestAWaiverCoversOnlyItsOwnTerms(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(4, 2*time.Hour)
		req.Owner, req.WaiveLeadTime = "alice", "two hours only"
		id := s.must(s.Request(ctx, root, req)).ID
		for _, terms := range []Terms{
			{Duration: 30 * span.Day}, {Nodes: 5}, {Start: req.Start.Add(time.Minute)}, {Start: req.Start.Add(-time.Minute)}, {Nodes: 1, Duration: 8 * time.Hour},
		} {
			s.refused(s.newTerms(id, terms), "lead_time", "its waiver was for 4 nodes for 2 hours")
		}
		s.refused(refusal(s.Approve(ctx, root, id, Approval{Terms: Terms{Start: req.Start.Add(span.Day)}})), "lead_time")
		s.refused(refusal(s.Approve(ctx, root, id, Approval{Terms: Terms{Nodes: 1, Duration: 8 * time.Hour}})), "lead_time")
		s.refused(refusal(s.Edit(ctx, root, id, Edit{Terms: Terms{Nodes: 4, WaiveLeadTime: "anything"}})), "invalid", "goes with new terms")
		s.ok(s.newTerms(id, Terms{Nodes: 3, Start: req.Start.Add(time.Hour), Duration: time.Hour}))
		s.must(s.Approve(ctx, root, id, Approval{Seen: s.seen(id)}))
		s.tick()
		s.refused(s.newTerms(id, Terms{Duration: 2 * time.Hour}), "lead_time")
	}, fiveDays)
}

func TestAWaiverForNowDoesNotLastForEver(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.must(s.Request(ctx, root, Request{Project: "csc000", Owner: "alice", Nodes: 4, Start: epoch, Duration: time.Hour, WaiveLeadTime: "urgent"})).ID
		s.pass(40 * time.Minute)
		s.refused(s.newTerms(id, Terms{Nodes: 1, Duration: 2 * time.Hour}), "lead_time")
		s.ok(s.newTerms(id, Terms{Nodes: 3}))
		s.pass(40 * time.Minute)
		s.refused(s.newTerms(id, Terms{Nodes: 2}), "lead_time")
	}, fiveDays)
}

func TestARequestStoredWithOnlyItsLeadFromKeepsItsWaiverAndNoMore(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(4, time.Hour)
		req.Owner, req.WaiveLeadTime = "alice", "urgent"
		id := s.must(s.Request(ctx, root, req)).ID
		s.ok(s.db.Read(ctx).Exec("UPDATE reservations SET book = '{}', revision = 2").Error)
		s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "wrong_state", "edited")
		s.must(s.Edit(ctx, alice, id, Edit{Reason: new("only a typo")}))
		s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "wrong_state", "edited")
		s.refused(s.newTerms(id, Terms{Start: req.Start.Add(time.Hour)}), "lead_time")
		s.ok(s.newTerms(id, Terms{Nodes: 2}))
	}, fiveDays)
}

func TestExtensionsAtMostDoubleWhatWasApproved(t *testing.T) {
	onBoth(t, func(s *site) {
		extend := func(id int64, by time.Duration) error { return refusal(s.Extend(ctx, alice, id, Extension{By: by})) }
		automatic, amended, long := s.filed(1, span.Day, time.Minute), s.filed(5, span.Day, 8*time.Hour), s.filed(1, span.Day, 3*span.Day)
		s.must(s.Approve(ctx, root, amended, Approval{Terms: Terms{Duration: 2 * time.Hour}}))
		s.must(s.Approve(ctx, root, long, Approval{}))
		s.tick()
		for id, most := range map[int64]time.Duration{automatic: time.Minute, amended: 2 * time.Hour, long: span.Day} {
			before := s.get(id)
			equal(s, "the last end", before.MaxEnd, before.End.Add(most))
			s.refused(extend(id, most+time.Second), "max_extension")
			s.ok(extend(id, most/2))
			s.ok(extend(id, most/2))
			s.refused(extend(id, time.Second), "max_extension")
		}
	}, autoApproved)
}

func TestOnlyAnExtensionPastTheLimitsIsRecordedAsOne(t *testing.T) {
	s := newSite(t, "", func(o *Options) { o.Policy.MaxDuration = span.Span(3 * time.Hour) })
	id := s.scheduled(1, time.Hour).ID
	s.must(s.Extend(ctx, root, id, Extension{By: time.Hour, Override: "in case"}))
	equal(s, "whether it is past the limits", strings.Contains(s.lastEvent(id, "extended"), "past"), false)
	r := s.must(s.Extend(ctx, root, id, Extension{By: 2 * time.Hour, Override: "a deadline"}))
	s.contains(s.lastEvent(id, "extended"), "past the site's limits: a deadline")
	equal(s, "the last end", r.MaxEnd, r.End)
}

// However its owner edits and extends it, what was approved has been asked for, at
// that size and cost, for the whole lead time.
func TestNoSeriesOfEditsShortensTheNotice(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", fiveDays, func(o *Options) {
		o.Policy.Rate, o.Policy.AutoApprove = 0, policy.AutoApprove{MaxNodes: 8, MaxDuration: span.Span(maxLength)}
	})
	hours := func(t *rapid.T, least, most int) time.Duration {
		return time.Duration(rapid.IntRange(least, most).Draw(t, "hours")) * time.Hour
	}
	rapid.Check(t, func(t *rapid.T) {
		id := s.filed(rapid.IntRange(1, 4).Draw(t, "nodes"), hours(t, 120, 150), hours(t, 1, 8))
		type notice struct {
			at    time.Time
			terms policy.Terms
		}
		termsOf := func(r Reservation) policy.Terms { return policy.Terms{Nodes: r.Nodes, Start: r.Start, End: r.End} }
		given := []notice{{s.now(), termsOf(s.get(id))}}
		for range 8 {
			s.skip(hours(t, 0, 40))
			was := s.get(id)
			_, _ = s.Extend(ctx, alice, id, Extension{By: hours(t, 0, 4)}) // it may be refused
			r, err := s.Edit(ctx, alice, id, Edit{GiveUpNodes: true, Terms: Terms{
				Nodes: rapid.IntRange(0, 4).Draw(t, "nodes"), Start: was.Start.Add(hours(t, -2, 20)), Duration: hours(t, 0, 8),
			}})
			if err != nil || r.SchedulerName == was.SchedulerName {
				continue
			}
			now, noticed := termsOf(r), false
			given = append(given, notice{s.now(), now})
			for _, n := range given {
				noticed = noticed || now.Start.Sub(n.at) >= 5*span.Day && now.Nodes <= n.terms.Nodes && now.NodeSeconds() <= n.terms.NodeSeconds() &&
					!now.Start.Before(n.terms.Start) && now.Start.Sub(n.terms.Start) <= span.Day
			}
			if !noticed {
				t.Fatalf("%v was approved after only %v", now, given)
			}
		}
		_, _ = s.Withdraw(ctx, alice, id, true) // it may have run out
	})
}
