package broker

import (
	"context"
	"time"
)

// Change is what a person asks of one reservation: an Approval, Denial, Edit,
// Extension, Sharing, Release, Withdrawal, Keep or Snooze.
type Change interface {
	// prepare asks the scheduler and the host what the change needs to know,
	// which must not happen inside a transaction.
	prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error)
}

// step is the part of a change that runs in its transaction.
type step func(t *txn) (*record, error)

// Apply makes a change, and awaits the scheduler's answer.
func (b *Broker) Apply(ctx context.Context, who Actor, id int64, c Change) (Reservation, error) {
	r, err := b.commit(ctx, who, id, c)
	if err != nil {
		return r, err
	}
	return b.Await(ctx, who, r), nil
}

func (b *Broker) commit(ctx context.Context, who Actor, id int64, c Change) (Reservation, error) {
	do, err := c.prepare(ctx, b, who, id)
	if err != nil {
		return Reservation{}, err
	}
	return b.changeReservation(ctx, who, do)
}

// answerTime is longer than a healthy scheduler takes to confirm a change.
const answerTime = 4 * time.Second

// Await waits a few seconds for the scheduler's answer to a change, and returns
// the reservation as it then is: Failed, with a Problem, as asked, or still
// Changing. It watches the database, so it works on any replica.
func (b *Broker) Await(ctx context.Context, who Actor, r Reservation) Reservation {
	if !r.Changing || who.NoWait {
		return r
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	for wait := 20 * time.Millisecond; r.Changing && !b.silentLately() && pause(ctx, wait); wait = min(wait*3/2, 250*time.Millisecond) {
		latest, err := b.Reservation(ctx, who, r.ID)
		if err != nil {
			break // the change is on record all the same
		}
		r = latest
	}
	return r
}

// silentLately reports whether this process's last read of the scheduler failed
// within a poll, so that nobody should be kept waiting for another.
func (b *Broker) silentLately() bool {
	silentAt, l := time.Unix(b.lastLook.silentAt.Load(), 0), b.lastLook.Load()
	return b.now().Sub(silentAt).Abs() <= b.poll && (l == nil || silentAt.After(l.at))
}
