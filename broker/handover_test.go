package broker

import (
	"context"
	"slices"
	"testing"
	"time"

	"perch/internal/text/span"
	"perch/scheduler"
)

var justAlice = []string{"alice"}

func (s *site) admitted(r Reservation) []string { return s.fake.find(r.SchedulerName).Users }

func (s *site) jobsLeft() (ids []string) {
	for _, j := range s.fake.jobs {
		ids = append(ids, j.ID)
	}
	return ids
}

func TestARemovalShowsTheReservationsAndThenHandsThemOver(t *testing.T) {
	onBoth(t, func(s *site) {
		active := s.active(2, 8*time.Hour)
		booked, asked := s.scheduled(2, time.Hour), s.pending(1, time.Hour)
		shared := s.ask(1, time.Hour)
		shared.Users = justAlice
		bobs := s.must(s.Request(ctx, bob, shared)).ID
		running := s.fake.start("alice", active.SchedulerName, time.Hour, "n1")
		s.fake.start("alice", active.SchedulerName, time.Hour)
		s.fake.start("alice", booked.SchedulerName, time.Hour)
		elsewhere := s.fake.start("alice", "", time.Hour)
		s.must(s.Snooze(ctx, alice, active.ID, time.Hour))
		s.notices()

		s.refused(refusal(s.changeMembers(MemberChange{Remove: justAlice})), HasReservations, "3 reservations", "1 (alice, active, 2 nodes", "--hand-over-to")
		s.refused(refusal(s.changeMembers(MemberChange{Remove: justAlice, Release: true, Seen: []int64{active.ID, booked.ID}})), HasReservations)
		equal(s, "the members", s.members(), "alice bob lena*")

		result, err := s.changeMembers(MemberChange{Remove: justAlice, HandOverTo: "bob"})
		s.ok(err)
		equal(s, "the reservations", result.Reservations, []int64{active.ID, booked.ID, asked, bobs})
		s.contains(s.notices(), "handed_over>bob removed>alice")
		s.tick()
		for _, id := range result.Reservations {
			r := s.get(id)
			equal(s, "the owner and users", append(r.Users, r.Owner), []string{"bob", "bob"})
			equal(s, "changing or snoozed", r.Changing || !r.SnoozedUntil.IsZero(), false)
			s.refused(refusal(s.Snooze(ctx, alice, id, time.Hour)), "not_found")
		}
		equal(s, "whom the scheduler admits", slices.Concat(s.admitted(active), s.admitted(booked)), []string{"bob", "bob"})
		equal(s, "the jobs", s.jobsLeft(), []string{running, elsewhere})
		s.contains(s.history(active.ID), "lena:handed_over lena:user_removed :cancelled_jobs")

		s.must(s.Withdraw(ctx, bob, booked.ID, false))
		limit := s.fake.job(running).End
		s.must(s.Extend(ctx, bob, active.ID, Extension{By: time.Hour}))
		s.tick()
		equal(s, "her job's limit after an extension", s.fake.job(running).End, limit)
	})
}

func TestARemovalThatReleasesWaitsForTheRunningJob(t *testing.T) {
	s := newSite(t, "")
	busy, idle := s.scheduled(2, 8*time.Hour), s.active(1, 8*time.Hour)
	booked, asked := s.scheduled(2, time.Hour), s.pending(1, time.Hour)
	running := s.fake.start("alice", busy.SchedulerName, 4*time.Hour, "n1")
	s.fake.start("alice", booked.SchedulerName, time.Hour)
	s.pass(30 * time.Minute)

	s.ok(refusal(s.changeMembers(MemberChange{Remove: justAlice, Release: true})))
	s.tick()
	s.want(booked.ID, Cancelled)
	s.want(asked, Cancelled)
	equal(s, "the idle one's charge", s.want(idle.ID, Released).Charged, unit/2)
	equal(s, "whom the scheduler admits", s.admitted(busy), []string{"lena"})
	equal(s, "the jobs", s.jobsLeft(), []string{running})
	s.refused(refusal(s.Snooze(ctx, alice, busy.ID, time.Hour)), "forbidden")
	s.refused(refusal(s.Apply(ctx, alice, busy.ID, Keep{})), "forbidden")

	s.pass(30 * time.Minute)
	s.fake.finish(running)
	s.pass(time.Minute)
	equal(s, "the owner", s.want(busy.ID, Released).Owner, "alice")
	s.balance(2*unit+unit/2, 0)
}

func TestARemovalChargesNoFee(t *testing.T) {
	s := newSite(t, "", func(o *Options) { o.Policy.CancelCutoff = span.Span(span.Day) })
	r := s.scheduled(2, time.Hour)
	s.refused(refusal(s.changeMembers(MemberChange{Remove: justAlice, Release: true})), "cancel_cutoff", "costs 2 node-hours")
	s.want(r.ID, Scheduled)
	equal(s, "the members", s.members(), "alice bob lena*")
}

// keepsUsersWithJobs is a scheduler that, like Slurm 25.11, drops no user who has
// a job in the reservation. It also refuses one user outright.
type keepsUsersWithJobs struct {
	*fakeScheduler
	stranger string
}

func (f keepsUsersWithJobs) Update(ctx context.Context, have scheduler.Reservation, want scheduler.Spec) error {
	if slices.Contains(want.Users, f.stranger) {
		return &scheduler.Refusal{Cause: scheduler.Invalid, Reason: "not in the account"}
	}
	if slices.ContainsFunc(f.jobs, func(j scheduler.Job) bool {
		return j.Reservation == have.Handle && !slices.Contains(want.Users, j.User)
	}) {
		return &scheduler.Refusal{Cause: scheduler.InUse, Reason: "in use"}
	}
	return f.fakeScheduler.Update(ctx, have, want)
}

func onStrictScheduler(t *testing.T, stranger string) *site {
	s := newSite(t, "")
	s.options.Scheduler = keepsUsersWithJobs{s.fake, stranger}
	s.restart()
	return s
}

func TestALeaverWhomTheSchedulerKeepsStartsNothingNew(t *testing.T) {
	s := onStrictScheduler(t, "")
	r := s.active(2, 8*time.Hour)
	running := s.fake.start("alice", r.SchedulerName, 4*time.Hour, "n1")
	s.ok(refusal(s.changeMembers(MemberChange{Remove: justAlice, HandOverTo: "bob"})))
	s.tick()
	equal(s, "whom the scheduler admits", s.admitted(r), []string{"alice", "bob"})
	equal(s, "the users", s.get(r.ID).Users, []string{"bob"})

	s.fake.start("alice", r.SchedulerName, 4*time.Hour, "n2")
	s.pass(time.Minute)
	equal(s, "the jobs", s.jobsLeft(), []string{running})
	s.contains(s.history(r.ID), "lena:user_removed :removal_delayed :cancelled_jobs")

	s.fake.finish(running)
	s.pass(time.Minute)
	equal(s, "whom the scheduler admits", s.admitted(r), []string{"bob"})
	equal(s, "changing", s.get(r.ID).Changing, false)
}

func TestARefusedHeirDoesNotLetTheLeaverBackIn(t *testing.T) {
	s := onStrictScheduler(t, "bob")
	r := s.active(2, 8*time.Hour)
	s.ok(refusal(s.changeMembers(MemberChange{Remove: justAlice, HandOverTo: "bob"})))
	s.tick()
	s.contains(s.get(r.ID).Problem, "still admits alice", "refuses bob: not in the account")
	s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
	s.pass(time.Minute)
	equal(s, "the jobs", s.jobsLeft(), nil)

	// Another owner mends it, even though the first heir stays a member.
	s.must(s.HandOver(ctx, Actor{Name: "lena", NoWait: true}, r.ID, "lena"))
	s.tick()
	equal(s, "whom the scheduler admits", s.admitted(r), []string{"lena"})
	equal(s, "the problem", s.get(r.ID).Problem, "")
}

func TestALeadHandsAReservationOver(t *testing.T) {
	s := newSite(t, "")
	quick := Actor{Name: "lena", NoWait: true}
	r := s.active(2, 8*time.Hour)
	s.refused(refusal(s.HandOver(ctx, alice, r.ID, "bob")), "forbidden")
	s.refused(refusal(s.HandOver(ctx, quick, r.ID, "carol")), "invalid", "not a member")
	s.notices()
	s.must(s.HandOver(ctx, quick, r.ID, "bob"))
	equal(s, "the notices", s.notices(), "handed_over>bob handed_over>alice")
	s.tick()
	equal(s, "whom the scheduler admits", s.admitted(r), []string{"alice", "bob"})
	s.refused(refusal(s.Release(ctx, alice, r.ID, Release{})), "forbidden")

	// An earlier release left the reservations of a removed member as they were.
	s.ok(s.db.Read(ctx).Exec("DELETE FROM members WHERE username IN ('alice', 'bob')").Error)
	s.must(s.HandOver(ctx, quick, r.ID, "lena"))
	s.ok(refusal(s.changeMembers(MemberChange{Remove: justAlice})))
	s.tick()
	equal(s, "whom the scheduler admits", s.admitted(r), []string{"lena"})

	s.must(s.Release(ctx, lena, r.ID, Release{}))
	s.refused(refusal(s.HandOver(ctx, quick, r.ID, "lena")), "wrong_state")
}

func TestAHandOverKeepsToTheLimitOnLiveReservations(t *testing.T) {
	s := newSite(t, "", func(o *Options) { o.Policy.MaxLivePerUser = 1 })
	first := s.pending(1, time.Hour)
	s.must(s.HandOver(ctx, lena, first, "bob"))
	second := s.pending(1, time.Hour)
	s.refused(refusal(s.HandOver(ctx, lena, second, "bob")), "max_live_per_user", "bob")
	s.refused(refusal(s.changeMembers(MemberChange{Remove: justAlice, HandOverTo: "bob"})), "max_live_per_user")
	equal(s, "the owner", s.get(second).Owner, "alice")
	equal(s, "the owner", s.must(s.HandOver(ctx, root, second, "bob")).Owner, "bob")
}

func TestAnImportDealsWithTheReservationsOfThoseWhomItRemoves(t *testing.T) {
	onBoth(t, func(s *site) {
		alone, shared := s.scheduled(1, 8*time.Hour), s.active(1, 8*time.Hour)
		s.must(s.Share(ctx, alice, shared.ID, []string{"bob"}, nil))
		sync := func(dryRun bool, p NewProject) []Disposal {
			p.Handle = "csc000"
			result, err := s.Import(ctx, root, Import{Source: "x", DryRun: dryRun, RemoveMembers: true, Projects: []ImportedProject{{NewProject: p}}})
			s.ok(err)
			s.tick()
			return result.Changes[0].Reservations
		}
		rest, want := NewProject{Members: []string{"bob"}, Leads: []string{"lena"}}, []Disposal{{alone.ID, "alice", "lena"}, {shared.ID, "alice", "bob"}}
		equal(s, "the dry run", sync(true, rest), want)
		equal(s, "whom the scheduler admits", s.admitted(alone), justAlice)
		equal(s, "the import", sync(false, rest), want)
		equal(s, "whom the scheduler admits", slices.Concat(s.admitted(alone), s.admitted(shared)), []string{"lena", "bob"})

		equal(s, "without a lead", sync(false, NewProject{Members: []string{"bob"}}), []Disposal{{alone.ID, "lena", ""}})
		s.want(alone.ID, Released)
	})
}
