package reconciler

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"perch/broker/cluster"
	"perch/broker/internal/background"
	"perch/broker/observer"
	"perch/broker/reservation"
	"perch/scheduler"
)

// readLimits returns the site's limits, by id, for reservations being created or
// active. They are reread at each poll while they may be blocking a job.
func (t *tick) readLimits(ctx context.Context, records []*reservation.Record, snap *cluster.Snapshot) map[int64]scheduler.Limits {
	all := map[int64]scheduler.Limits{}
	for _, r := range records {
		if snap == nil || r.State != reservation.Approved && !r.Begun(t.store.Now()) {
			continue
		}
		notBefore := t.began.Add(-observer.LimitsLife)
		if r.State != reservation.Active || r.Tracking.Limits.Barred != "" || slices.ContainsFunc(snap.Inside[r.Tracking.Confirmed.Handle], func(j scheduler.Job) bool { return j.Blocked }) {
			notBefore = t.began
		}
		limits, err := t.observer.LimitsIn(ctx, r, t.qos, notBefore)
		if background.Warn(ctx, t.store.Log, "cannot read the site's limits", err); err != nil {
			break
		}
		all[r.ID] = limits
	}
	return all
}

// readJobLimits returns, by job id, the site's limits on the jobs being
// extended. It omits jobs whose limits could not be read.
func (t *tick) readJobLimits(ctx context.Context, records []*reservation.Record, snap *cluster.Snapshot) map[string]scheduler.Limits {
	all := map[string]scheduler.Limits{}
	for _, r := range records {
		extending, notBefore := r.End.After(r.Tracking.Confirmed.End) || len(r.Tracking.JobEnds)+len(r.Tracking.Sent) > 0, t.began
		if !extending {
			notBefore = notBefore.Add(-observer.LimitsLife)
		}
		for _, j := range snap.Inside[r.Tracking.Confirmed.Handle] {
			if _, cut := r.Tracking.CutLimits[cmp.Or(j.Array, j.ID)]; !cut && (!extending || j.State != scheduler.Running) {
				continue
			}
			partition, _, _ := strings.Cut(j.Partition, ",")
			place := scheduler.Place{Partition: cmp.Or(partition, r.Partition), Account: j.Account, QOS: j.QOS, Nodes: max(j.Size, len(j.Nodes))}
			limits, err := t.observer.LimitsOf(ctx, j.User, place, notBefore)
			if background.Warn(ctx, t.store.Log, "cannot read the site's limits", err); err != nil {
				return all
			}
			all[j.ID] = limits
		}
	}
	return all
}
