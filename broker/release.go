package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/accounting"
	"perch/broker/nextstep"
	"perch/scheduler"
)

// Release gives nodes back; before the start that is a Withdrawal. The charge
// stops at the moment of the call, however long the scheduler then takes.
// Releasing again what is released changes nothing. The zero value gives back
// all nodes, unless jobs are still in the reservation.
type Release struct {
	// Force, Jobs and Fee are as in a Withdrawal.
	Force bool
	Jobs  []string
	Fee   accounting.Amount
	// WhenIdle waits for the jobs of a reservation that has begun to end.
	WhenIdle bool
	// Nodes, or else NodeNames, gives back only those, which must be idle.
	Nodes     int
	NodeNames []string
}

func (how Release) consent() Withdrawal {
	return Withdrawal{Force: how.Force, Jobs: how.Jobs, Fee: how.Fee}
}

func (how Release) prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error) {
	asked := b.now()
	inside := b.jobsInside(ctx, who, id)
	return func(t *txn) (*record, error) {
		r, err := t.givingUp(t.tx, who, id, "release", how.consent())
		if err != nil {
			return nil, err
		}
		partial, cancels := how.Nodes != 0 || len(how.NodeNames) > 0, how.Force || len(how.Jobs) > 0
		if how.WhenIdle && (cancels || partial) || cancels && partial || how.Nodes != 0 && len(how.NodeNames) > 0 {
			return nil, invalid("choose one way to release: by force, when idle, a number of nodes, or nodes by name")
		}
		switch r.expire(asked); {
		case r.State == Releasing && how.Force && (r.Book.CancelJobs == "" || r.Book.CancelOnly != nil):
			r.Book.Unchecked = false
			r.agreeToCancel(who, nil)
			return r, t.save(r, happened("released", "", "by force"))
		case (r.State == Releasing || r.State == Released) && !partial:
			return r, nil
		case partial:
			return r, t.releaseSome(r, how, inside, asked)
		case r.begun(asked):
			return r, t.releaseAll(r, how, inside, asked)
		case r.State.open() && how.WhenIdle:
			return nil, refuse(Conflict, "wrong_state", "reservation %d has not begun, so a release cannot wait for its jobs", id).
				suggest(nextstep.Step{Action: nextstep.AutoReleaseOrWithdraw, Reservation: id})
		case r.State.open():
			return r, t.cancel(r, how.consent(), inside)
		}
		return nil, r.wrongState("released")
	}, nil
}

func (t *txn) releaseAll(r *record, how Release, inside jobCheck, asked time.Time) error {
	if how.WhenIdle && (len(inside.jobs) > 0 || !inside.known) {
		if r.WhenIdle {
			return nil
		}
		r.WhenIdle, r.Book.WhenIdleAt = true, asked
		return t.save(r, happened("release_when_idle", "", "once its jobs have ended"))
	}
	if !t.mayCancel(r, how.consent(), inside) {
		refusal := jobsInTheWay(r, inside.jobs).suggest(nextstep.Step{Action: nextstep.CancelJobsOrWait, Reservation: r.ID})
		refusal.CanWait = true
		if err := t.object(refusal); err != nil {
			return err
		}
	}
	r.stop(asked)
	r.Book.Unchecked = !inside.known && !how.Force
	return t.save(r, happened("released", "", "the charge stopped at %s%s", t.policy.Moment(r.ReleasedAt), cancelling(inside.jobs)))
}

// Keep takes back a release that waits for the reservation's jobs to end.
type Keep struct{}

func (Keep) prepare(_ context.Context, _ *Broker, who Actor, id int64) (step, error) {
	return func(t *txn) (*record, error) {
		r, err := t.spending(t.tx, who, id, "keep")
		if err != nil {
			return nil, err
		}
		if r.expire(t.now); !r.State.holds() {
			return nil, r.wrongState("kept")
		}
		if !r.WhenIdle {
			return nil, refuse(Conflict, "wrong_state", "no release of reservation %d is waiting, so there is none to take back", id)
		}
		r.WhenIdle, r.Book.WhenIdleAt, r.Book.Queue = false, time.Time{}, queue{}
		r.Book.Reminded.WarnedAt = time.Time{} // an automatic release needs a new warning
		return r, t.save(r, happened("kept", "", "it is no longer to be released when its jobs end"))
	}, nil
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
			suggest(nextstep.Step{Action: nextstep.ReleaseAllNodes, Reservation: r.ID})
	}
	if !r.begun(asked) && t.cancellationFee(r) > 0 {
		return t.pastCutoff(r, "no nodes can be given back before the start")
	}
	if len(names) > 0 && !t.scheduler.Abilities().ChooseNodes {
		return refuse(Invalid, "unsupported", "this site's scheduler chooses for itself which idle nodes to give back").
			suggest(nextstep.Step{Action: nextstep.ReleaseByCount, Reservation: r.ID, Nodes: count})
	}
	mine := without(r.Book.Held.Names, r.Book.Drop)
	if strangers := without(names, mine); len(strangers) > 0 {
		return invalid("%.80q is not a node of reservation %d", strangers[0], r.ID).suggest(nextstep.Step{Action: nextstep.ShowNodes, Reservation: r.ID})
	}
	idle := without(mine, busyNodes(inside.jobs))
	if busy := without(names, idle); len(busy) > 0 || r.Nodes-count < len(mine)-len(idle) {
		return jobsInTheWay(r, inside.jobs).hint("only idle nodes can be given back, and %d of its %d are idle", len(idle), len(mine))
	}
	r.noteSaving(count, asked)
	r.giveBack(count, asked)
	r.Nodes, r.Book.GaveBackAt = r.Nodes-count, asked
	r.Book.Drop, r.Book.Problem = append(r.Book.Drop, names...), ""
	return t.save(r, happened("released_some", "", "gave back %s%s%d", countOf(count, "node"), andKept, r.Nodes))
}

// andKept ends the event of a partial release, before the number that Reconcile reads from it.
const andKept = ", and kept "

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
