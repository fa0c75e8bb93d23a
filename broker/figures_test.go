package broker

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/internal/text/span"
)

// forgetNotedSavings leaves a reservation as the releases without them stored it.
func (s *site) forgetNotedSavings(id int64) {
	var r record
	s.ok(s.db.Read(ctx).Take(&r, id).Error)
	r.Book.Savings = nil
	s.ok(s.db.Read(ctx).Save(&r).Error)
}

func TestAnExtensionDoesNotMoveWhatWasSaved(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(8, time.Hour)
		saved := func() float64 { return s.utilisation(r.ID, r.Start, r.Start.Add(span.Day))[2] }
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 3}))
		s.must(s.Extend(ctx, root, r.ID, Extension{By: 10 * time.Hour, Override: "a deadline"}))
		s.tick()
		equal(s, "the saving", saved(), 3)
		s.forgetNotedSavings(r.ID)
		equal(s, "the saving in an older row", saved(), 3)

		s.pass(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 1}))
		s.tick()
		equal(s, "with a second release", saved(), 3+10)

		s.pass(time.Hour)
		s.fake.refuse = "no"
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 2}))
		s.tick()
		equal(s, "with one that was undone", saved(), 3+10)
		s.forgetNotedSavings(r.ID)
		equal(s, "all in an older row", saved(), 3+10)
	})
}

func TestARefundShowsInTheCostAndMayBeGivenAsShown(t *testing.T) {
	s := newSite(t, "")
	r := s.active(1, 8*time.Hour)
	s.pass(100 * time.Minute)
	s.must(s.Release(ctx, alice, r.ID, Release{}))
	s.tick()
	s.ok(refusal(s.Refund(ctx, root, r.ID, unit/2, "a switch")))
	left := s.get(r.ID).Net()
	equal(s, "what is left", left.String(), "1.166667")

	s.refused(refusal(s.Refund(ctx, root, r.ID, left.Rounded()+1, "too much")), "invalid", "1.166667")
	e, err := s.Refund(ctx, root, r.ID, left.Rounded(), "the rest")
	s.ok(err)
	equal(s, "the refund", e.Amount, left)
	equal(s, "what is left", s.get(r.ID).Net(), 0)
	s.refused(refusal(s.Refund(ctx, root, r.ID, 0, "again")), "invalid", "nothing is left")
}

func TestAChargeFollowsFromItsStretches(t *testing.T) {
	s := newSite(t, "")
	r := s.active(4, 8*time.Hour)
	setDown := func(down bool) {
		for i := range s.fake.nodes {
			s.fake.nodes[i].Down = down
		}
		s.tick()
		s.pass(time.Hour)
	}
	setDown(false)
	s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 3}))
	setDown(false)
	setDown(true)
	setDown(false)
	s.must(s.Release(ctx, alice, r.ID, Release{}))
	s.pass(time.Hour)
	var got string
	for _, part := range s.get(r.ID).Stretches {
		got += fmt.Sprintf("%d until %s: %s; ", part.Nodes, part.To.Sub(r.Start), part.Amount)
	}
	equal(s, "the stretches", got, "4 until 1h0m0s: 4; 1 until 2h0m0s: 1; 0 until 3h0m0s: 0; 1 until 4h0m0s: 1; ")
}

func TestJobsThatShareNodesOverlapNoMoreThanTheCharge(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		for range 3 {
			s.fake.start("alice", r.SchedulerName, 8*time.Hour, "n1", "n2")
		}
		s.pass(time.Hour)
		statement, err := s.Statement(ctx, bob, "csc000", epoch, r.End)
		s.ok(err)
		equal(s, "the overlaps", statement.Overlaps, []Overlap{{r.ID, r.SchedulerName, 3, 2 * 3600, 2 * unit}})
	}, func(o *Options) { o.Policy.SiteBillsJobs = true })
}

func TestFiguresAddUpAndThoseOfThePastStay(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 0))
			s := newSite(t, "", func(o *Options) {
				o.Policy.Rate, o.Policy.Overdraft = unit/7+accounting.Amount(dice.Int64N(int64(unit))), 10_000*unit
				if seed%3 == 2 {
					o.Policy.Charge = policy.FullBlock
				}
			})
			past := map[time.Time]string{}
			ids := []int64{s.active(5, 20*time.Hour).ID}
			for range 50 {
				ids = s.actAtRandom(dice, ids)
				s.tick()
				s.pass(time.Duration(1+dice.IntN(3*3600)) * time.Second)
				s.checkSums()
				for day := s.policy.Midnight(epoch); day.Add(span.Day).Before(s.now()); day = day.Add(span.Day) {
					if _, seen := past[day]; !seen {
						past[day] = s.figuresOf(day)
					}
				}
			}
			for _, id := range ids {
				s.forgetNotedSavings(id)
			}
			equal(s, "some days have passed", len(past) > 1, true)
			for day, was := range past {
				equal(s, "the figures of "+day.Format(time.DateOnly), s.figuresOf(day), was)
			}
		})
	}
}

// actAtRandom changes one reservation or adds one. The change may be refused.
func (s *site) actAtRandom(dice *rand.Rand, ids []int64) []int64 {
	id := ids[max(0, len(ids)-1-dice.IntN(3))]
	var err error
	switch dice.IntN(12) {
	case 0, 1:
		id = s.pending(2+dice.IntN(3), time.Duration(4+dice.IntN(20))*time.Hour)
		ids = append(ids, id)
		_, err = s.Approve(ctx, root, id, Approval{})
	case 2, 3, 4:
		_, err = s.Release(ctx, alice, id, Release{Nodes: 1})
	case 5, 6:
		_, err = s.Extend(ctx, root, id, Extension{By: time.Duration(1+dice.IntN(600)) * time.Minute, Override: "asked"})
	case 7:
		_, err = s.Release(ctx, alice, id, Release{Force: true})
	case 8:
		_, err = s.Refund(ctx, root, ids[dice.IntN(len(ids))], accounting.Amount(dice.Int64N(int64(unit))), "asked")
	case 9:
		node := &s.fake.nodes[dice.IntN(len(s.fake.nodes))]
		node.Down = !node.Down
	default:
		if r := s.get(id); r.State == Active && len(s.fake.jobs) == 0 {
			s.fake.start("alice", r.SchedulerName, time.Hour, r.NodeNames[0])
		} else {
			s.fake.finish(s.jobsLeft()...)
		}
	}
	if !isRefusal(err) {
		s.ok(err)
	}
	return ids
}

// checkSums holds the reservations and the statement to the project's balance.
func (s *site) checkSums() {
	p, err := s.Project(ctx, bob, "csc000")
	s.ok(err)
	all, _, err := s.Reservations(ctx, bob, Filter{}, Page{})
	s.ok(err)
	var net accounting.Amount
	for _, r := range all {
		net += r.Net()
		sum, nodeSeconds, at := r.Fee, int64(0), r.Start
		for _, part := range r.Stretches {
			equal(s, "where a stretch begins", part.From, at)
			sum, nodeSeconds, at = sum+part.Amount, nodeSeconds+int64(part.Nodes)*int64(part.To.Sub(part.From)/time.Second), part.To
		}
		equal(s, "the stretches and the fee", sum, r.Charged)
		if !r.FullBlock {
			equal(s, "the stretches' node-seconds", nodeSeconds, r.ChargedNodeSeconds)
		}
	}
	equal(s, "the reservations' costs", net, p.Charged)

	statement, err := s.Statement(ctx, bob, "csc000", s.policy.Midnight(s.now()).Add(-span.Day), s.now().Add(span.Day))
	s.ok(err)
	balance := statement.Opening
	for _, e := range statement.Entries {
		balance += e.Signed()
	}
	equal(s, "the signed entries", balance, statement.Closing)
	equal(s, "the statement less what is unposted", balance-statement.Unposted, p.Granted-p.Charged)
}

func (s *site) figuresOf(day time.Time) string {
	all, err := s.Occupancies(ctx, bob, "csc000", day, day.Add(span.Day))
	s.ok(err)
	var use Utilisation
	for _, o := range all {
		use = use.Plus(o.Between(day, day.Add(span.Day)))
	}
	statement, err := s.Statement(ctx, bob, "csc000", day, day.Add(span.Day))
	s.ok(err)
	return fmt.Sprint(use, statement.Opening, statement.Charged+statement.Unposted, statement.Refunded)
}
