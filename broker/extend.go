package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"perch/broker/internal/policy"
	"perch/broker/nextstep"
)

// Extension moves a reservation's end later: to End, or else by By. The extra
// cost is held, and running jobs' limits move by as much. If the scheduler
// refuses, the end goes back and Problem says why.
type Extension struct {
	End time.Time
	By  time.Duration
	// Override is an admin's reason to go past what users may extend by themselves.
	Override string
}

func (e Extension) prepare(_ context.Context, _ *Broker, _ Actor, id int64) (step, error) {
	return func(t *txn) (*record, error) { return t.extend(id, e) }, nil
}

func (t *txn) extend(id int64, e Extension) (*record, error) {
	r, err := t.spending(t.tx, t.who, id, "extend")
	if err != nil {
		return nil, err
	}
	if r.expire(t.now); r.State == Pending {
		return nil, r.wrongState("extended").suggest(nextstep.Step{Action: nextstep.EditDuration, Reservation: id})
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
			suggest(nextstep.Step{Action: nextstep.ReleaseWhenDone, Reservation: id})
	}
	r.End = extra.End
	if err := t.checkExtension(r, extra, e.Override); err != nil {
		return nil, err
	}
	detail := "until " + t.policy.Moment(r.End)
	if e.Override != "" {
		if r.End.After(t.policy.MaxEnd(r.granted(), r.Start)) {
			detail += ", past the site's limits"
		}
		r.Book.ApprovedEnd, detail = later(r.End, r.Book.ApprovedEnd), detail+": "+e.Override
	}
	r.Book.Problem, r.Book.Reminded.End = "", false
	return r, t.save(r, happened("extended", "", "%s", detail))
}

func (t *txn) checkExtension(r *record, extra policy.Terms, override string) error {
	if err := t.checkShape(r); err != nil {
		return err
	}
	var limits []Violation
	if override == "" {
		limits = slices.Concat(t.policy.CheckLength(r.terms()), t.policy.CheckExtension(r.granted(), r.End))
	} else if err := cmp.Or(t.needAdmin(t.who, "override the limits"), needReason(override, "an override is audited")); err != nil {
		return err
	}
	approved, err := t.approvedBeside(t.tx, r.ID)
	if err != nil {
		return err
	}
	if broken := slices.Concat(limits, t.policy.CheckBlackouts(extra), t.policy.CheckCap(extra, approved)); len(broken) > 0 {
		if t.IsAdmin(t.who.Name) && len(broken) == len(limits) {
			return against(broken).suggest(nextstep.Step{Action: nextstep.ExtendWithOverride})
		}
		return against(broken).hint("extend by less, or ask an admin")
	}
	return t.checkFunds(r, extra.NodeSeconds())
}

// granted is the time that was approved, by an override too.
func (r *record) granted() policy.Terms {
	return policy.Terms{Start: cmp.Or(r.Book.ApprovedStart, r.Start), End: r.Book.ApprovedEnd}
}
