package broker

import (
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
	"perch/broker/internal/policy"
)

// checkPolicy reports every rule that a pending reservation breaks.
func (t *txn) checkPolicy(r *record) error {
	terms := r.terms()
	timing := t.checkNotice(r)
	timing = slices.Concat(timing, t.policy.CheckStart(terms, t.now), t.policy.CheckBlackouts(terms))
	counts, err := t.checkCounts(t.tx, r)
	if err != nil {
		return err
	}
	approved, err := t.approvedBeside(t.tx, r.ID)
	if err != nil {
		return err
	}
	broken := slices.Concat(timing, t.policy.CheckSize(terms), t.checkPartitionSize(r), r.barred(), counts, t.policy.CheckCap(terms, approved))
	if len(broken) == 0 {
		return nil
	}
	refusal := against(broken)
	if len(timing) > 0 {
		// The lead time runs from each request, so this one's own bound is too early for the next.
		resent := t.now.Add(typingTime + time.Minute - time.Second).Truncate(time.Minute)
		refusal.EarliestStart = t.policy.NextStart(t.policy.AfterLeadTime(resent), terms.Length())
	}
	return refusal
}

// checkPartitionSize refuses more nodes than the partition has, those that are
// down included. It never asks the scheduler: without a recent look, the verdict
// is left to the scheduler, on approval.
func (b *Broker) checkPartitionSize(r *record) []Violation {
	l := b.lastLook.Load()
	if l == nil || l.recovering || b.now().Sub(l.at).Abs() > b.poll+time.Minute {
		return nil
	}
	if l.lacks(r.Partition) {
		name := "its default partition"
		if r.Partition != "" {
			name = "the partition " + r.Partition
		}
		return []Violation{{Code: "no_nodes", Message: "the scheduler shows no nodes in " + name + "; ask the admins to check Perch's configuration"}}
	}
	if size := l.sizes[r.Partition]; size > 0 && r.Nodes > size {
		return []Violation{{Code: "no_nodes", Message: fmt.Sprintf("the partition has only %s, so %d cannot be reserved", countOf(size, "node"), r.Nodes)}}
	}
	return nil
}

// unspent are the states of requests that never had nodes. They do not count
// against a project's quarter.
var unspent = []State{Denied, Lapsed, Cancelled, Failed}

func (b *Broker) checkCounts(db *gorm.DB, r *record) ([]Violation, error) {
	var mine int
	var inQuarter int64
	if b.policy.MaxLivePerUser > 0 {
		var err error
		if mine, err = countOwned(db, r.Owner, r.ID); err != nil {
			return nil, err
		}
	}
	if b.policy.MaxRequestsPerQuarter > 0 {
		from, to := b.policy.Quarter(r.Start)
		err := db.Model(&record{}).Where("id <> ? AND project = ? AND start_at >= ? AND start_at < ? AND state NOT IN ?", r.ID, r.Project, from.Unix(), to.Unix(), unspent).
			Count(&inQuarter).Error
		if err != nil {
			return nil, err
		}
	}
	return b.policy.CheckCounts(mine, int(inQuarter)), nil
}

// countOwned counts a user's open reservations but one.
func countOwned(db *gorm.DB, owner string, except int64) (int, error) {
	var count int64
	err := db.Model(&record{}).Where("id <> ? AND owner = ? AND state IN ?", except, owner, append([]State{Pending}, holding...)).Count(&count).Error
	return int(count), err
}

// approvedBeside lists what else counts against the site's cap, if it has one.
func (b *Broker) approvedBeside(db *gorm.DB, id int64) ([]policy.Terms, error) {
	if b.policy.MaxReservedNodes == 0 {
		return nil, nil
	}
	var others []*record
	err := db.Select("nodes", "start_at", "end_at").Where("state IN ? AND id <> ?", holding, id).Find(&others).Error
	terms := make([]policy.Terms, len(others))
	for i, o := range others {
		terms[i] = o.terms()
	}
	return terms, err
}

// pricing is what an approval now would fix.
func (b *Broker) pricing(partition string) (rate accounting.Amount, fullBlock bool) {
	return b.policy.RateOf(partition), b.policy.Charge == policy.FullBlock
}

// checkFunds refuses node-seconds that the project cannot pay for on top of
// what is held already.
func (t *txn) checkFunds(r *record, nodeSeconds int64) error {
	v := new(Review)
	if t.preview != nil {
		v = &t.preview.Review
	}
	if err := t.weighFunds(v, r, nodeSeconds, 0); err != nil || v.Affordable || t.preview != nil {
		return err
	}
	return refuse(Conflict, InsufficientFunds, "%s", v.Obstacles[0].Message).hint("ask for less, or have an admin grant the project more")
}

func (b *Broker) affords(balance accounting.Balance, cost accounting.Amount) bool {
	return cost == 0 || cost <= balance.Available()+b.policy.Overdraft
}
