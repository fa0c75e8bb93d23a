package broker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"perch/scheduler"
)

// A server that is pointed at another cluster finds none of its reservations. If
// it took them for vanished, the next correct start would delete them as
// leftovers. So each remembers its cluster, and any other counts as silent.

// identify asks for the cluster's name only if a record is to learn it, or if
// the look shows none of those that it should.
func (b *Broker) identify(ctx context.Context, l *look, records []*record) (err error) {
	var anyFound, unnamed bool
	var missing *record
	for _, r := range records {
		if have, found := l.find(r); found {
			anyFound, unnamed = true, unnamed || r.Book.Held.Cluster == "" && r.State.holds() && !have.Settling
		} else if missing == nil && r.bindsCluster() && l.at.Before(r.Book.Held.End) {
			missing = r
		}
	}
	if unnamed {
		l.cluster, err = b.scheduler.ClusterName(ctx)
	} else if !anyFound && missing != nil {
		err = b.checkCluster(ctx, missing)
	}
	return err
}

// bindsCluster is false once a release is final, which is how a site leaves a
// cluster that is gone.
func (r *record) bindsCluster() bool {
	return r.Book.Held.Cluster != "" && (r.State.holds() || r.State == Releasing && r.Book.Unchecked)
}

func (b *Broker) checkCluster(ctx context.Context, r *record) error {
	name, err := b.scheduler.ClusterName(ctx)
	if err != nil || name == r.Book.Held.Cluster {
		return err
	}
	return fmt.Errorf("reservation %d is held by %s, but this is %s; correct "+scheduler.ClusterSettings+", "+
		"or, to move on purpose, give up each live reservation: perch release %[1]d --force", r.ID, r.Book.Held.Cluster, name)
}

// checkClusterOf is for a call that takes no look of its own.
func (b *Broker) checkClusterOf(ctx context.Context, r *record) error {
	if l := b.lastLook.Load(); l != nil && b.now().Sub(l.at).Abs() <= 2*b.poll {
		if _, found := l.find(r); found {
			return nil
		}
	}
	if !r.bindsCluster() {
		return nil
	}
	return b.checkCluster(ctx, r)
}

// lacks reports whether a partition is unknown or empty, in a cluster that has nodes.
func (l *look) lacks(partition string) bool { return len(l.nodes) > 0 && l.sizes[partition] == 0 }

// warnOfPartitions logs the configured partitions that have gone missing since the last tick.
func (b *Broker) warnOfPartitions(l *look) {
	settings := map[string]string{}
	for name := range b.policy.PartitionRates {
		settings[name] = "policy.partition_rates"
	}
	settings[b.partition] = "scheduler.partition"
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !l.lacks(name) {
			b.lacking.Delete(name)
		} else if _, told := b.lacking.LoadOrStore(name, true); !told {
			b.log.Warn("the scheduler shows no nodes in a partition, so requests for it are refused; correct "+settings[name], "partition", name)
		}
	}
}
