package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
)

// namePrefix begins every name that Perch gives the scheduler.
const namePrefix = "perch-"

// Approval is an admin's yes, perhaps to fewer nodes or another time.
type Approval struct {
	Terms
	Note string
	// Seen, if set, is the nodes, start and end that the admin was shown. A
	// request that has others by now is not approved.
	Seen Terms
}

// Approve fixes the rate, holds the whole cost, and has the nodes reserved.
func (b *Broker) Approve(ctx context.Context, who Actor, id int64, a Approval) (Reservation, error) {
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.undecided(id, "approve", "approved")
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(a.checkSeen(r), t.checkOwner(r)); err != nil {
			return nil, err
		}
		asked := *r
		if r.Amended, err = a.applyTo(r); err != nil {
			return nil, err
		}
		news, err := t.checkApproval(r, &asked, a)
		if err != nil {
			return nil, err
		}
		if err := t.grantTerms(r); err != nil {
			return nil, err
		}
		r.DecidedBy, r.Note = who.Name, a.Note
		detail := t.describe(r)
		if r.Amended {
			detail += ", instead of " + t.describe(&asked)
		}
		if a.Note != "" {
			detail += ": " + a.Note
		}
		return r, t.save(r, append(news, happened("approved", NoticeApproved, "%s", detail))...)
	})
}

func (a Approval) checkSeen(r *record) error {
	if a.Seen == (Terms{}) || a.Seen.Nodes == r.Nodes && a.Seen.Start.Equal(r.Start) && a.Seen.End.Equal(r.End) {
		return nil
	}
	return refuse(Conflict, "wrong_state", "the terms of request %d have been edited since you saw them, so it was not approved", r.ID).
		hint("decide on its newest terms")
}

// checkApproval checks what can have changed since the request: the admin's own
// terms, the cap, the blackouts and the funds.
func (t *txn) checkApproval(r, asked *record, a Approval) (news []happening, err error) {
	if late := t.now.Sub(r.Start); late > 0 && (r.Book.Asap || late <= nowGrace) {
		r.startAt(t.now)
	}
	if r.Nodes > asked.Nodes || r.terms().NodeSeconds() > asked.terms().NodeSeconds() {
		return nil, invalid("an approval cannot give more nodes, or cost more, than the %s that was asked for", t.describe(asked)).
			hint("the owner can ask for more: perch edit %d", r.ID)
	}
	if a.WaiveLeadTime != "" {
		if news, err = t.waiveLeadTime(a.WaiveLeadTime); err != nil {
			return nil, err
		}
		r.Book.LeadFrom = time.Time{}
	}
	if err := cmp.Or(t.checkShape(r), checkText("note", a.Note)); err != nil {
		return nil, err
	}
	approved, err := t.approvedBeside(t.tx, r.ID)
	if err != nil {
		return nil, err
	}
	broken := slices.Concat(t.policy.CheckBlackouts(r.terms()), t.policy.CheckCap(r.terms(), approved))
	if !a.Start.IsZero() && !a.Start.Equal(asked.Start) {
		broken = append(t.checkNotice(r), broken...)
	}
	if len(broken) > 0 {
		return nil, against(broken)
	}
	r.Rate, r.FullBlock = t.pricing(r.Partition)
	return news, t.checkFunds(r, r.terms().NodeSeconds())
}

// grantTerms makes a stored reservation approved.
func (t *txn) grantTerms(r *record) error {
	p, err := t.project(t.tx, r.Project)
	if err != nil {
		return err
	}
	r.State, r.Book.ApprovedEnd, r.Book.Account = Approved, r.End, p.Account
	return t.giveName(r)
}

// giveName stores a name before the scheduler hears it. The random part keeps the
// names of two installations, or of one restored from a backup, apart.
func (t *txn) giveName(r *record) error {
	r.SchedulerName = fmt.Sprintf("%s%d-%s", namePrefix, r.ID, strings.ToLower(rand.Text()[:6]))
	return t.tx.Exec("INSERT INTO scheduler_names (name, reservation_id) VALUES (?, ?)", r.SchedulerName, r.ID).Error
}

// Deny is an admin's no. The owner sees the reason.
func (b *Broker) Deny(ctx context.Context, who Actor, id int64, reason string) (Reservation, error) {
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.undecided(id, "deny", "denied")
		if err != nil {
			return nil, err
		}
		if err := needReason(reason, "the owner is told why"); err != nil {
			return nil, err
		}
		r.State, r.DecidedBy, r.Note = Denied, who.Name, reason
		return r, t.save(r, happened("denied", NoticeDenied, "%s", reason))
	})
}

// undecided loads a request that an admin can still decide.
func (t *txn) undecided(id int64, verb, participle string) (*record, error) {
	if err := t.needAdmin(t.who, verb+" a request"); err != nil {
		return nil, err
	}
	r, _, err := t.visible(t.tx, t.who, id)
	if err != nil {
		return nil, err
	}
	if r.expire(t.now); r.State != Pending {
		return nil, r.wrongState(participle)
	}
	return r, nil
}

// lapsesAt is the start; but one that asked for "now" waits as long as it would have lasted.
func (r *record) lapsesAt() time.Time {
	if r.Book.Asap {
		return r.End
	}
	return r.Start
}
