package broker

import (
	"context"
	"testing"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/internal/text/span"
	"perch/test/testcluster"
)

func (s *site) preview(who Actor, id int64, change Change) Preview {
	s.t.Helper()
	p, err := s.Preview(ctx, who, id, change)
	s.ok(err)
	return p
}

// applied makes a change on a replica, while the leader reconciles.
func (s *site) applied(who Actor, id int64, change Change) Reservation {
	s.t.Helper()
	replica, err := New(s.options)
	s.ok(err)
	var r Reservation
	before, done := s.history(id), make(chan struct{})
	go func() {
		defer close(done)
		r, err = replica.Apply(ctx, who, id, change)
	}()
	testcluster.Eventually(s.t, "the change to be on record", func() bool { return s.history(id) != before })
	s.tick()
	<-done
	return s.must(r, err)
}

func TestAChangeAnswersWithWhatTheSchedulerMadeOfIt(t *testing.T) {
	onBoth(t, func(s *site) {
		first := s.applied(root, s.pending(8, time.Hour), Approval{})
		equal(s, "the state", first.State, Scheduled)
		equal(s, "the state of a clash", s.applied(root, s.pending(1, time.Hour), Approval{}).State, Failed)
		s.must(s.Approve(ctx, root, s.filed(8, 2*time.Hour, time.Hour), Approval{}))
		s.pass(time.Hour)

		r := s.applied(alice, first.ID, Extension{By: time.Hour})
		equal(s, "the end", r.End, first.End)
		s.contains(r.Problem, "could not be extended")
		r = s.applied(alice, first.ID, Release{Nodes: 6})
		equal(s, "the nodes", len(r.NodeNames), 2)
		s.fake.refuse = "Invalid user id"
		s.contains(s.applied(alice, first.ID, Sharing{Add: []string{"carol"}}).Problem, "the users stay alice")

		s.fake.silent = true
		s.pass(time.Second)
		began := time.Now()
		equal(s, "changing", s.must(s.Apply(ctx, alice, first.ID, Sharing{Add: []string{"bob"}})).Changing, true)
		equal(s, "waiting for a scheduler that is known to be silent", time.Since(began) >= answerTime, false)
	})
}

func TestAPreviewTellsThePriceAndChangesNothing(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(4, 100*time.Hour)
		job := s.fake.start("alice", r.SchedulerName, time.Hour)
		history := s.history(r.ID)
		s.notices()

		p := s.preview(alice, r.ID, Withdrawal{})
		equal(s, "the amounts", []accounting.Amount{p.CostBefore, p.After.Cost, p.Fee, p.Available}, []accounting.Amount{400 * unit, 100 * unit, 100 * unit, 600 * unit})
		equal(s, "the obstacles", codesOf(p.Obstacles), "jobs_running, cancel_cutoff")
		equal(s, "the job", p.Jobs[0].ID, job)
		equal(s, "the obstacles", codesOf(s.preview(alice, r.ID, Withdrawal{Jobs: []string{job}, Fee: p.Fee}).Obstacles), "")

		p = s.preview(alice, r.ID, Extension{By: span.Day})
		equal(s, "the amounts", []accounting.Amount{p.Cost, p.After.Cost}, []accounting.Amount{96 * unit, 496 * unit})
		equal(s, "the free nodes", p.Free, 4)
		p = s.preview(root, r.ID, Extension{By: 200 * time.Hour, Override: "agreed"})
		equal(s, "the shortfall", p.Shortfall, 200*unit)
		s.refused(refusal(s.Preview(ctx, alice, r.ID, Extension{By: 2 * span.Day})), "max_extension")
		s.refused(refusal(s.Preview(ctx, bob, r.ID, Withdrawal{})), "forbidden")

		equal(s, "the history", s.history(r.ID), history)
		equal(s, "the notices", s.notices(), "")
		s.balance(0, 400*unit)

		s.must(s.Approve(ctx, root, s.filed(8, 101*time.Hour, time.Hour), Approval{}))
		s.tick()
		equal(s, "the obstacles", codesOf(s.preview(alice, r.ID, Extension{By: time.Hour}).Obstacles), NodesTaken)
	}, lateFee)
}

func TestAPreviewOfAPartialReleaseSavesNothingOfAFullBlock(t *testing.T) {
	for charge, want := range map[policy.Charge]accounting.Amount{policy.UntilRelease: 10 * unit, policy.FullBlock: 16 * unit} {
		s := newSite(t, "", func(o *Options) { o.Policy.Charge = charge })
		r := s.active(4, 4*time.Hour)
		s.pass(time.Hour)
		equal(s, "the cost in the preview", s.preview(alice, r.ID, Release{Nodes: 2}).After.Cost, want)
		equal(s, "the cost", s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 2})).Cost, want)
	}
}

func TestThePreviewOfARequestIsRefusedAsTheRequestIs(t *testing.T) {
	onBoth(t, func(s *site) {
		req := s.ask(2, time.Hour)
		s.refused(refusal(s.PreviewRequest(ctx, alice, req)), "lead_time")
		req.Start, req.Users = epoch.Add(6*span.Day), []string{"carol"}
		p, err := s.PreviewRequest(ctx, alice, req)
		s.ok(err)
		equal(s, "the state", p.After.State, Approved)
		equal(s, "the free nodes", p.Free, 8)
		equal(s, "the first id", s.must(s.Request(ctx, alice, req)).ID, 1)
	}, fiveDays, autoApproved)
}

func TestNodesAreNotGivenUpUnaskedForTermsThatCannotBeHad(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(4, 200*time.Hour)
		s.scheduled(4, time.Hour)
		s.refused(s.newTerms(r.ID, Terms{Duration: 300 * time.Hour}), "would_lose_nodes", "204 short", "--give-up-nodes")
		s.refused(s.newTerms(r.ID, Terms{Nodes: 5, Duration: time.Hour}), "would_lose_nodes", "has 4 free")
		s.want(r.ID, Scheduled)

		// Its own nodes and its own hold count as free.
		p := s.preview(alice, r.ID, Edit{Terms: Terms{Duration: 240 * time.Hour}})
		equal(s, "giving up, and obstacles", []bool{p.GivesUpNodes, len(p.Obstacles) > 0}, []bool{true, false})
		edited := s.must(s.Edit(ctx, alice, r.ID, Edit{Terms: Terms{Duration: 300 * time.Hour}, GiveUpNodes: true}))
		equal(s, "the obstacles", codesOf(edited.Obstacles), InsufficientFunds)
		s.balance(0, 4*unit)
	})
}

func TestWhatChangesNothingIsNotConfirmed(t *testing.T) {
	onBoth(t, func(s *site) {
		id := s.active(1, time.Hour).ID
		for want, change := range map[string]Change{
			"name a user":              Sharing{},
			`"bobb" is not a user`:     Sharing{Remove: []string{"bobb"}},
			"there is no account typo": Sharing{Add: []string{"bob", "typo"}},
			"differ only in case":      Sharing{Add: []string{"Alice"}},
			"both let in":              Sharing{Add: []string{"bob"}, Remove: []string{"bob"}},
			"say what to change":       Edit{},
			"how much longer":          Extension{},
			"from a second":            Snooze{},
		} {
			s.refused(refusal(s.commit(ctx, alice, id, change)), "invalid", want)
		}
		for want, guest := range map[string]string{"no account": "typo", "only in case": "Alice"} {
			req := s.ask(1, time.Hour)
			req.Users = []string{guest}
			s.refused(refusal(s.Request(ctx, alice, req)), "invalid", want)
		}
	}, func(o *Options) {
		o.HasAccount = func(_ context.Context, name string) (bool, error) { return name != "typo", nil }
	})
}

func TestAReleaseWhenIdleCanBeTakenBack(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.refused(refusal(s.commit(ctx, alice, r.ID, Keep{})), "wrong_state", "no release")
		job := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.must(s.Release(ctx, alice, r.ID, Release{WhenIdle: true}))
		s.pass(time.Hour)
		s.refused(refusal(s.Snooze(ctx, alice, r.ID, time.Hour)), "wrong_state", "perch keep")
		equal(s, "when idle", s.must(s.commit(ctx, alice, r.ID, Keep{})).WhenIdle, false)
		s.fake.finish(job)
		s.pass(time.Hour)
		s.want(r.ID, Active)
		s.balance(4*unit, 12*unit)
	})
}

func TestOnlyTheJobsThatSomeoneAgreedToAreCancelled(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		seen := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.refused(refusal(s.Release(ctx, alice, r.ID, Release{Jobs: []string{"99"}})), "jobs_running")
		s.must(s.Release(ctx, alice, r.ID, Release{Jobs: []string{seen}}))
		late := s.fake.start("alice", r.SchedulerName, time.Hour, "n2")
		s.tick()
		equal(s, "when idle", s.want(r.ID, Active).WhenIdle, true)
		equal(s, "the last job", s.fake.jobs[len(s.fake.jobs)-1].ID, late)
	})
}

func TestAWithdrawalCancelsUnseenJobsOnlyByForce(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.scheduled(2, time.Hour)
		s.fake.start("alice", r.SchedulerName, time.Hour)
		s.fake.silent = true
		s.refused(refusal(s.Withdraw(ctx, alice, r.ID, false)), "scheduler_unavailable", "--force")
		s.must(s.Withdraw(ctx, alice, r.ID, true))
		s.fake.silent = false
		s.tick()
		equal(s, "jobs and reservations", len(s.fake.jobs)+len(s.fake.reservations), 0)
	})
}

func TestAnAutomaticReleaseSparesAJobThatIsAboutToStart(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.pass(10 * time.Minute)
		queued := s.fake.start("alice", r.SchedulerName, time.Hour)
		s.pass(10 * time.Minute)
		equal(s, "when idle", s.want(r.ID, Active).WhenIdle, true)
		s.fake.finish(queued)
		running := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.pass(30 * time.Minute)
		s.want(r.ID, Active)
		s.fake.finish(running)
		s.pass(time.Minute)
		s.want(r.ID, Released)
	}, func(o *Options) { o.Reminders.ReleaseAfter = span.Span(20 * time.Minute) })
}
