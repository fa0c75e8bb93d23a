package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/accounting"
	"perch/broker/nextstep"
	"perch/internal/text/span"
	"perch/scheduler"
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

// Edit changes a live reservation's settings or, before the start, its terms.
// What is nil stays as it is. New terms for an approved one give up its nodes
// and need a new approval.
type Edit struct {
	Terms
	// GiveUpNodes accepts new terms that cannot be paid for or placed at present.
	GiveUpNodes bool

	Reason, Program *string
	WatchHangs      *bool
	AutoRelease     *time.Duration
}

func (c Terms) given() bool {
	return c.Nodes != 0 || !c.Start.IsZero() || !c.End.IsZero() || c.Duration != 0
}

func (edit Edit) prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error) {
	r, err := b.spending(b.db.Read(ctx), who, id, "edit")
	if err != nil {
		return nil, err
	}
	var asked schedulerAnswers
	if edit.given() {
		asked = schedulerAnswers{b.jobsInside(ctx, who, id), b.nodesOf(ctx, r.Partition), b.limitsFor(ctx, r, edit.Terms)}
	}
	return func(t *txn) (*record, error) { return t.edit(id, edit, asked) }, nil
}

// limitsFor reads the site's limits, which depend on a job's size, for new terms.
func (b *Broker) limitsFor(ctx context.Context, r *record, terms Terms) scheduler.Limits {
	resized := *r
	if terms.Nodes > 0 && terms.Nodes <= maxNodes { // any other number is refused later
		resized.Nodes = terms.Nodes
	}
	return b.siteLimits(ctx, &resized)
}

// schedulerAnswers is what new terms are weighed against.
type schedulerAnswers struct {
	inside jobCheck
	nodes  nodeCheck
	limits scheduler.Limits
}

func (t *txn) edit(id int64, edit Edit, asked schedulerAnswers) (*record, error) {
	r, err := t.spending(t.tx, t.who, id, "edit")
	if err != nil {
		return nil, err
	}
	if r.expire(t.now); !r.State.open() {
		return nil, r.wrongState("edited")
	}
	if !edit.given() && edit.Reason == nil && edit.Program == nil && edit.WatchHangs == nil && edit.AutoRelease == nil {
		return nil, invalid("say what to change: the nodes, the time or a setting")
	}
	r.completeLeadTime()
	before := *r
	changes, err := t.editSettings(r, edit)
	if err != nil {
		return nil, err
	}
	newTerms, err := edit.applyTo(r)
	switch {
	case err != nil:
		return nil, err
	case newTerms:
		return r, t.askAgain(r, &before, edit, changes, asked)
	case edit.WaiveLeadTime != "":
		return nil, invalid("a waiver of the lead time goes with new terms, and these are the present ones")
	case len(changes) == 0:
		return r, nil
	}
	r.Book.NamedEnd = before.Book.NamedEnd
	return r, t.save(r, happened("edited", "", "%s", strings.Join(changes, "; ")))
}

// askAgain submits a reservation that has new terms.
func (t *txn) askAgain(r, before *record, edit Edit, changes []string, asked schedulerAnswers) error {
	var held accounting.Amount
	if before.State != Pending {
		if err := t.checkReopen(before, asked.inside); err != nil {
			return err
		}
		held = accounting.Cost(before.committed(t.now), before.Rate)
		r.reopen()
	}
	r.Book.Limits = asked.limits
	t.recountLeadTime(r, before)
	news, err := t.checkRequest(r, edit.WaiveLeadTime)
	if err != nil {
		return err
	}
	r.Rate, r.FullBlock = t.pricing(r.Partition)
	review, err := t.assess(r, asked.nodes, held)
	if err != nil {
		return err
	}
	if t.reviewed = &review; t.preview != nil {
		t.preview.Review, t.preview.GivesUpNodes = review, before.State != Pending
	} else if before.State != Pending && !edit.GiveUpNodes {
		if err := checkGivingUp(before, review); err != nil {
			return err
		}
	}
	r.Book.Reminded = reminded{}
	r.Book.EditedBy = append(without(r.Book.EditedBy, []string{t.who.Name}), t.who.Name)
	changes = append(changes, fmt.Sprintf("now %s, was %s", t.describe(r), t.describe(before)))
	return t.submit(r, held, slices.Insert(news, 0, happened("edited", "", "%s", strings.Join(changes, "; "))))
}

// checkGivingUp keeps an approved reservation from being traded for terms that cannot be had.
func checkGivingUp(r *record, review Review) error {
	if len(review.Obstacles) == 0 {
		if !review.Known && r.State == Scheduled {
			return silentScheduler()
		}
		return nil
	}
	return refuse(Conflict, "would_lose_nodes", "reservation %d keeps its terms, since it would give up its nodes for new ones that cannot be had at present: %s",
		r.ID, against(review.Obstacles).Message).
		suggest(nextstep.Step{Action: nextstep.EditGivingUpNodes})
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
			suggest(nextstep.Step{Action: nextstep.ExtendOrShrink, Reservation: r.ID})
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
	was := r.Book
	r.Book = book{leadTime: was.leadTime, EditedBy: was.EditedBy, NamedEnd: was.NamedEnd, ApprovedEnd: was.ApprovedEnd, tracking: tracking{Limits: was.Limits}}
}
