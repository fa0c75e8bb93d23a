package broker

import (
	"strings"
	"sync"
	"testing"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/internal/text/span"
)

func fiveDays(o *Options) { o.Policy.LeadTime = DefaultPolicy().LeadTime }

func TestTheLeadTimeIsExactAndOnlyAnAdminWaivesIt(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(2, time.Hour)
		req.Start = epoch.Add(120*time.Hour - time.Second)
		early := s.refused(refusal(s.Request(ctx, alice, req)), "lead_time", "at least 5 days")
		equal(s, "the earliest start", early.EarliestStart, epoch.Add(120*time.Hour+typingTime))

		req.WaiveLeadTime = "a paper is due"
		s.refused(refusal(s.Request(ctx, alice, req)), "forbidden")
		req.Owner = "alice"
		waived := s.must(s.Request(ctx, root, req))
		equal(s, "the history", s.history(waived.ID), "root:requested root:waived_lead_time")
		equal(s, "the owner", waived.Owner, "alice")

		req = s.ask(2, time.Hour)
		s.pass(typingTime)
		req.Start = early.EarliestStart.Add(-time.Second)
		s.refused(refusal(s.Request(ctx, alice, req)), "lead_time")
		req.Start = early.EarliestStart
		onTime := s.must(s.Request(ctx, alice, req))
		s.pass(4 * span.Day) // it counts from the request, not from the approval
		s.must(s.Approve(ctx, root, onTime.ID, Approval{}))
	}, fiveDays)
}

func TestAnEditCountsTheLeadTimeAgainOnlyIfItAsksForMore(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(4, time.Hour)
		req.Start = epoch.Add(6 * span.Day)
		id := s.must(s.Request(ctx, alice, req)).ID
		s.pass(3 * span.Day)
		edit := func(terms Terms) error { return refusal(s.Edit(ctx, alice, id, Edit{Terms: terms})) }
		s.refused(edit(Terms{Nodes: 5}), "lead_time")
		s.refused(edit(Terms{Start: req.Start.Add(-time.Minute)}), "lead_time")
		s.ok(edit(Terms{Nodes: 3, Start: req.Start.Add(time.Hour)}))
		r := s.get(id)
		equal(s, "the terms", policy.Terms{Nodes: r.Nodes, Start: r.Start, End: r.End},
			policy.Terms{Nodes: 3, Start: req.Start.Add(time.Hour), End: req.Start.Add(2 * time.Hour)})
	}, fiveDays)
}

func TestEveryBrokenRuleIsReportedAtOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(4, time.Hour)
		req.Start = epoch.Add(7 * span.Day)
		s.must(s.Approve(ctx, root, s.must(s.Request(ctx, alice, req)).ID, Approval{}))

		req.Nodes, req.Start, req.Duration = 5, epoch.Add(11*time.Hour), 8*span.Day
		var codes []string
		for _, v := range s.refused(refusal(s.Request(ctx, alice, req)), "lead_time").Violations {
			codes = append(codes, v.Code)
		}
		equal(s, "the codes", strings.Join(codes, " "), "lead_time start_hours max_nodes max_duration max_live_per_user max_requests_per_quarter max_reserved_nodes")
	}, fiveDays, func(o *Options) {
		p := &o.Policy
		p.MaxNodes, p.MaxDuration, p.MaxLivePerUser, p.MaxRequestsPerQuarter, p.MaxReservedNodes = 4, span.Span(span.Day), 1, 1, 6
		_ = p.StartHours.UnmarshalText([]byte("8-17"))
	})
}

func TestBadRequestsAreRefusedWithTheCause(t *testing.T) {
	onBoth(t, func(s *site) {
		for want, spoil := range map[string]func(*Request){
			"number of nodes":  func(r *Request) { r.Nodes = -1 },
			"number of tasks":  func(r *Request) { r.Tasks = 3 },
			"must be after":    func(r *Request) { r.Duration = -time.Hour },
			"end or a duratio": func(r *Request) { r.End = r.Start.Add(time.Hour) },
			"at most 366 days": func(r *Request) { r.Duration = 400 * span.Day },
			"check the year":   func(r *Request) { r.Start = r.Start.AddDate(100, 0, 0) },
			`"-bob" is not`:    func(r *Request) { r.Users = []string{"-bob"} },
			`"a,b" is not`:     func(r *Request) { r.Users = []string{"a,b"} },
			"not UTF-8":        func(r *Request) { r.Reason = "a\x00b" },
			"limit is 2000":    func(r *Request) { r.Reason = strings.Repeat("é", 2001) },
			"full path":        func(r *Request) { r.Program = "a.out" },
			`partition "gpu"`:  func(r *Request) { r.Partition = "gpu" },
		} {
			req := s.ask(1, time.Hour)
			spoil(&req)
			s.refused(refusal(s.Request(ctx, alice, req)), "invalid", want)
		}
		past := s.ask(1, time.Hour)
		past.Start = epoch.Add(-time.Hour)
		s.refused(refusal(s.Request(ctx, alice, past)), "lead_time", "has passed")
		s.refused(refusal(s.Request(ctx, carol, s.ask(1, time.Hour))), "forbidden", "not a member")
		list, _, err := s.Reservations(ctx, root, Filter{}, Page{})
		s.ok(err)
		equal(s, "what was stored", len(list), 0)
	})
}

func TestMoreNodesThanThePartitionHasAreRefusedIfThatIsKnown(t *testing.T) {
	onBoth(t, func(s *site) {
		s.pending(9, time.Hour) // nothing is known yet
		s.fake.nodes[0].Down = true
		s.tick()
		s.refused(refusal(s.Request(ctx, alice, s.ask(9, time.Hour))), "no_nodes", "only 8 nodes")
		id := s.pending(8, time.Hour)
		s.refused(refusal(s.Edit(ctx, alice, id, Edit{Terms: Terms{Nodes: 9}})), "no_nodes")
		s.skip(10 * time.Minute)
		s.pending(9, time.Hour) // nothing is known any more
	})
}

func TestTasksBecomeWholeNodes(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(0, time.Hour)
		req.Tasks = 73
		equal(s, "the nodes", s.must(s.Request(ctx, alice, req)).Nodes, 3)
	})
}

func TestARequestLapsesAtItsStartAfterAReminder(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(1, time.Hour)
		req.Start = epoch.Add(2 * span.Day)
		id := s.must(s.Request(ctx, alice, req)).ID
		s.pass(span.Day)
		s.pass(time.Hour)
		s.skip(23 * time.Hour)
		s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "wrong_state", "lapsed")
		s.tick()
		s.want(id, Lapsed)
		equal(s, "the notices", s.notices(), "requested> lapsing> lapsed>alice lapsed>")
	})
}

func TestARequestForNowStartsOnApproval(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(1, time.Hour)
		req.Start = epoch.Add(-2 * time.Second)
		id := s.must(s.Request(ctx, alice, req)).ID
		s.pass(10 * time.Minute)
		s.must(s.Approve(ctx, root, id, Approval{}))
		s.tick()
		r := s.want(id, Active)
		equal(s, "its time", []time.Time{r.Start, r.End}, []time.Time{s.now(), s.now().Add(time.Hour)})
	})
}

func TestANamedEndStaysWhenARequestForNowIsApprovedLater(t *testing.T) {
	onBoth(t, func(s *site) {
		byEnd := s.must(s.Request(ctx, alice, Request{Project: "csc000", Nodes: 1, Start: epoch, End: epoch.Add(8 * time.Hour)})).ID
		byLength := s.must(s.Request(ctx, alice, Request{Project: "csc000", Nodes: 1, Start: epoch, Duration: 8 * time.Hour})).ID
		s.pass(3 * time.Hour)
		equal(s, "the owner's end", s.must(s.Approve(ctx, root, byEnd, Approval{})).End, epoch.Add(8*time.Hour))
		until := Terms{End: epoch.Add(10 * time.Hour)}
		equal(s, "the admin's end", s.must(s.Approve(ctx, root, byLength, Approval{Terms: until})).End, until.End)
		s.balance(0, 12*unit)
	})
}

func TestADenialNeedsAReasonThatTheOwnerSees(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(1, time.Hour)
		s.refused(refusal(s.Deny(ctx, lena, id, "no")), "forbidden")
		s.refused(refusal(s.Deny(ctx, root, id, " ")), "invalid", "reason")
		s.must(s.Deny(ctx, root, id, "use the debug queue"))
		equal(s, "the note", s.must(s.Reservation(ctx, alice, id)).Note, "use the debug queue")
		s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "wrong_state", "denied")
	})
}

func TestTheRequestOfSomeoneWhoLeftTheProjectCannotBeApproved(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(1, time.Hour)
		s.leave("alice")
		equal(s, "the obstacles", codesOf(s.reviewOf(id).Obstacles), OwnerLeft)
		s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "invalid", "alice is not a member")
		s.must(s.Deny(ctx, root, id, "left the project"))
	})
}

func TestApprovalsAtOnceSpendABalanceOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		ids := []int64{s.pending(4, 150*time.Hour), s.pending(4, 150*time.Hour)}
		results := make([]error, 8)
		var wg sync.WaitGroup
		for i := range results {
			wg.Go(func() { results[i] = refusal(s.Approve(ctx, root, ids[i%2], Approval{})) })
		}
		wg.Wait()
		outcomes := map[string]int{}
		for _, err := range results {
			if r, is := err.(*Refusal); is { //nolint:errorlint // a wrapped one would be a fault here
				outcomes[r.Code]++
			} else {
				s.ok(err)
			}
		}
		equal(s, "the refusals", outcomes, map[string]int{"wrong_state": 3, "insufficient_funds": 4})
		s.tick()
		s.balance(0, 600*unit)
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 1)
	})
}

func TestAnOverdraftAndARateAreFixedAtApproval(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(2, 184*time.Hour)
		req.Partition = "debug"
		id := s.must(s.Request(ctx, alice, req)).ID
		s.refused(refusal(s.Approve(ctx, root, id, Approval{})), "insufficient_funds", "1104 node-hours", "1000 available")
		s.must(s.Approve(ctx, root, id, Approval{Terms: Terms{Duration: 183 * time.Hour}}))
		s.tick()
		s.options.Policy.RateMultiplier = 10 * unit
		s.restart()
		s.pass(2 * time.Hour)
		s.balance(6*unit, 1092*unit)
	}, func(o *Options) {
		o.Policy.PartitionRates = map[string]accounting.Amount{"debug": 2 * unit}
		o.Policy.RateMultiplier, o.Policy.Overdraft = unit*3/2, 100*unit
	})
}

func lateFee(o *Options) { o.Policy.CancelCutoff, o.Policy.CancelFeePercent = span.Span(span.Day), 25 }

func TestAmendedTermsCanBeDeclinedForFree(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.pending(4, 2*time.Hour)
		s.refused(refusal(s.Approve(ctx, root, id, Approval{Terms: Terms{Nodes: 5}})), "invalid", "more nodes")
		r := s.must(s.Approve(ctx, root, id, Approval{Terms: Terms{Nodes: 2, Start: epoch.Add(5 * time.Hour)}}))
		equal(s, "amended", r.Amended, true)
		s.tick()
		equal(s, "the end", s.fake.reservations[0].End, epoch.Add(7*time.Hour))
		s.balance(0, 4*unit)
		s.must(s.Withdraw(ctx, alice, id, false))
		s.tick()
		s.balance(0, 0)
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 0)
	}, lateFee)
}

func TestALateCancellationCostsTheFeeOnlyWithConsent(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.scheduled(4, 2*time.Hour).ID
		s.fake.start("alice", s.get(id).SchedulerName, time.Hour)
		withdraw := func(w Withdrawal) error { return refusal(s.commit(ctx, alice, id, w)) }
		first := s.refused(withdraw(Withdrawal{}), "jobs_running", "costs 2 node-hours", "--force --accept-fee 2")
		equal(s, "the fee", first.Fee, 2*unit)
		s.refused(withdraw(Withdrawal{Force: true}), "cancel_cutoff", "costs 2 node-hours")
		s.refused(refusal(s.Release(ctx, alice, id, Release{Force: true})), "cancel_cutoff")
		s.refused(withdraw(Withdrawal{Force: true, Fee: 2*unit - 1}), "cancel_cutoff")
		s.refused(withdraw(Withdrawal{Fee: 2 * unit}), "jobs_running")
		s.refused(refusal(s.Edit(ctx, alice, id, Edit{Terms: Terms{Nodes: 1}})), "cancel_cutoff")
		s.refused(refusal(s.Release(ctx, alice, id, Release{Nodes: 3})), "cancel_cutoff")
		for who, want := range map[Actor]bool{alice: false, root: true} {
			rights, err := s.Rights(ctx, who, id)
			s.ok(err)
			equal(s, "the offer of new terms", rights.Terms, want)
		}
		s.ok(withdraw(Withdrawal{Force: true, Fee: 5 * unit}))
		equal(s, "the charge", s.get(id).Charged, 2*unit)
		s.must(s.Withdraw(ctx, root, s.scheduled(4, 2*time.Hour).ID, false))
		s.balance(2*unit, 0)
	}, lateFee)
}

func TestNewTermsForAnApprovedReservationNeedANewApproval(t *testing.T) {
	onBoth(t, func(s *site) {
		first := s.scheduled(8, time.Hour)
		s.must(s.Edit(ctx, alice, first.ID, Edit{Reason: new("halo exchange")}))
		s.want(first.ID, Scheduled)
		s.must(s.Edit(ctx, alice, first.ID, Edit{Terms: Terms{Duration: 2 * time.Hour}}))
		s.want(first.ID, Pending)
		s.balance(0, 0)
		s.must(s.Approve(ctx, root, first.ID, Approval{Seen: s.seen(first.ID)}))
		s.tick()
		second := s.want(first.ID, Scheduled)
		equal(s, "reservations in the scheduler", len(s.fake.reservations), 1)
		equal(s, "its end", s.fake.find(second.SchedulerName).End, first.End.Add(time.Hour))
		s.balance(0, 16*unit)
	})
}

func TestNewTermsNeverCostAQueuedJob(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(2, time.Hour)
		s.fake.start("alice", r.SchedulerName, time.Hour)
		fewer := Edit{Terms: Terms{Nodes: 1}}
		s.refused(refusal(s.Edit(ctx, alice, r.ID, fewer)), "jobs_running")
		s.fake.silent = true
		s.refused(refusal(s.Edit(ctx, alice, r.ID, fewer)), "scheduler_unavailable")
	})
}

func TestSmallRequestsThatCanBePaidForNeedNoAdmin(t *testing.T) {
	onBoth(t, func(s *site) {
		equal(s, "the history", s.history(s.pending(2, 300*time.Hour)), "alice:requested :approved")
		s.want(s.pending(3, time.Hour), Pending)
		s.want(s.pending(2, 300*time.Hour), Pending)
		equal(s, "the notices", s.notices(), "approved>alice approved> requested> requested>")
	}, func(o *Options) {
		o.Policy.AutoApprove = policy.AutoApprove{MaxNodes: 2, MaxDuration: span.Span(300 * time.Hour)}
	})
}

func TestARepeatedKeyActsOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		keyed := Actor{Name: "root", Key: "k", Fingerprint: "grant 5"}
		first, err := s.Grant(ctx, keyed, "csc000", 5*unit, "")
		s.ok(err)
		s.restart()
		second, err := s.Grant(ctx, keyed, "csc000", 5*unit, "")
		s.ok(err)
		equal(s, "the entry", second, first)
		keyed.Fingerprint = "grant 6"
		s.refused(refusal(s.Grant(ctx, keyed, "csc000", 6*unit, "")), "idempotency_key_reused")

		keyed.Name = "alice" // each user has their own keys
		for range 2 {
			equal(s, "the id", s.must(s.Request(ctx, keyed, s.ask(1, time.Hour))).ID, 1)
		}
	})
}
