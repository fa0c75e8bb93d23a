package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"perch/broker/internal/policy"
)

// Extension moves a reservation's end later: to End, or else by By.
type Extension struct {
	End time.Time
	By  time.Duration
	// Override is an admin's reason to go past max_duration and max_extension.
	Override string
}

// Extend holds the extra cost and asks the scheduler for the time; running
// jobs' limits then move by as much. If the scheduler refuses, the end goes back
// and Problem says why.
func (b *Broker) Extend(ctx context.Context, who Actor, id int64, e Extension) (Reservation, error) {
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.spending(t.tx, who, id, "extend")
		if err != nil {
			return nil, err
		}
		if r.expire(t.now); r.State == Pending {
			return nil, r.wrongState("extended").hint("to ask for longer: perch edit %d --duration D", id)
		}
		if !r.State.holds() {
			return nil, r.wrongState("extended")
		}
		if e.End.IsZero() == (e.By == 0) {
			return nil, invalid("give either a new end or how much longer")
		}
		extra := policy.Terms{Nodes: r.Nodes, Start: r.End, End: wholeSecond(cmp.Or(e.End, r.End.Add(e.By)))}
		if extra.Length() <= 0 {
			return nil, invalid("the new end must be after the present one, %s", t.policy.Moment(r.End)).
				hint("to stop sooner, release it when you are done: perch release %d", id)
		}
		r.End = extra.End
		if err := t.checkExtension(r, extra, e.Override); err != nil {
			return nil, err
		}
		detail := "until " + t.policy.Moment(r.End)
		if e.Override != "" {
			r.Book.ApprovedEnd = r.End
			detail += ", past the site's limits: " + e.Override
		}
		r.Book.Problem, r.Book.Reminded.End = "", false
		return r, t.save(r, happened("extended", "", "%s", detail))
	})
}

func (t *txn) checkExtension(r *record, extra policy.Terms, override string) error {
	if err := t.checkShape(r); err != nil {
		return err
	}
	var limits []Violation
	if override == "" {
		limits = slices.Concat(t.policy.CheckLength(r.terms()), t.policy.CheckExtension(r.Book.ApprovedEnd, r.End))
	} else if err := cmp.Or(t.needAdmin(t.who, "override the limits"), needReason(override, "an override is audited")); err != nil {
		return err
	}
	approved, err := t.approvedBeside(t.tx, r.ID)
	if err != nil {
		return err
	}
	if broken := slices.Concat(limits, t.policy.CheckBlackouts(extra), t.policy.CheckCap(extra, approved)); len(broken) > 0 {
		return against(broken).hint("extend by less, or ask an admin")
	}
	return t.checkFunds(r, extra.NodeSeconds())
}
