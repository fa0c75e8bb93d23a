package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/internal/span"
)

// Terms changes a reservation's size or time. What is zero stays as it is, and
// a new Start alone keeps the length.
type Terms struct {
	Nodes      int
	Start, End time.Time
	Duration   time.Duration // instead of End
	// WaiveLeadTime is an admin's reason to let it start sooner than policy allows.
	WaiveLeadTime string
}

// applyTo reports whether anything changed.
func (c Terms) applyTo(r *record) (bool, error) {
	if !c.End.IsZero() && c.Duration != 0 {
		return false, invalid("give either an end or a duration")
	}
	before := r.terms()
	r.Nodes = cmp.Or(c.Nodes, r.Nodes)
	r.Start = cmp.Or(wholeSecond(c.Start), r.Start)
	r.End = cmp.Or(wholeSecond(c.End), wholeSecond(r.Start.Add(cmp.Or(c.Duration, before.Length()))))
	if r.Start != before.Start {
		r.Book.Asap = false
	}
	if !c.Start.IsZero() || !c.End.IsZero() || c.Duration != 0 {
		r.Book.NamedEnd = !c.End.IsZero()
	}
	return r.terms() != before, nil
}

// Edit changes a reservation. What is nil stays as it is.
type Edit struct {
	Terms
	Reason, Program *string
	WatchHangs      *bool
	AutoRelease     *time.Duration
}

// Edit changes a live reservation's settings or, before the start, its terms.
// New terms for an approved one give up its nodes and need a new approval. The
// lead time counts afresh if they start earlier or add nodes.
func (b *Broker) Edit(ctx context.Context, who Actor, id int64, edit Edit) (Reservation, error) {
	var inside jobCheck
	if edit.Terms != (Terms{}) {
		inside = b.jobsInside(ctx, who, id)
	}
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.spending(t.tx, who, id, "edit")
		if err != nil {
			return nil, err
		}
		if r.expire(t.now); !r.State.open() {
			return nil, r.wrongState("edited")
		}
		before := *r
		changes, err := t.editSettings(r, edit)
		if err != nil {
			return nil, err
		}
		newTerms, err := edit.applyTo(r)
		if err != nil {
			return nil, err
		}
		if !newTerms {
			if len(changes) == 0 {
				return r, nil
			}
			return r, t.save(r, happened("edited", "", "%s", strings.Join(changes, "; ")))
		}
		if before.State != Pending {
			if err := t.checkReopen(&before, inside); err != nil {
				return nil, err
			}
			r.reopen()
		}
		leadFrom := r.Book.LeadFrom
		if r.Start.Before(before.Start) || r.Nodes > before.Nodes {
			leadFrom = t.now
		}
		news, err := t.checkRequest(r, leadFrom, edit.WaiveLeadTime)
		if err != nil {
			return nil, err
		}
		r.Rate, r.FullBlock = t.pricing(r.Partition)
		r.Book.Reminded = reminded{}
		changes = append(changes, fmt.Sprintf("now %s, was %s", t.describe(r), t.describe(&before)))
		// The old hold goes back first, so that it can pay for the new terms.
		if err := t.save(r); err != nil {
			return nil, err
		}
		return r, t.submit(r, slices.Insert(news, 0, happened("edited", "", "%s", strings.Join(changes, "; "))))
	})
}

// editSettings returns a phrase for each change that it made.
func (t *txn) editSettings(r *record, edit Edit) (changes []string, err error) {
	if set(&r.Reason, edit.Reason) {
		changes = append(changes, "reason: "+r.Reason)
	}
	if set(&r.Program, edit.Program) {
		changes = append(changes, "program: "+cmp.Or(r.Program, "none"))
		r.Book.Preflighted = false
	}
	if set(&r.WatchHangs, edit.WatchHangs) {
		changes = append(changes, fmt.Sprintf("watch for hangs: %t", r.WatchHangs))
	}
	if set(&r.AutoRelease, edit.AutoRelease) {
		changes = append(changes, "automatic release: "+span.Format(r.AutoRelease))
		r.Book.Reminded.WarnedAt = time.Time{} // a warning named another time
		err = t.checkAutoRelease(r.AutoRelease)
	}
	return changes, cmp.Or(err, checkText("reason", r.Reason), checkProgram(r.Program))
}

// set stores a value that was given, and reports whether it is new.
func set[T comparable](field, given *T) bool {
	if given == nil || *given == *field {
		return false
	}
	*field = *given
	return true
}

// checkReopen refuses new terms where they would take what a cancellation cannot.
func (t *txn) checkReopen(r *record, inside jobCheck) error {
	switch {
	case r.begun(t.now):
		return refuse(Conflict, "wrong_state", "reservation %d has begun, so its terms cannot be edited", r.ID).
			hint("to keep it longer: perch extend %d; to give nodes back: perch release %d --nodes N", r.ID, r.ID)
	case t.cancellationFee(r) > 0 || r.Book.Forfeit > 0:
		return t.pastCutoff(r, "its terms can no longer be edited")
	case r.State == Scheduled && !inside.known:
		return silentScheduler()
	case len(inside.jobs) > 0:
		return jobsInTheWay(r, inside.jobs).hint("new terms need a new approval, which these jobs would not survive: cancel them first")
	}
	return nil
}

// reopen puts an approved reservation back before the admins. Its old name
// becomes a leftover, which the reconciler deletes.
func (r *record) reopen() {
	r.State, r.SchedulerName, r.DecidedBy, r.Note, r.Amended = Pending, "", "", "", false
	r.Book = book{LeadFrom: r.Book.LeadFrom, NamedEnd: r.Book.NamedEnd, ApprovedEnd: r.Book.ApprovedEnd, tracking: tracking{Limits: r.Book.Limits}}
}
