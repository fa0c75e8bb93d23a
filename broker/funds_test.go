package broker

import (
	"fmt"
	"testing"
	"time"

	"perch/accounting"
	"perch/internal/text/span"
)

func (s *site) statement(from, to time.Time) Statement {
	s.t.Helper()
	statement, err := s.Statement(ctx, bob, "csc000", from, to)
	s.ok(err)
	return statement
}

func TestUsageIsPostedOnTheSitesDaysSoThatMonthsSplitExactly(t *testing.T) {
	denver, err := time.LoadLocation("America/Denver")
	if err != nil {
		t.Fatal(err)
	}
	onBoth(t, func(s *site) {
		march, april := time.Date(2027, 3, 1, 0, 0, 0, 0, denver), time.Date(2027, 4, 1, 0, 0, 0, 0, denver)
		s.skip(april.Add(-31 * time.Hour).Sub(s.now()))
		r := s.active(2, 100*time.Hour)
		s.pass(35 * time.Hour)

		first, second := s.statement(march, april), s.statement(april, april.AddDate(0, 1, 0))
		var lines []string
		for _, e := range first.Entries {
			lines = append(lines, fmt.Sprint(e.Date.In(denver).Day(), " ", e.Kind, " ", e.Amount))
		}
		equal(s, "March", lines, []string{"1 grant 1000", "30 charge 12", "31 charge 48"})
		equal(s, "the sums", []accounting.Amount{first.Closing, first.Unposted, second.Opening, second.Charged, second.Unposted},
			[]accounting.Amount{940 * unit, 0, 940 * unit, 0, 10 * unit})

		s.must(s.Release(ctx, alice, r.ID, Release{}))
		equal(s, "April's closing", s.statement(april, april.AddDate(0, 1, 0)).Closing, 930*unit)
		s.refused(refusal(s.Statement(ctx, carol, "csc000", march, april)), "forbidden")
	}, func(o *Options) { o.Policy.TimeZone.Location = denver })
}

func TestARefundIsAtMostWhatWasCharged(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.active(2, 2*time.Hour).ID
		s.refused(refusal(s.Refund(ctx, root, id, unit, "slow network")), "wrong_state")
		s.pass(2 * time.Hour)
		s.refused(refusal(s.Refund(ctx, lena, id, unit, "slow network")), "forbidden")
		s.refused(refusal(s.Refund(ctx, root, id, unit, "")), "invalid", "reason")
		s.ok(refusal(s.Refund(ctx, root, id, unit, "slow network")))
		s.refused(refusal(s.Refund(ctx, root, id, 4*unit, "slow network")), "invalid", "at most the 3 node-hours")
		s.ok(refusal(s.Refund(ctx, root, id, 0, "the rest")))
		s.balance(0, 0)
	})
}

func TestGrantsAreCorrectedByAdjustmentsAndCannotOverflow(t *testing.T) {
	onBoth(t, func(s *site) {
		s.refused(refusal(s.Grant(ctx, lena, "csc000", unit, "")), "forbidden")
		s.refused(refusal(s.Grant(ctx, root, "csc000", -unit, "")), "invalid", "adjustment")
		s.refused(refusal(s.Grant(ctx, root, "csc000", accounting.MaxAmount, "")), "invalid", "cannot pass")
		s.refused(refusal(s.Grant(ctx, root, "nothing", unit, "")), "not_found")
		s.ok(refusal(s.Adjust(ctx, root, "csc000", -100*unit, "granted twice")))
		p, err := s.Project(ctx, alice, "csc000")
		s.ok(err)
		equal(s, "available", p.Available(), 900*unit)
		s.refused(refusal(s.CreateProject(ctx, root, NewProject{Handle: "CSC000"})), "exists")
	})
}

func TestAStatementShowsWhatNotToBillTwice(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(4, 8*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1", "n2")
		s.pass(90 * time.Minute)
		s.fake.finish(job)
		s.pass(time.Hour)
		equal(s, "the overlaps", s.statement(epoch, epoch.Add(span.Day)).Overlaps,
			[]Overlap{{Reservation: r.ID, SchedulerName: r.SchedulerName, Jobs: 1, NodeSeconds: 3 * 3600, Amount: 3 * unit}})
	}, func(o *Options) { o.Policy.SiteBillsJobs = true })
}

func TestListsShowOnlyWhatOneMaySeePageByPage(t *testing.T) {
	onBoth(t, func(s *site) {
		s.ok(refusal(s.CreateProject(ctx, root, NewProject{Handle: "other", Members: []string{"carol"}})))
		for i := range 6 {
			req, who := s.ask(1, time.Hour), alice
			if i%2 == 1 {
				req.Project, who = "other", carol
			}
			if i == 3 {
				req.Users = []string{"bob"}
			}
			s.must(s.Request(ctx, who, req))
		}
		s.must(s.Deny(ctx, root, 3, "no"))
		ids := func(who Actor, f Filter) (all []int64) {
			for page := (Page{Limit: 2}); ; {
				list, next, err := s.Reservations(ctx, who, f, page)
				s.ok(err)
				for _, r := range list {
					all = append(all, r.ID)
				}
				if page.Before = next; next == 0 {
					return all
				}
			}
		}
		equal(s, "root's", ids(root, Filter{}), []int64{6, 5, 4, 3, 2, 1})
		equal(s, "bob's", ids(bob, Filter{}), []int64{5, 4, 3, 1})
		equal(s, "bob's live ones", ids(bob, Filter{States: LiveStates()}), []int64{5, 4, 1})
		equal(s, "bob's in other", ids(bob, Filter{Project: "Other", States: LiveStates()}), []int64{4})
		equal(s, "alice's of carol", ids(alice, Filter{Owner: "carol"}), nil)
		equal(s, "root's later ones", ids(root, Filter{From: epoch.Add(2 * time.Hour)}), nil)
	})
}
