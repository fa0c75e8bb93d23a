package broker

import (
	"context"
	"fmt"
	"slices"

	"perch/accounting"
	"perch/broker/nextstep"
	"perch/internal/text/span"
	"perch/scheduler"
)

// Withdrawal gives up a reservation before its start, which is also how an
// owner declines an amended approval.
type Withdrawal struct {
	// Force cancels all of its jobs. Jobs, instead, names those that may be
	// cancelled, for someone who decided when only those were there.
	Force bool
	Jobs  []string
	// Fee is the most that the actor agrees to pay for a late cancellation.
	Fee accounting.Amount
}

func (w Withdrawal) prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error) {
	inside := b.jobsInside(ctx, who, id)
	return func(t *txn) (*record, error) {
		r, err := t.givingUp(t.tx, who, id, "withdraw", w)
		if err != nil {
			return nil, err
		}
		switch r.expire(t.now); {
		case r.State == Cancelled && w.Force && r.Book.CancelJobs == "" && r.Book.Held.Handle != "":
			r.agreeToCancel(who, nil) // a job may have been queued as it was withdrawn
			return r, t.save(r, happened("cancelled", "", "by force"))
		case r.State == Cancelled:
			return r, nil
		case r.begun(t.now):
			return nil, refuse(Conflict, "wrong_state", "reservation %d has begun, so it cannot be withdrawn", id).
				suggest(nextstep.Step{Action: nextstep.ReleaseToStopCharge, Reservation: id})
		case !r.State.open():
			return nil, r.wrongState("withdrawn")
		}
		return r, t.cancel(r, w, inside)
	}, nil
}

func (t *txn) cancel(r *record, w Withdrawal, inside jobCheck) error {
	if r.State == Scheduled && !inside.known && !w.Force {
		return refuse(Unavailable, "scheduler_unavailable", "the scheduler does not answer, so it is not known whether jobs wait for reservation %d", r.ID).
			suggest(nextstep.Step{Action: nextstep.RetryOrForceWithdraw, Reservation: r.ID})
	}
	forfeit := t.cancellationFee(r)
	fee := accounting.Cost(forfeit, r.Rate)
	if err := t.checkConsent(r, w, inside, fee); err != nil {
		return err
	}
	detail := "before the start"
	if forfeit > 0 {
		r.Book.Forfeit, detail = forfeit, fmt.Sprintf("past the cut-off, for a fee of %s %s", fee, t.policy.Unit)
	} else if r.declinable() && t.who.Name == r.Owner {
		detail = "the amended terms were declined"
	}
	if t.who.Name != r.Owner {
		detail = fmt.Sprintf("withdrawn by %s %s", t.who.Name, detail)
	}
	r.State, r.Book.Usage = Cancelled, nil
	return t.save(r, happened("cancelled", NoticeCancelled, "%s%s", detail, cancelling(inside.jobs)))
}

// checkConsent wants the jobs and the fee accepted, each by itself. A refusal
// names both, so that neither comes as a surprise.
func (t *txn) checkConsent(r *record, w Withdrawal, inside jobCheck, fee accounting.Amount) error {
	force := len(inside.jobs) > 0 || w.Force
	if t.preview != nil {
		t.preview.Fee = fee
	}
	late := t.pastCutoff(r, fmt.Sprintf("cancelling now costs %s %s", fee, t.policy.Unit))
	if !t.mayCancel(r, w, inside) {
		refusal := jobsInTheWay(r, inside.jobs).suggest(nextstep.Step{Action: nextstep.WithdrawCancellingJobs, Reservation: r.ID, Force: force, Fee: fee})
		if refusal.Fee = fee; fee > 0 && t.preview == nil {
			refusal.Message += "; also, " + late.Message
		}
		if err := t.object(refusal); err != nil {
			return err
		}
	}
	if late.Fee = fee; fee > max(0, w.Fee) {
		return t.object(late.suggest(nextstep.Step{Action: nextstep.WithdrawPayingFee, Reservation: r.ID, Force: force, Fee: fee}))
	}
	return nil
}

// mayCancel reports whether the actor has agreed to the end of every job inside,
// and notes the agreement for the reconciler.
func (t *txn) mayCancel(r *record, w Withdrawal, inside jobCheck) bool {
	if t.preview != nil {
		t.preview.Jobs = inside.jobs
	}
	if !w.Force && slices.ContainsFunc(inside.jobs, func(j scheduler.Job) bool { return !slices.Contains(w.Jobs, j.ID) }) {
		return false
	}
	if w.Force {
		r.agreeToCancel(t.who, nil)
	} else if len(w.Jobs) > 0 {
		r.agreeToCancel(t.who, w.Jobs)
	}
	return true
}

// agreeToCancel lets the reconciler cancel only these jobs or, given none, all.
func (r *record) agreeToCancel(who Actor, only []string) {
	r.Book.CancelJobs, r.Book.CancelOnly, r.Book.SpareRunning = who.Name, only, false
}

// cancelling ends the history line of a change that cancels jobs.
func cancelling(jobs []scheduler.Job) string {
	if len(jobs) == 0 {
		return ""
	}
	return "; cancelling " + listJobs(jobs)
}

// declinable reports whether it has an admin's terms, which its owner has not
// taken up by extending them.
func (r *record) declinable() bool { return r.Amended && !r.End.After(r.Book.ApprovedEnd) }

// cancellationFee is in node-seconds. It is due only for nodes that were really
// held, on the owner's own terms, and not when an admin takes them away.
func (t *txn) cancellationFee(r *record) int64 {
	byTheSite := t.IsAdmin(t.who.Name) && t.who.Name != r.Owner
	if r.State != Scheduled || r.declinable() || byTheSite || !t.policy.PastCutoff(r.Start, t.now) {
		return 0
	}
	return r.terms().NodeSeconds() * int64(t.policy.CancelFeePercent) / 100
}

func (t *txn) pastCutoff(r *record, so string) *Refusal {
	return refuse(Conflict, "cancel_cutoff", "reservation %d starts in less than %s, so %s", r.ID, span.Words(t.policy.CancelCutoff.Duration()), so).
		hint("an admin can still do it")
}
