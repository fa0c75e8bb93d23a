package broker

import (
	"context"
	"time"
)

// Approve is Apply without the wait.
func (b *Broker) Approve(ctx context.Context, who Actor, id int64, a Approval) (Reservation, error) {
	return b.commit(ctx, who, id, a)
}

// Deny is Apply without the wait.
func (b *Broker) Deny(ctx context.Context, who Actor, id int64, reason string) (Reservation, error) {
	return b.commit(ctx, who, id, Denial{Reason: reason})
}

// Edit is Apply without the wait.
func (b *Broker) Edit(ctx context.Context, who Actor, id int64, e Edit) (Reservation, error) {
	return b.commit(ctx, who, id, e)
}

// Extend is Apply without the wait.
func (b *Broker) Extend(ctx context.Context, who Actor, id int64, e Extension) (Reservation, error) {
	return b.commit(ctx, who, id, e)
}

// Share is Apply without the wait.
func (b *Broker) Share(ctx context.Context, who Actor, id int64, add, remove []string) (Reservation, error) {
	return b.commit(ctx, who, id, Sharing{Add: add, Remove: remove})
}

// Release is Apply without the wait.
func (b *Broker) Release(ctx context.Context, who Actor, id int64, how Release) (Reservation, error) {
	return b.commit(ctx, who, id, how)
}

// ReleaseCancelling is Apply without the wait.
func (b *Broker) ReleaseCancelling(ctx context.Context, who Actor, id int64, jobs []string) (Reservation, error) {
	return b.commit(ctx, who, id, Release{Jobs: jobs})
}

// Withdraw is Apply without the wait.
func (b *Broker) Withdraw(ctx context.Context, who Actor, id int64, force bool) (Reservation, error) {
	return b.commit(ctx, who, id, Withdrawal{Force: force})
}

// Snooze is Apply without the wait.
func (b *Broker) Snooze(ctx context.Context, who Actor, id int64, length time.Duration) (Reservation, error) {
	return b.commit(ctx, who, id, Snooze{Length: length})
}
