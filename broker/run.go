package broker

import (
	"cmp"
	"context"
	"time"

	"perch/internal/database"
)

const (
	// glance is how often a replica tries for the lease, and how often the leader
	// looks for changes of which the database did not tell it.
	glance    = time.Second
	tidyEvery = 10 * time.Minute
	// warnEvery keeps an outage of the database from filling the log.
	warnEvery = time.Minute
)

// Run is the reconciler. Of all the processes that share the database, one at a
// time does the work; the others stand by. It returns once ctx has ended and
// this process's inspections have stopped.
func (b *Broker) Run(ctx context.Context) {
	defer b.inspections.shutDown()
	var warnedAt time.Time
	for more := true; more; more = pause(ctx, glance) {
		if lease, err := b.db.Lead(ctx); err != nil && time.Since(warnedAt) >= warnEvery {
			b.warn(ctx, "cannot try for the lead", err)
			warnedAt = time.Now()
		} else if lease != nil {
			b.log.Info("leading")
			b.warn(ctx, "lost the lead", b.lead(ctx, lease))
			lease.Close()
			b.alertSuccessor(ctx)
		}
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func (b *Broker) warn(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		b.log.Warn(what, "error", err)
	}
}

// alertSuccessor has the new leader look at once, since this one's last command
// may have reached the scheduler only now.
func (b *Broker) alertSuccessor(ctx context.Context) {
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		t.urgent = true
		return 0, nil
	})
	b.warn(ctx, "cannot wake the new leader", err)
}

// lead works until the lease or ctx ends. All that it writes to the database is fenced.
func (b *Broker) lead(ctx context.Context, lease *database.Lease) error {
	b.term = term{began: b.now()}
	b.pulse.setLeading(true)
	defer b.pulse.setLeading(false)
	ctx, cancel := lease.Within(ctx)
	defer cancel()
	defer b.startChores(ctx, lease)()
	for {
		wakeups, err := b.wakeups(ctx)
		if err == nil {
			next, failure := b.reconcile(ctx, lease)
			b.pulse.ticked(b.now(), failure)
			b.warn(ctx, "cannot reconcile", failure)
			err = b.rest(ctx, lease, wakeups, next)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}

// rest waits for the next poll, for the moment next, or for a change.
func (b *Broker) rest(ctx context.Context, lease *database.Lease, wakeups int64, next time.Time) error {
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
		case <-lease.Woken():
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

// tidy forgets old keys and limits, and the notices that nothing can deliver any more.
func (b *Broker) tidy(ctx context.Context) error {
	b.knownLimits.Clear()
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		if err := t.tx.Exec("DELETE FROM idempotency_keys WHERE created_at < ?", t.now.Add(-keyLife).Unix()).Error; err != nil {
			return 0, err
		}
		return 0, t.giveUpStranded()
	})
	return err
}
