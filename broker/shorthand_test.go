package broker

import (
	"context"
	"time"
)

// These are Apply without the wait, since a test runs the reconciler itself.

func (b *Broker) Approve(ctx context.Context, who Actor, id int64, a Approval) (Reservation, error) {
	return b.commit(ctx, who, id, a)
}

func (b *Broker) Deny(ctx context.Context, who Actor, id int64, reason string) (Reservation, error) {
	return b.commit(ctx, who, id, Denial{Reason: reason})
}

func (b *Broker) Edit(ctx context.Context, who Actor, id int64, e Edit) (Reservation, error) {
	return b.commit(ctx, who, id, e)
}

func (b *Broker) Extend(ctx context.Context, who Actor, id int64, e Extension) (Reservation, error) {
	return b.commit(ctx, who, id, e)
}

func (b *Broker) Share(ctx context.Context, who Actor, id int64, add, remove []string) (Reservation, error) {
	return b.commit(ctx, who, id, Sharing{Add: add, Remove: remove})
}

func (b *Broker) Release(ctx context.Context, who Actor, id int64, how Release) (Reservation, error) {
	return b.commit(ctx, who, id, how)
}

func (b *Broker) ReleaseCancelling(ctx context.Context, who Actor, id int64, jobs []string) (Reservation, error) {
	return b.commit(ctx, who, id, Release{Jobs: jobs})
}

func (b *Broker) Withdraw(ctx context.Context, who Actor, id int64, force bool) (Reservation, error) {
	return b.commit(ctx, who, id, Withdrawal{Force: force})
}

func (b *Broker) Snooze(ctx context.Context, who Actor, id int64, length time.Duration) (Reservation, error) {
	return b.commit(ctx, who, id, Snooze{Length: length})
}
