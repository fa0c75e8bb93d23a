package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/broker/nextstep"
	"perch/scheduler"
)

// namePrefix begins every name that Perch gives the scheduler.
const namePrefix = "perch-"

// Approval is an admin's yes, perhaps to fewer nodes or another time. It fixes
// the rate, holds the whole cost, and has the nodes reserved.
type Approval struct {
	Terms
	Note string
	// Override is the reason to approve terms that the policy would refuse a user.
	Override string
	// Seen is the nodes, start and end that the admin was shown. It may be left
	// out for a request that nobody else has edited.
	Seen Terms
}

func (a Approval) prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error) {
	if err := b.needAdmin(who, "approve a request"); err != nil {
		return nil, err
	}
	r, _, err := b.visible(b.db.Read(ctx), who, id)
	if err != nil {
		return nil, err
	}
	if r.State == Pending {
		if err := b.checkOwnersAccount(ctx, r); err != nil {
			return nil, err
		}
	}
	limits := b.limitsFor(ctx, r, a.Terms)
	return func(t *txn) (*record, error) { return t.approve(id, a, limits) }, nil
}

// checkOwnersAccount keeps a project from paying for someone who can run no job.
func (b *Broker) checkOwnersAccount(ctx context.Context, r *record) error {
	open, err := b.hasAccount(ctx, r.Owner)
	if err != nil {
		return fmt.Errorf("look up the account %s: %w", r.Owner, err)
	} else if !open {
		return refuse(Invalid, "no_account", "the account of its owner, %s, is closed", r.Owner).hint("deny it, or hand it over to another member")
	}
	return nil
}

func (t *txn) approve(id int64, a Approval, limits scheduler.Limits) (*record, error) {
	r, err := t.undecided(id, a.Seen, nextstep.ApproveSeen, "approve", "approved")
	if err != nil {
		return nil, err
	}
	if err := t.checkOwner(r); err != nil {
		return nil, err
	}
	r.completeLeadTime()
	r.Book.Limits = limits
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
	r.DecidedBy, r.Note = t.who.Name, a.Note
	detail := t.describe(r)
	if r.Amended {
		detail += ", instead of " + t.describe(&asked)
	}
	if a.Note != "" {
		detail += ": " + a.Note
	}
	return r, t.save(r, append(news, happened("approved", NoticeApproved, "%s", detail))...)
}

// checkApproval checks what can have changed since the request: the admin's own
// terms, the hour, the cap, the blackouts, the site's limits and the funds.
func (t *txn) checkApproval(r, asked *record, a Approval) ([]happening, error) {
	moved := !r.Start.Equal(asked.Start)
	r.catchUp(t.now)
	if r.Nodes > asked.Nodes || r.terms().NodeSeconds() > asked.terms().NodeSeconds() {
		return nil, invalid("an approval cannot give more nodes, or cost more, than the %s that was asked for", t.describe(asked)).
			suggest(nextstep.Step{Action: nextstep.OwnerAsksForMore, Reservation: r.ID})
	}
	news, err := t.waiveLeadTime(r, a.WaiveLeadTime)
	if err := cmp.Or(err, t.checkShape(r), checkText("note", a.Note)); err != nil {
		return nil, err
	}
	firm, waivable, err := t.approvalRules(r, asked)
	if err != nil {
		return nil, err
	}
	if moved || r.Amended && r.Book.Waived.Nodes > 0 {
		firm, r.Book.LeadStart = append(t.checkNotice(r), firm...), r.Start
	}
	switch {
	case len(firm) > 0 && a.Override != "":
		return nil, against(firm)
	case len(firm) > 0:
		return nil, against(append(firm, waivable...))
	case len(waivable) > 0 && a.Override == "":
		return nil, against(waivable).suggest(nextstep.Step{Action: nextstep.ApproveWithOverride, Reservation: r.ID})
	case len(waivable) > 0:
		if err := needReason(a.Override, "an override is audited"); err != nil {
			return nil, err
		}
		news = append(news, happened("waived_policy", "", "%s: %s", codesOf(waivable), a.Override))
	}
	r.Rate, r.FullBlock = t.pricing(r.Partition)
	return news, t.checkFunds(r, r.terms().NodeSeconds())
}

// approvalRules lists the rules that approving r would break: those that bind
// admins too, and those that they may waive. What was asked for has passed the
// latter, so they apply only to what differs.
func (t *txn) approvalRules(r, asked *record) (firm, waivable []Violation, err error) {
	terms := r.terms()
	if r.Start.Sub(asked.Start).Abs() > nowGrace || r.Amended && !r.Start.Equal(asked.Start) {
		counts, err := t.checkCounts(t.tx, r)
		if err != nil {
			return nil, nil, err
		}
		waivable = append(t.policy.CheckStart(terms, t.now), counts...)
	}
	if terms.Length() > asked.terms().Length() {
		waivable = append(waivable, t.policy.CheckLength(terms)...)
	}
	approved, err := t.approvedBeside(t.tx, r.ID)
	return slices.Concat(t.policy.CheckBlackouts(terms), t.policy.CheckCap(terms, approved), r.barred()), waivable, err
}

func codesOf(broken []Violation) string {
	var codes []string
	for _, v := range broken {
		codes = append(codes, v.Code)
	}
	return strings.Join(codes, ", ")
}

// grantTerms makes a stored reservation approved.
func (t *txn) grantTerms(r *record) error {
	p, err := t.project(t.tx, r.Project)
	if err != nil {
		return err
	}
	r.State, r.Book.ApprovedStart, r.Book.ApprovedEnd, r.Book.Account = Approved, r.Start, r.End, p.Account
	if t.preview != nil {
		return nil
	}
	return t.takeUpOrName(r)
}

// giveName stores a name before the scheduler hears it. The random part keeps the
// names of two installations, or of one restored from a backup, apart.
func (t *txn) giveName(r *record) error {
	r.SchedulerName = fmt.Sprintf("%s%d-%s", namePrefix, r.ID, strings.ToLower(rand.Text()[:6]))
	return t.tx.Exec("INSERT INTO scheduler_names (name, reservation_id) VALUES (?, ?)", r.SchedulerName, r.ID).Error
}

// Denial is an admin's no.
type Denial struct {
	Reason string // the owner sees it
	Seen   Terms  // as in an Approval
}

func (d Denial) prepare(_ context.Context, _ *Broker, _ Actor, id int64) (step, error) {
	return func(t *txn) (*record, error) {
		r, err := t.undecided(id, d.Seen, nextstep.DenySeen, "deny", "denied")
		if err != nil {
			return nil, err
		}
		if err := needReason(d.Reason, "the owner is told why"); err != nil {
			return nil, err
		}
		r.State, r.DecidedBy, r.Note = Denied, t.who.Name, d.Reason
		return r, t.save(r, happened("denied", NoticeDenied, "%s", d.Reason))
	}, nil
}

// undecided loads a request that an admin has seen, and can still decide.
func (t *txn) undecided(id int64, seen Terms, action nextstep.Action, verb, participle string) (*record, error) {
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
	return r, t.checkSeen(r, seen, action, participle)
}

// lapsesAt is the start; but one that asked for "now" waits as long as it would have lasted.
func (r *record) lapsesAt() time.Time {
	if r.Book.Asap {
		return r.End
	}
	return r.Start
}
