package broker

import (
	"context"

	"perch/accounting"
	"perch/scheduler"
)

// Preview is what a change would do, if it were made now.
type Preview struct {
	After Reservation
	// CostBefore is what it comes to without the change. After.Cost includes the Fee.
	CostBefore, Fee accounting.Amount
	// Jobs are those that would have to be cancelled.
	Jobs []scheduler.Job
	// GivesUpNodes: its nodes go back, and the new terms need a new approval.
	GivesUpNodes bool
	// Outsider: the actor has left the project, so Available is withheld.
	Outsider bool
	// Review weighs a request, new terms, or an extension's added time. Of other
	// changes it has only Available and Obstacles.
	Review
}

// Preview runs a change's checks, and stores nothing. It refuses what Apply
// would, except that a fee, jobs in the way and a lack of funds or nodes come
// as Obstacles, beside the price.
func (b *Broker) Preview(ctx context.Context, who Actor, id int64, c Change) (Preview, error) {
	before, _, err := b.visible(b.db.Read(ctx), who, id)
	if err != nil {
		return Preview{}, err
	}
	do, err := c.prepare(ctx, b, who, id)
	if err != nil {
		return Preview{}, err
	}
	p, r, err := b.dryRun(ctx, who, do)
	if err != nil {
		return Preview{}, err
	}
	p.CostBefore = b.view(before, b.now()).Cost
	if _, extends := c.(Extension); extends {
		b.weighExtension(ctx, &p.Review, before, r.End)
	}
	return p, nil
}

// PreviewRequest is Preview for a request that has not been filed.
func (b *Broker) PreviewRequest(ctx context.Context, who Actor, req Request) (Preview, error) {
	r, err := b.draft(ctx, who, req)
	if err != nil {
		return Preview{}, err
	}
	nodes := b.nodesOf(ctx, r.Partition)
	p, _, err := b.dryRun(ctx, who, func(t *txn) (_ *record, err error) {
		if err := t.file(r, req.WaiveLeadTime); err != nil {
			return nil, err
		}
		t.preview.Review, err = t.assess(r, nodes, 0)
		return r, err
	})
	return p, err
}

func (b *Broker) dryRun(ctx context.Context, who Actor, do step) (Preview, *record, error) {
	t := b.reading(ctx, who)
	p := t.preview
	p.Affordable = true
	r, err := do(t)
	if err != nil {
		return Preview{}, nil, err
	}
	p.After = b.view(r, t.now)
	if role, err := b.roleIn(t.tx, r.Project, who.Name); err != nil || role < member {
		p.Outsider = true
		return *p, r, err
	}
	balance, err := accounting.In(t.tx).Balance(r.Project)
	p.Available = balance.Available()
	return *p, r, err
}

// reading returns a txn that stores nothing.
func (b *Broker) reading(ctx context.Context, who Actor) *txn {
	return &txn{Broker: b, tx: b.db.Read(ctx), who: who, now: b.now(), preview: new(Preview)}
}

// object refuses a change. A preview notes the obstacle instead, and goes on.
func (t *txn) object(refusal *Refusal) error {
	if t.preview == nil {
		return refusal
	}
	t.preview.Obstacles = append(t.preview.Obstacles, refusal.violation())
	return nil
}
