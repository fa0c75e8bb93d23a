// Package background has helpers for the broker's background loops.
package background

import (
	"context"
	"log/slog"
	"time"
)

// Pause sleeps, and reports false if ctx ends first.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Warn logs an error, unless ctx has ended.
func Warn(ctx context.Context, log *slog.Logger, what string, err error) {
	if err != nil && ctx.Err() == nil {
		log.Warn(what, "error", err)
	}
}
