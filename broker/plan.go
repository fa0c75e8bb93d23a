package broker

import (
	"maps"
	"slices"
	"strings"
	"time"

	"perch/scheduler"
)

// plan is what becomes of one reservation, given what is wanted, what the
// scheduler shows and the time. Making one does no I/O.
type plan struct {
	policy    Policy
	reminders Reminders
	look      *look // nil if the scheduler did not answer
	now       time.Time
	term      int64 // of the leader's lease

	record *record // a copy, as it is to be saved
	news   []happening
	writes []write   // what the scheduler still lacks, the most urgent first
	next   time.Time // when time alone will next change it; zero for never
}

// write is one thing to ask of the scheduler. Each changes one aspect, so that
// a refusal undoes only that.
type write struct {
	aspect aspect
	have   scheduler.Reservation
	want   scheduler.Spec
	jobs   []scheduler.Job
	why    string // for the history of what is done to the jobs
}

type aspect string

const (
	create     aspect = "create"
	setNodes   aspect = "set the nodes"
	setUsers   aspect = "set the users"
	setTime    aspect = "set the time"
	setJobEnds aspect = "move the jobs' time limits"
	cutJobs    aspect = "cut the queued jobs' time limits"
	uncutJobs  aspect = "restore the queued jobs' time limits"
	trimJobs   aspect = "cut time limits that reach past the end"
	dropJobs   aspect = "cancel jobs"
	moveNodes  aspect = "move it to other nodes"
	unpin      aspect = "choose its nodes again"
	mend       aspect = "mend it"
	remove     aspect = "delete" // after cancelling the write's jobs
)

// endSlack is how much sooner than Perch a scheduler may find that the time is up.
const endSlack = 2 * time.Second

// askAgainAfter gives a recovering scheduler time to find more nodes.
const askAgainAfter = 10 * time.Second

func makePlan(r *record, l *look, now time.Time, term int64, rules Policy, reminders Reminders) *plan {
	p := &plan{policy: rules, reminders: reminders, look: l, now: now, term: term, record: r.clone()}
	switch r.State {
	case Pending:
		p.pending()
	case Approved:
		p.approved()
	case Scheduled, Active:
		p.holding()
	case Releasing:
		p.loseSight()
		p.releasing()
	}
	if l != nil {
		p.regainSight()
	}
	return p
}

// clone copies all that a plan changes in place.
func (r *record) clone() *record {
	c := *r
	c.Book.JobEnds, c.Book.Sent = maps.Clone(r.Book.JobEnds), slices.Clone(r.Book.Sent)
	return &c
}

func (p *plan) tell(h happening) { p.news = append(p.news, h) }

func (p *plan) ask(w write) { p.writes = append(p.writes, w) }

// reached reports whether a moment has come, and otherwise asks to be woken then.
func (p *plan) reached(moment time.Time) bool {
	if !p.now.Before(moment) {
		return true
	}
	if p.next.IsZero() || moment.Before(p.next) {
		p.next = moment
	}
	return false
}

func (p *plan) pending() {
	r := p.record
	if p.reached(r.lapsesAt()) {
		r.State = Lapsed
		p.tell(happened("lapsed", NoticeLapsed, "nobody decided before the start"))
		return
	}
	p.once(&r.Book.Reminded.Lapse, NoticeLapsing, p.reminders.BeforeLapse, r.lapsesAt(), r.RequestedAt)
}

func (p *plan) approved() {
	r := p.record
	if p.reached(r.End) {
		p.tell(r.fail("the scheduler did not confirm it before its end"))
		return
	}
	if p.look == nil {
		r.Book.SilentAt = p.now
		return
	}
	switch have, found := p.look.find(r); {
	case !found && p.recovering() && !p.reached(r.Book.AskAgain):
	case !found:
		want := r.spec()
		// An extension follows as a write of its own, so that its refusal costs only itself.
		if approved := r.Book.ApprovedEnd; approved.After(later(r.Start, p.now).Add(limitSlack)) {
			want.End = earlier(approved, r.End)
		}
		p.ask(write{aspect: create, want: want})
	case have.Settling:
	case len(have.Nodes) < r.Nodes && p.recovering():
		// It gets a new name, so that no delete of this one, however late, can hit the next.
		r.SchedulerName, r.Book.AskAgain = "", p.now.Add(askAgainAfter)
	case len(have.Nodes) < r.Nodes:
		// The short grant is now a leftover, and is deleted as one.
		p.tell(r.fail("the scheduler could give only " + countOf(len(have.Nodes), "node") + " of the " + countOf(r.Nodes, "node") + " asked for"))
	default:
		// Time before the scheduler confirmed it is not charged.
		r.State, r.Start, r.SeenAt = Scheduled, later(later(r.Start, have.Start), p.now), p.now
		r.Book.BeforeEnd = beforeEnd{}
		r.Book.Held = held{Handle: have.Handle, Count: r.Nodes, End: earlier(have.End, r.End), Users: have.Users}
		p.tell(happened("scheduled", "", "as %s", have.Handle))
		p.holding()
	}
}

// recovering reports whether a "no" for want of nodes is not yet final. The record
// remembers for a leader that did not see the outage itself.
func (p *plan) recovering() bool {
	return p.look.recovering || p.now.Sub(p.record.Book.SilentAt).Abs() < recovery
}

func (r *record) spec() scheduler.Spec {
	return scheduler.Spec{Name: r.SchedulerName, Partition: r.Partition, Account: r.Book.Account, Users: r.Users, Start: r.Start, End: r.End, Nodes: r.Nodes}
}

func (r *record) fail(why string) happening {
	r.State, r.Note, r.Book.Problem = Failed, storable(why), ""
	return happened("failed", NoticeFailed, "%s", r.Note)
}

func (p *plan) holding() {
	r := p.record
	var have scheduler.Reservation
	var found bool
	if p.look != nil {
		have, found = p.look.find(r)
	}
	if !have.Settling {
		p.loseSight()
	}
	switch {
	case found && !have.Settling:
		p.follow(have)
		if p.reached(r.End) {
			p.end()
			return
		}
		p.run(p.look.inside[have.Handle])
		if r.State == Releasing {
			p.releasing()
			return
		}
		p.enforce(have)
		p.shutOut(have)
	case p.look == nil || found:
		// Nothing is known, so only time passes.
		if p.reached(r.End) {
			p.end()
		}
	case r.Book.Held.End.Sub(p.now) <= endSlack:
		if p.reached(r.Book.Held.End) {
			p.end()
		}
	case !r.begun(p.now):
		r.State, r.Book.Held, r.Book.Usage, r.Book.Drop = Approved, held{}, nil, nil
		r.Book.BeforeEnd = beforeEnd{State: Approved, End: r.End}
		p.tell(happened("vanished", "", "it was deleted from the scheduler before its start, and is being made again"))
		p.approved()
	default:
		r.SeenAt = earlier(r.SeenAt, p.now) // the clock may have been set back
		r.Book.Usage, r.Book.BeforeEnd = r.Book.Usage.Cap(r.SeenAt, 0), beforeEnd{r.State, r.End, r.WhenIdle}
		r.State, r.WhenIdle, r.Note = Ended, false, "it vanished from the scheduler; charged until it was last seen, "+p.policy.Moment(r.SeenAt)
		p.tell(happened("ended", NoticeFinished, "%s", r.Note))
	}
}

// end is for a reservation whose time has run out.
func (p *plan) end() {
	r := p.record
	detail := "its time ran out"
	if r.WhenIdle && !r.IdleSince.IsZero() {
		r.giveBack(r.Nodes, r.idleRelease())
		detail += " while a release waited; the charge stopped at " + p.policy.Moment(r.idleRelease())
	} else {
		r.Book.BeforeEnd = beforeEnd{r.State, r.End, r.WhenIdle}
	}
	r.State, r.End, r.WhenIdle = Ended, earlier(r.End, r.Book.Held.End), false
	p.tell(happened("ended", NoticeFinished, "%s", detail))
}

// run passes through the start, and keeps track of idleness.
func (p *plan) run(jobs []scheduler.Job) {
	r := p.record
	lastBusy := later(r.SeenAt, r.Start)
	r.SeenAt = later(r.SeenAt, later(p.now, r.Book.GaveBackAt)) // even if the clock was set back
	if r.State == Scheduled {
		if !p.reached(r.Start) {
			p.once(&r.Book.Reminded.Start, NoticeStarting, p.reminders.BeforeStart, r.Start, r.RequestedAt)
			return
		}
		r.State = Active
		p.tell(happened("started", NoticeStarted, "on %s", countOf(r.Nodes, "node")))
	}
	p.trackIdleness(jobs, lastBusy)
	p.trackWaiting(jobs)
	if r.WhenIdle && !r.IdleSince.IsZero() {
		if len(jobs) == 0 || p.queueStuck(jobs, lastBusy) {
			if r.stop(r.idleRelease()); len(jobs) > 0 {
				r.Book.CancelJobs, r.Book.CancelOnly, r.Book.SpareRunning = "the release when idle", jobIDs(jobs), true
			}
			p.tell(happened("released", "", "its last job had ended; the charge stopped at %s", p.policy.Moment(r.ReleasedAt)))
		}
		return
	}
	if midnight := p.policy.Midnight(p.now); midnight.After(later(r.Start, r.Book.PostedDay)) {
		r.Book.PostedDay = midnight
	}
	p.once(&r.Book.Reminded.End, NoticeEnding, p.reminders.BeforeEnd, r.End, r.Start)
	p.remindIdle()
}

func (p *plan) releasing() {
	r := p.record
	if p.look == nil {
		return
	}
	have, found := p.look.find(r)
	notSeenSince := r.SeenAt.Before(r.ReleasedAt)
	if !found {
		// Perch deletes only what it has seen since the release. So this one was
		// gone before, unless its time has run out meanwhile.
		if notSeenSince && p.now.Before(r.Book.Held.End) {
			r.Book.Usage, r.Book.Forfeit = r.Book.Usage.Cap(r.SeenAt, 0), 0
			r.Note = "it had vanished from the scheduler; charged until it was last seen, " + p.policy.Moment(r.SeenAt)
		}
		r.State = Released
		p.tell(happened("returned", NoticeFinished, "the nodes are back with the scheduler"))
		return
	}
	jobs := p.look.inside[have.Handle]
	if notSeenSince && !have.Settling && !have.Damaged {
		r.Book.Usage = r.Book.Usage.Cap(r.SeenAt, len(have.Nodes)).Cap(have.End, 0)
	}
	r.SeenAt = later(r.ReleasedAt, p.now)
	if !r.Book.mayCancel(jobs) {
		if p.now.Before(have.End) { // else they overrun, if the site lets them, and the scheduler ends it
			p.tell(r.putOffRelease(jobs, p.now))
			p.holding()
		}
		return
	}
	r.Book.Unchecked = false
	p.ask(write{aspect: remove, have: have, jobs: jobs, why: r.Book.whyCancel()})
}

// mayCancel reports whether a person or a policy asked for all of these jobs to be cancelled.
func (b *book) mayCancel(jobs []scheduler.Job) bool {
	return !slices.ContainsFunc(jobs, func(j scheduler.Job) bool {
		return b.CancelJobs == "" || len(b.CancelOnly) > 0 && !slices.Contains(b.CancelOnly, j.ID) || b.SpareRunning && j.State != scheduler.Pending
	})
}

func (b *book) whyCancel() string { return "as " + b.CancelJobs + " asked" }

// putOffRelease has a release wait for jobs that it did not know of.
func (r *record) putOffRelease(jobs []scheduler.Job, now time.Time) happening {
	r.takeBack(r.Nodes, now)
	r.Book.PostedDay = r.ReleasedAt // the release posted all up to there
	r.State, r.ReleasedAt, r.Note, r.Book.Unchecked = Active, time.Time{}, "", false
	r.WhenIdle, r.Book.WhenIdleAt = true, now
	r.Book.CancelJobs, r.Book.CancelOnly, r.Book.SpareRunning = "", nil, false
	return happened("release_put_off", NoticeUndone,
		"the scheduler shows %s. The charge runs again from now, and the reservation is released when they end", listJobs(jobs))
}

// refused takes back the change that the scheduler will not make. It returns
// false if nothing was to be taken back: the write was to mend drift.
func (r *record) refused(a aspect, no *scheduler.Refusal, now time.Time) (happening, bool) {
	held := r.Book.Held
	var what string
	switch {
	case a == create && no.Cause == scheduler.Invalid && len(r.Users) > 1:
		// One mistyped guest must not cost the nodes, and the lead time again.
		what = "it goes ahead without " + strings.Join(without(r.Users, []string{r.Owner}), ", ")
		r.Users = []string{r.Owner}
	case a == create:
		return r.fail(no.Reason), true
	case !r.State.holds():
		return happening{}, false
	case a == setNodes && r.Nodes != held.Count:
		r.takeBack(held.Count-r.Nodes, now)
		r.forgetSavings(held.Count - r.Nodes)
		r.Nodes, r.Book.Drop, what = held.Count, nil, "the nodes could not be given back"
	case a == setUsers && r.dropsLeavers():
		return r.leaversRefused(no)
	case a == setUsers && !slices.Equal(r.Users, held.Users):
		r.Users, what = held.Users, "the users stay "+strings.Join(held.Users, ", ")
	case a == setTime && r.End.After(held.End):
		r.End, what = held.End, "it could not be extended"
	case a == setTime && slices.ContainsFunc(r.Book.Sent, func(sent sentEnd) bool { return sent.End.Before(held.End) }):
		r.Book.Sent, what = nil, "a late command moved its end back, and it could not be extended again"
	case a == setJobEnds:
		r.Book.JobEnds, r.Book.Sent, what = nil, slices.DeleteFunc(r.Book.Sent, sentEnd.isOfJob), "it was extended, but its jobs' time limits could not be"
	default:
		return happening{}, false
	}
	r.Book.Problem = storable(what + ": " + no.Reason)
	return happened("undone", NoticeUndone, "%s", r.Book.Problem), true
}
