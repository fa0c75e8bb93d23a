package scheduler

import (
	"context"
	"time"
)

type expiryKey struct{}

// WithExpiry returns a context whose writes must not reach the batch system after the given
// time, even if this process is paused meanwhile. Zero means no expiry.
func WithExpiry(ctx context.Context, at time.Time) context.Context {
	return context.WithValue(ctx, expiryKey{}, at)
}

// Expiry returns the moment that WithExpiry set, or zero.
func Expiry(ctx context.Context) time.Time {
	at, _ := ctx.Value(expiryKey{}).(time.Time)
	return at
}
