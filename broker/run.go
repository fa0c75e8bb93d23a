package broker

import (
	"context"
	"time"

	"perch/internal/database"
)

// glance is how often a replica tries for the lease, and how often the leader
// looks for changes that another process made.
const glance = time.Second

// Run is the reconciler. Of all the processes that share the database, one at a
// time does the work; the others stand by. It returns once ctx has ended and
// this process's inspections have stopped.
func (b *Broker) Run(ctx context.Context) {
	defer b.inspections.shutDown()
	for ctx.Err() == nil {
		if lease, err := b.db.Lead(ctx); err != nil {
			b.warn(ctx, "cannot try for the lead", err)
		} else if lease != nil {
			b.log.Info("leading")
			b.warn(ctx, "lost the lead", b.lead(ctx, lease))
			lease.Close()
		}
		select {
		case <-ctx.Done():
		case <-time.After(glance):
		}
	}
}

func (b *Broker) warn(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		b.log.Warn(what, "error", err)
	}
}

func (b *Broker) lead(ctx context.Context, lease *database.Lease) error {
	b.pulse.setLeading(true)
	defer b.pulse.setLeading(false)
	// Those that began under another leader most likely died with it. One that
	// did not still records its result.
	b.warn(ctx, "cannot tidy up", b.tidy(ctx, b.now()))
	tidied := b.now()
	defer b.startChores(ctx, lease)()
	for {
		if err := lease.Check(ctx); err != nil {
			return err
		}
		wakeups, err := b.wakeups(ctx)
		if err != nil {
			return err
		}
		next, err := b.reconcile(ctx, lease)
		b.pulse.ticked(b.now(), err)
		b.warn(ctx, "cannot reconcile", err)
		if now := b.now(); now.Sub(tidied).Abs() > inspectionLimit {
			b.warn(ctx, "cannot tidy up", b.tidy(ctx, now.Add(-inspectionLimit-time.Minute)))
			tidied = now
		}
		if err := b.rest(ctx, wakeups, next); err != nil {
			return err
		}
	}
}

// rest waits for the next poll, for the moment next, or for a change.
func (b *Broker) rest(ctx context.Context, wakeups int64, next time.Time) error {
	wait := b.poll
	if !next.IsZero() {
		wait = min(wait, next.Sub(b.clock()))
	}
	done := time.After(wait)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-done:
			return nil
		case <-b.wake:
		case <-time.After(glance):
		}
		if count, err := b.wakeups(ctx); err != nil || count != wakeups {
			return err
		}
	}
}

func (b *Broker) wakeups(ctx context.Context) (count int64, err error) {
	err = b.db.Read(ctx).Raw("SELECT count FROM wakeups").Scan(&count).Error
	return count, err
}

// tidy forgets old keys, and gives up on inspections that began before a moment.
func (b *Broker) tidy(ctx context.Context, abandoned time.Time) error {
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		if err := t.tx.Exec("DELETE FROM idempotency_keys WHERE created_at < ?", t.now.Add(-keyLife).Unix()).Error; err != nil {
			return 0, err
		}
		return 0, t.tx.Exec("UPDATE inspections SET state = ?, summary = ?, finished_at = ? WHERE state = 'running' AND started_at < ?",
			InspectionFailed, interrupted, t.now.Unix(), abandoned.Unix()).Error
	})
	return err
}
