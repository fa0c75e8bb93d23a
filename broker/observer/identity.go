package observer

import (
	"context"
	"fmt"

	"perch/broker/cluster"
	"perch/broker/reservation"
	"perch/scheduler"
)

// A server that is pointed at another cluster finds none of its reservations. If
// it took them for vanished, the next correct start would delete them as
// leftovers. So each remembers its cluster, and any other counts as silent.

// identify asks for the cluster's name only if a record is to learn it, or if
// the look shows none of those that it should.
func (o *Observer) identify(ctx context.Context, snap *cluster.Snapshot, records []*reservation.Record) (err error) {
	var anyFound, unnamed bool
	var missing *reservation.Record
	for _, r := range records {
		if have, found := snap.Find(r); found {
			anyFound, unnamed = true, unnamed || r.Tracking.Confirmed.Cluster == "" && r.State.Holds() && !have.Settling
		} else if missing == nil && r.BindsCluster() && snap.At.Before(r.Tracking.Confirmed.End) {
			missing = r
		}
	}
	if unnamed {
		snap.Cluster, err = o.scheduler.ClusterName(ctx)
	} else if !anyFound && missing != nil {
		err = o.checkCluster(ctx, missing)
	}
	return err
}

func (o *Observer) checkCluster(ctx context.Context, r *reservation.Record) error {
	name, err := o.scheduler.ClusterName(ctx)
	if err != nil || name == r.Tracking.Confirmed.Cluster {
		return err
	}
	return fmt.Errorf("reservation %d is held by %s, but this is %s; correct "+scheduler.ClusterSettings+", "+
		"or, to move on purpose, give up each live reservation: perch release %[1]d --force", r.ID, r.Tracking.Confirmed.Cluster, name)
}

// checkClusterOf is for a call that takes no look of its own.
func (o *Observer) checkClusterOf(ctx context.Context, r *reservation.Record) error {
	if snap := o.cache.Load(); snap != nil && o.store.Now().Sub(snap.At).Abs() <= 2*o.store.Poll {
		if _, found := snap.Find(r); found {
			return nil
		}
	}
	if !r.BindsCluster() {
		return nil
	}
	return o.checkCluster(ctx, r)
}
