package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/accounting"
	"perch/internal/span"
	"perch/scheduler"
)

// Release says how to give nodes back. The zero value gives back all of them,
// unless jobs are still in the reservation.
type Release struct {
	// Force cancels the jobs, and accepts the fee for a late cancellation.
	Force bool
	// WhenIdle waits for the jobs to end.
	WhenIdle bool
	// Nodes, or else NodeNames, gives back only those, which must be idle.
	Nodes     int
	NodeNames []string
}

// Release gives nodes back; before the start that is a cancellation. The charge
// stops at the moment of the call, however long the scheduler then takes.
// Releasing again what is released changes nothing.
func (b *Broker) Release(ctx context.Context, who Actor, id int64, how Release) (Reservation, error) {
	asked := b.now()
	inside := b.jobsInside(ctx, who, id)
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.managed(t.tx, who, id, "release")
		if err != nil {
			return nil, err
		}
		partial := how.Nodes != 0 || len(how.NodeNames) > 0
		if how.WhenIdle && (how.Force || partial) || how.Force && partial || how.Nodes != 0 && len(how.NodeNames) > 0 {
			return nil, invalid("choose one way to release: by force, when idle, a number of nodes, or nodes by name")
		}
		switch r.expire(asked); {
		case r.State == Releasing && how.Force && r.Book.Unchecked:
			r.Book.Unchecked = false
			return r, t.save(r, happened("released", "", "by force"))
		case (r.State == Releasing || r.State == Released) && !partial:
			return r, nil
		case partial:
			return r, t.releaseSome(r, how, inside, asked)
		case r.begun(asked):
			return r, t.releaseAll(r, how, inside, asked)
		case r.State.open():
			return r, t.cancel(r, how.Force, inside)
		}
		return nil, r.wrongState("released")
	})
}

func (t *txn) releaseAll(r *record, how Release, inside jobCheck, asked time.Time) error {
	switch {
	case how.WhenIdle && (len(inside.jobs) > 0 || !inside.known):
		if r.WhenIdle {
			return nil
		}
		r.WhenIdle, r.Book.WhenIdleAt = true, asked
		return t.save(r, happened("release_when_idle", "", "once its jobs have ended"))
	case len(inside.jobs) > 0 && !how.Force:
		return jobsInTheWay(r, inside.jobs).
			hint("to cancel them: perch release %d --force; to wait for them: perch release %d --when-idle", r.ID, r.ID)
	}
	r.stop(asked)
	r.Book.Unchecked = !inside.known && !how.Force
	detail := "the charge stopped at " + t.policy.Moment(r.ReleasedAt)
	if len(inside.jobs) > 0 {
		detail += "; cancelling " + listJobs(inside.jobs)
	}
	return t.save(r, happened("released", "", "%s", detail))
}

// stop ends the charge at a moment, and leaves the rest to the reconciler.
func (r *record) stop(at time.Time) {
	at = later(at, r.Start)
	r.giveBack(r.Nodes, at)
	r.State, r.ReleasedAt, r.WhenIdle = Releasing, at, false
}

// giveBack takes so many of the nodes out of the usage from a moment on.
func (r *record) giveBack(nodes int, at time.Time) {
	before := r.Book.Usage.NodeSeconds(r.End)
	r.Book.Usage = r.Book.Usage.Cap(at, r.Nodes-nodes)
	if r.FullBlock && r.begun(at) {
		r.Book.Forfeit += before - r.Book.Usage.NodeSeconds(r.End)
	}
}

// takeBack undoes the forfeit of nodes that stay in the reservation after all.
func (r *record) takeBack(nodes int, now time.Time) {
	r.Book.Forfeit = max(0, r.Book.Forfeit-int64(nodes)*r.secondsLeft(now))
}

func (t *txn) releaseSome(r *record, how Release, inside jobCheck, asked time.Time) error {
	if r.State != Scheduled && r.State != Active {
		return r.wrongState("released in part")
	}
	names := slices.Compact(slices.Sorted(slices.Values(how.NodeNames)))
	count := how.Nodes + len(names)
	if count < 1 || count >= r.Nodes {
		return invalid("reservation %d has %s, so %d cannot be given back and some kept", r.ID, countOf(r.Nodes, "node"), count).
			hint("to give back all of them: perch release %d", r.ID)
	}
	if !r.begun(asked) && t.cancellationFee(r) > 0 {
		return t.pastCutoff(r, "no nodes can be given back before the start")
	}
	if len(names) > 0 && !t.scheduler.Abilities().ChooseNodes {
		return refuse(Invalid, "unsupported", "this site's scheduler chooses for itself which idle nodes to give back").
			hint("give a number instead: perch release %d --nodes %d", r.ID, count)
	}
	mine := without(r.Book.Held.Names, r.Book.Drop)
	if strangers := without(names, mine); len(strangers) > 0 {
		return invalid("%.80q is not a node of reservation %d", strangers[0], r.ID).hint("to see its nodes: perch show %d", r.ID)
	}
	idle := without(mine, busyNodes(inside.jobs))
	if busy := without(names, idle); len(busy) > 0 || r.Nodes-count < len(mine)-len(idle) {
		return jobsInTheWay(r, inside.jobs).hint("only idle nodes can be given back, and %d of its %d are idle", len(idle), len(mine))
	}
	r.giveBack(count, asked)
	r.Nodes, r.Book.GaveBackAt = r.Nodes-count, asked
	r.Book.Drop, r.Book.Problem = append(r.Book.Drop, names...), ""
	return t.save(r, happened("released_some", "", "gave back %s%s%d", countOf(count, "node"), andKept, r.Nodes))
}

// andKept ends the event of a partial release, before the number that Reconcile reads from it.
const andKept = ", and kept "

// Withdraw gives up a reservation before its start, which is also how an owner
// declines an amended approval. force cancels jobs that wait for it, and accepts
// the fee for a late cancellation.
func (b *Broker) Withdraw(ctx context.Context, who Actor, id int64, force bool) (Reservation, error) {
	inside := b.jobsInside(ctx, who, id)
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.managed(t.tx, who, id, "withdraw")
		if err != nil {
			return nil, err
		}
		switch r.expire(t.now); {
		case r.State == Cancelled:
			return r, nil
		case r.begun(t.now):
			return nil, refuse(Conflict, "wrong_state", "reservation %d has begun, so it cannot be withdrawn", id).
				hint("to stop the charge now: perch release %d", id)
		case !r.State.open():
			return nil, r.wrongState("withdrawn")
		}
		return r, t.cancel(r, force, inside)
	})
}

func (t *txn) cancel(r *record, force bool, inside jobCheck) error {
	if len(inside.jobs) > 0 && !force {
		return jobsInTheWay(r, inside.jobs).hint("to cancel them too: perch withdraw %d --force", r.ID)
	}
	news := happened("cancelled", NoticeCancelled, "before the start")
	if r.Amended {
		news.detail = "the amended terms were declined"
	}
	if fee := t.cancellationFee(r); fee > 0 {
		cost := fmt.Sprintf("cancelling now costs %s %s", accounting.Cost(fee, r.Rate), t.policy.Unit)
		if !force {
			return t.pastCutoff(r, cost).hint("to pay that: perch withdraw %d --force; or ask an admin to cancel it", r.ID)
		}
		r.Book.Forfeit, news.detail = fee, "past the cut-off: "+cost
	}
	r.State, r.Book.Usage = Cancelled, nil
	return t.save(r, news)
}

// cancellationFee is in node-seconds. It is due only for nodes that were really
// held, on the owner's own terms, and not when an admin takes them away.
func (t *txn) cancellationFee(r *record) int64 {
	byTheSite := t.IsAdmin(t.who.Name) && t.who.Name != r.Owner
	if r.State != Scheduled || r.Amended || byTheSite || !t.policy.PastCutoff(r.Start, t.now) {
		return 0
	}
	return r.terms().NodeSeconds() * int64(t.policy.CancelFeePercent) / 100
}

func (t *txn) pastCutoff(r *record, so string) *Refusal {
	return refuse(Conflict, "cancel_cutoff", "reservation %d starts in less than %s, so %s", r.ID, span.Words(t.policy.CancelCutoff.Duration()), so).
		hint("an admin can still do it")
}

// jobsInTheWay refuses a change, and lists the jobs.
func jobsInTheWay(r *record, jobs []scheduler.Job) *Refusal {
	refusal := refuse(Conflict, "jobs_running", "reservation %d still has %s", r.ID, listJobs(jobs))
	refusal.Jobs = jobs
	return refusal
}

func listJobs(jobs []scheduler.Job) string {
	const most = 10
	var names []string
	for _, j := range jobs[:min(len(jobs), most)] {
		names = append(names, fmt.Sprintf("%s (%s, %s)", j.ID, j.User, j.State))
	}
	if len(jobs) > most {
		names = append(names, fmt.Sprintf("and %d more", len(jobs)-most))
	}
	return countOf(len(jobs), "job") + ": " + strings.Join(names, ", ")
}
