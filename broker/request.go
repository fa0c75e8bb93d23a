package broker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/broker/nextstep"
	"perch/internal/text/span"
)

// Request asks for nodes.
type Request struct {
	Project   string
	Partition string // empty for the site's
	// Nodes, or else Tasks: as many nodes as hold that many, one to a CPU.
	Nodes, Tasks int
	Start        time.Time
	// End, or else Duration.
	End      time.Time
	Duration time.Duration
	Users    []string // besides the owner
	Reason   string

	Program     string
	WatchHangs  bool
	AutoRelease time.Duration

	// Owner lets an admin ask on a member's behalf.
	Owner string
	// WaiveLeadTime is an admin's reason to let it start sooner than policy allows.
	WaiveLeadTime string
}

// nowGrace is how far in the past a start may lie and still mean "now": the
// time that it takes to type and send it, and a clock's drift.
const nowGrace = time.Minute

// Request files a request, and approves it at once if the site lets small ones
// through. One that lacks funds or free nodes is taken with its Obstacles, since
// a grant or a release can come before the approval.
func (b *Broker) Request(ctx context.Context, who Actor, req Request) (Reservation, error) {
	r, err := b.draft(ctx, who, req)
	if err != nil {
		return Reservation{}, err
	}
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) { return r, t.file(r, req.WaiveLeadTime) })
}

func (t *txn) file(r *record, waiver string) error {
	if _, err := t.projectFor(t.tx, t.who, r.Project, member); err != nil {
		return err
	}
	if r.Owner != t.who.Name {
		if err := t.checkOwner(r); err != nil {
			return err
		}
	}
	r.RequestedAt = t.now
	r.restartLeadTime(t.now)
	news, err := t.checkRequest(r, waiver)
	if err != nil {
		return err
	}
	return t.submit(r, 0, slices.Insert(news, 0, happened("requested", "", "%s", t.describe(r))))
}

// checkOwner keeps an admin from spending a project's balance on an outsider.
func (t *txn) checkOwner(r *record) error {
	role, err := t.roleIn(t.tx, r.Project, r.Owner)
	if err == nil && role < member {
		return invalid("%s is not a member of %s", r.Owner, r.Project).hint("add them to the project first")
	}
	return err
}

// draft checks what can be checked without the database.
func (b *Broker) draft(ctx context.Context, who Actor, req Request) (*record, error) {
	r := &record{Reservation: Reservation{
		Owner: cmp.Or(req.Owner, who.Name), State: Pending, Start: wholeSecond(req.Start), End: wholeSecond(req.End),
		Reason: req.Reason, Program: req.Program, WatchHangs: req.WatchHangs, AutoRelease: req.AutoRelease,
	}}
	var err error
	if r.Owner != who.Name {
		if err = b.needAdmin(who, "request for someone else"); err != nil {
			return nil, err
		}
	}
	if r.Project, err = cleanHandle(req.Project); err != nil {
		return nil, err
	}
	if r.Users, err = cleanUsers(append([]string{r.Owner}, req.Users...), maxUsers); err != nil {
		return nil, err
	}
	guests := without(r.Users, []string{r.Owner})
	if err = cmp.Or(checkCase(r.Users, guests), b.checkAccounts(ctx, without(r.Users, []string{who.Name}))); err != nil {
		return nil, err
	}
	if err = cmp.Or(checkText("reason", r.Reason), checkProgram(r.Program), b.checkAutoRelease(r.AutoRelease)); err != nil {
		return nil, err
	}
	if req.Start.IsZero() {
		return nil, invalid("a start is needed").suggest(nextstep.Step{Action: nextstep.QuoteStart})
	}
	if req.End.IsZero() == (req.Duration == 0) {
		return nil, invalid("give either an end or a duration")
	}
	if req.End.IsZero() {
		r.End = wholeSecond(r.Start.Add(req.Duration))
	}
	r.Book.NamedEnd = !req.End.IsZero()
	if r.Partition, err = b.partitionOf(req.Partition); err != nil {
		return nil, err
	}
	r.Rate, r.FullBlock = b.pricing(r.Partition)
	if r.Nodes, err = b.nodesFor(ctx, r.Partition, req.Nodes, req.Tasks); err != nil {
		return nil, err
	}
	r.Book.Limits = b.siteLimits(ctx, r)
	return r, nil
}

// partitionOf allows only the partitions that the site has priced.
func (b *Broker) partitionOf(name string) (string, error) {
	if _, priced := b.policy.PartitionRates[name]; priced || name == "" || name == b.partition {
		return cmp.Or(name, b.partition), nil
	}
	refusal := invalid("nodes cannot be reserved in the partition %.80q", name)
	if others := slices.Sorted(maps.Keys(b.policy.PartitionRates)); len(others) > 0 {
		return "", refusal.hint("leave the partition out, or name one of: %s", strings.Join(others, ", "))
	}
	return "", refusal.hint("leave the partition out")
}

// checkRequest checks a pending reservation against the whole policy. waiver is
// an admin's reason to waive the lead time, or empty.
func (t *txn) checkRequest(r *record, waiver string) ([]happening, error) {
	late := t.now.Sub(r.Start)
	r.Book.Asap = late >= 0 && (late <= nowGrace || r.Book.Asap)
	r.catchUp(t.now)
	news, err := t.waiveLeadTime(r, waiver)
	if err := cmp.Or(err, t.checkShape(r)); err != nil {
		return nil, err
	}
	return news, t.checkPolicy(r)
}

// catchUp moves a start that meant "now", and keeps the length or the named end.
func (r *record) catchUp(now time.Time) {
	late := now.Sub(r.Start)
	if late <= 0 || !r.Book.Asap && late > nowGrace {
		return
	}
	if !r.Book.NamedEnd {
		r.End = r.End.Add(late)
	}
	r.Start = now
}

// submit stores a pending reservation, approved already if it is small and can
// be paid for, and otherwise put before the admins. held is what its earlier
// terms give back.
func (t *txn) submit(r *record, held accounting.Amount, news []happening) error {
	isNew, small := r.ID == 0, t.policy.IsSmall(r.terms()) && r.warnings() == nil
	if small {
		var funds Review
		if err := t.weighFunds(&funds, r, r.terms().NodeSeconds(), held); err != nil {
			return err
		}
		// A lead may have edited the request of someone who has left.
		small = funds.Affordable && (isNew || t.checkOwner(r) == nil)
	}
	if !small {
		news[0].notice = NoticeRequested
	}
	if err := t.save(r, news...); err != nil {
		return err
	}
	if isNew && len(r.Users) > 1 {
		if err := t.saveGuests(r); err != nil {
			return err
		}
	}
	if !small {
		return nil
	}
	if err := t.grantTerms(r); err != nil {
		return err
	}
	automatic := *t
	automatic.who, t.urgent = perch, true
	return automatic.save(r, happened("approved", NoticeApproved, "automatically, as a small request"))
}

// describe is a reservation's terms in a sentence.
func (b *Broker) describe(r *record) string { return b.describeTerms(r.terms()) }

func (b *Broker) describeTerms(terms policy.Terms) string {
	return fmt.Sprintf("%s for %s from %s", countOf(terms.Nodes, "node"), span.Words(terms.Length()), b.policy.Moment(terms.Start))
}

func countOf(n int, noun string) string { return english.Plural(n, noun, "") }
