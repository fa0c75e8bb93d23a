package broker

import (
	"context"
	"sync"
	"time"

	"perch/internal/database"
)

// beat is how often the leader looks for notices and cancellations, which any
// process may have stored. A look at an empty table costs next to nothing.
const beat = 250 * time.Millisecond

// startChores begins the leader's work beside the reconciler, each part on its
// own so that a slow one holds up no other. stop returns once all have ended.
func (b *Broker) startChores(ctx context.Context, lease *database.Lease) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var chores sync.WaitGroup
	// A chore may ask for a longer rest than its usual one.
	start := func(complaint string, every time.Duration, chore func() (time.Duration, error)) {
		chores.Go(func() {
			for ctx.Err() == nil {
				rest, err := chore()
				if b.warn(ctx, complaint, err); err != nil {
					rest = b.poll
				}
				pause(ctx, max(rest, every))
			}
		})
	}
	for _, c := range b.couriers {
		start("cannot work through the outbox", beat, func() (time.Duration, error) { return b.deliverDue(ctx, lease, c) })
	}
	start("cannot tidy up", tidyEvery, func() (time.Duration, error) { return 0, b.tidy(ctx) })
	heartbeats := &heartbeatWatch{Broker: b}
	start("cannot watch the inspections", glance, func() (time.Duration, error) { return 0, heartbeats.failDead(ctx, time.Now()) })
	start("cannot cancel a job", beat, func() (time.Duration, error) { return 0, b.cancelJobs(ctx, lease) })
	if keep := b.reports.Keep.Duration(); keep > 0 {
		start("cannot delete old reports", min(keep, retentionCheck), func() (time.Duration, error) { return 0, b.deleteOldReports(ctx) })
	}
	if every := b.reminders.HangCheck.Duration(); every > 0 {
		watch := &hangWatch{Broker: b}
		start("cannot watch for hangs", every, func() (time.Duration, error) { return 0, watch.checkAll(ctx) })
	}
	return func() {
		cancel()
		chores.Wait()
	}
}
