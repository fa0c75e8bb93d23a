package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"perch/accounting"
)

// Review is whether terms can be paid for and placed, as things stand.
type Review struct {
	// Start and End are the time that was weighed. For a request that waits for
	// "now", they are what an approval at this moment would give.
	Start, End time.Time
	Cost       accounting.Amount
	Available  accounting.Amount // to the project
	Affordable bool
	Shortfall  accounting.Amount // what the project lacks
	// Known is false if the scheduler does not answer; Free and Overlaps are then empty.
	Known bool
	// Free is how many nodes are free for the whole time. Fewer than were asked
	// for is a clash.
	Free int
	// Overlaps is what takes nodes during that time.
	Overlaps []Use
	// Obstacles is all that would stop an approval, or make the scheduler refuse.
	Obstacles []Violation
	// Warnings are the site's limits that keep one job from using all of it.
	Warnings []Violation
}

// The codes of the obstacles that are not rules of the policy.
const (
	OwnerLeft         = "owner_left"
	InsufficientFunds = "insufficient_funds"
	NodesTaken        = "nodes_taken"
)

// Review weighs a request against the project's funds and the scheduler's plans.
func (b *Broker) Review(ctx context.Context, who Actor, id int64) (Review, error) {
	if err := b.needAdmin(who, "review a request"); err != nil {
		return Review{}, err
	}
	r, _, err := b.visible(b.db.Read(ctx), who, id)
	if err != nil {
		return Review{}, err
	}
	return b.review(ctx, r)
}

// review is weigh with the site's limits read afresh, since a request can be days old.
func (b *Broker) review(ctx context.Context, r *record) (Review, error) {
	fresh := *r
	fresh.Book.Limits = b.siteLimits(ctx, r)
	return b.weigh(ctx, &fresh)
}

func (b *Broker) weigh(ctx context.Context, r *record) (Review, error) {
	nodes := b.nodesOf(ctx, r.Partition)
	review, err := b.reading(ctx, perch).assess(r, nodes, 0)
	if r.State != Pending {
		review.Obstacles, review.Shortfall = nil, 0 // there is no approval to stop
	} else if closed, is := errors.AsType[*Refusal](b.checkOwnersAccount(ctx, r)); is {
		review.Obstacles = slices.Insert(review.Obstacles, 0, Violation{Code: OwnerLeft, Message: closed.Message})
	}
	return review, err
}

// nodeCheck is a partition's pool, unless the scheduler was silent.
type nodeCheck struct {
	pool  Pool
	known bool
}

// nodesOf keeps nobody waiting for a scheduler that has just failed to answer.
func (b *Broker) nodesOf(ctx context.Context, partition string) nodeCheck {
	if b.silentLately() {
		return nodeCheck{}
	}
	pool, err := b.pool(ctx, partition)
	return nodeCheck{pool, err == nil}
}

// assess weighs a request as if it were approved now. held is what the project
// has set aside for it already.
func (t *txn) assess(asked *record, nodes nodeCheck, held accounting.Amount) (Review, error) {
	r := t.asApproved(asked)
	v := Review{Start: r.Start, End: r.End, Warnings: r.warnings()}
	if asked.State == Pending {
		if left, refused := errors.AsType[*Refusal](t.checkOwner(r)); refused {
			v.Obstacles = append(v.Obstacles, Violation{Code: OwnerLeft, Message: left.Message + " any more"})
		}
		firm, waivable, err := t.approvalRules(r, asked)
		if err != nil {
			return v, err
		}
		v.Obstacles = slices.Concat(v.Obstacles, firm, waivable)
	}
	err := t.weighFunds(&v, r, r.terms().NodeSeconds(), held)
	if err == nil && nodes.known {
		nodes.pool, err = t.withoutTakeUp(nodes.pool, r)
		v.weighNodes(nodes.pool, r)
	}
	return v, err
}

// asApproved is a request with the hours and the price that an approval now would fix.
func (t *txn) asApproved(asked *record) *record {
	r := *asked
	if r.State == Pending {
		r.catchUp(t.now)
		r.Rate, r.FullBlock = t.pricing(r.Partition)
	}
	return &r
}

func (t *txn) weighFunds(v *Review, r *record, nodeSeconds int64, held accounting.Amount) error {
	balance, err := accounting.In(t.tx).Balance(r.Project)
	if err != nil {
		return err
	}
	v.Cost, v.Available = accounting.Cost(nodeSeconds, r.Rate), balance.Available()
	if v.Affordable = v.Cost <= held || t.affords(balance, v.Cost-held); !v.Affordable {
		v.Shortfall = v.Cost - held - v.Available - t.policy.Overdraft
		v.Obstacles = append(v.Obstacles, Violation{Code: InsufficientFunds,
			Message: fmt.Sprintf("that costs %s %s, and %s has %s available, so it is %s short", v.Cost, t.policy.Unit, r.Project, v.Available+held, v.Shortfall)})
	}
	return nil
}

// weighNodes finds the nodes that are free for r from v.Start to v.End.
func (v *Review) weighNodes(pool Pool, r *record) {
	pool.Uses = slices.DeleteFunc(slices.Clone(pool.Uses), func(u Use) bool { return r.ID != 0 && u.Reservation == r.ID })
	v.Known, v.Free, v.Overlaps = true, pool.Free(v.Start, v.End), pool.During(v.Start, v.End)
	if v.Free < r.Nodes {
		v.Obstacles = append(v.Obstacles, Violation{Code: NodesTaken,
			Message: fmt.Sprintf("it needs %s, and that time has %d free", countOf(r.Nodes, "node"), v.Free)})
	}
}

// weighExtension finds out whether r can keep its nodes until a later end. Other
// free nodes are of no use to it, unless a later booking can move to them.
func (b *Broker) weighExtension(ctx context.Context, v *Review, r *record, until time.Time) {
	v.Start, v.End = r.End, until
	nodes := b.nodesOf(ctx, r.Partition)
	if !nodes.known {
		return
	}
	count := Review{Start: v.Start, End: v.End}
	count.weighNodes(nodes.pool, r)
	free, placed := b.canExtend(ctx, r, until)
	if !placed {
		free = count.Free >= r.Nodes
	}
	v.Known, v.Free, v.Overlaps = true, r.Nodes, count.Overlaps
	if !free {
		v.Free = min(count.Free, r.Nodes-1)
		v.Obstacles = append(v.Obstacles, Violation{Code: NodesTaken, Message: "not all of its nodes are free until " + b.policy.Moment(until)})
	}
}

// withReview tells the readers of a waiting request what stands in its way.
// Only the project's members learn of its funds.
func (v Reservation) withReview(review Review, reader role) Reservation {
	v.Obstacles, v.Shortfall = review.Obstacles, review.Shortfall
	if reader < member {
		v.Obstacles, v.Shortfall = slices.DeleteFunc(v.Obstacles, func(o Violation) bool { return o.Code == InsufficientFunds }), 0
	}
	return v
}

// addShortfalls sets the Shortfall of the waiting requests in a list. views are those of rows.
func (t *txn) addShortfalls(rows []*record, views []Reservation) error {
	spendable := map[string]*accounting.Amount{} // nil where the reader is no member
	for i, r := range rows {
		if r.State != Pending {
			continue
		}
		if _, known := spendable[r.Project]; !known {
			role, roleErr := t.roleIn(t.tx, r.Project, t.who.Name)
			balance, err := accounting.In(t.tx).Balance(r.Project)
			if err := errors.Join(roleErr, err); err != nil {
				return err
			}
			if spendable[r.Project] = nil; role >= member {
				spendable[r.Project] = new(balance.Available() + t.policy.Overdraft)
			}
		}
		now := t.asApproved(r)
		if cost, funds := accounting.Cost(now.terms().NodeSeconds(), now.Rate), spendable[r.Project]; funds != nil && cost > max(0, *funds) {
			views[i].Shortfall = cost - *funds
		}
	}
	return nil
}
