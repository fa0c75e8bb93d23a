package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"perch/internal/database"
	"perch/internal/text/span"
)

const (
	// The wait after a failure doubles from a second up to longestRetry.
	longestRetry = 2 * time.Minute
	// longestPause bounds what a channel can ask for with RetryAfter.
	longestPause = time.Hour
	// fallBackAfter is how long a notice waits for its channel when there is
	// another: idle nodes cost money meanwhile.
	fallBackAfter = 15 * time.Minute
	// giveUpAfter outlasts a token that is revoked before a long weekend.
	giveUpAfter = 7 * span.Day

	sendLimit = time.Minute
	// sendGrace lets a send that is under way at shutdown finish, so that it is
	// not made again.
	sendGrace = 3 * time.Second
)

// Courier delivers the notices of one channel.
type Courier struct {
	Channel string
	// Send is called for one notice at a time. After an error it is called
	// again later, unless a *SendError says otherwise. The last error of a
	// notice that is given up goes into the reservation's history.
	Send func(context.Context, Notice) error
	// Fallback, if set, is the channel that takes over what this one cannot deliver.
	Fallback string
	// EachAdmin: the channel has no one address for the admins. Each gets a copy
	// that is tried on its own, so one's trouble neither delays nor repeats another's.
	EachAdmin bool
}

// SendError is a courier's word on what to do about a failure.
type SendError struct {
	Err error
	// Permanent: trying again cannot help this notice.
	Permanent bool
	// RetryAfter is how long the whole channel is to be left alone.
	RetryAfter time.Duration
}

func (e *SendError) Error() string { return e.Err.Error() }

func (e *SendError) Unwrap() error { return e.Err }

// Employ has the leader deliver through a courier. Call it before Run.
func (b *Broker) Employ(c Courier) { b.couriers = append(b.couriers, c) }

// deliverDue sends until nothing is due, or the channel asks for a pause. Only a
// recipient's oldest message can be due, which keeps their order; and a round
// sends one to each, so that nobody waits for another's backlog.
func (b *Broker) deliverDue(ctx context.Context, lease *database.Lease, c Courier) (rest time.Duration, err error) {
	for {
		var due []message
		// A time that no wait can explain was set before the clock was stepped back.
		now := b.now()
		err := b.db.Read(ctx).Order("id").
			Where("id IN (SELECT MIN(id) FROM outbox WHERE channel = ? GROUP BY recipient)", c.Channel).
			Where("attempts = 0 OR due_at <= ? OR due_at > ?", now.Unix(), now.Add(longestPause+time.Second).Unix()).
			Find(&due).Error
		if err != nil || len(due) == 0 {
			return 0, err
		}
		for _, m := range due {
			if err := lease.Check(ctx); err != nil {
				return 0, err
			}
			if rest, err := b.deliver(ctx, c, m); rest > 0 || err != nil {
				return rest, err
			}
		}
	}
}

// deliver removes a message only after it has left. So a crash in between sends
// it twice, and nothing loses it. A database that takes no writes does not repeat it.
func (b *Broker) deliver(ctx context.Context, c Courier, m message) (rest time.Duration, err error) {
	if c.EachAdmin && m.Recipient == theAdmins {
		_, err := b.change(ctx, perch, func(t *txn) (int64, error) { return 0, t.copyToEachAdmin(m) })
		return 0, err
	}
	n, current, failure := b.noticeOf(ctx, m)
	if _, left := b.sent.Load(m); left {
		failure = nil
	} else if failure == nil && current {
		sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendLimit)
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(graceAfter(ctx), cancel) })()
		if failure = c.Send(sending, n); failure == nil {
			b.sent.Store(m, true)
		}
	}
	if failure != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	verdict, ok := errors.AsType[*SendError](failure)
	if !ok {
		verdict = &SendError{Err: failure}
	}
	rest = min(verdict.RetryAfter, longestPause)
	_, err = b.change(context.WithoutCancel(ctx), perch, func(t *txn) (int64, error) {
		if failure == nil {
			return 0, t.tx.Delete(&m).Error
		}
		return 0, t.undelivered(c, m, verdict, rest)
	})
	if err == nil {
		b.sent.Delete(m)
	}
	return rest, err
}

// graceAfter is none for a leader that was replaced: its successor sends the notice.
func graceAfter(ended context.Context) time.Duration {
	if errors.Is(context.Cause(ended), database.ErrLostLead) {
		return 0
	}
	return sendGrace
}

// copyToEachAdmin replaces a message for the group.
func (t *txn) copyToEachAdmin(m message) error {
	for _, admin := range t.admins {
		own := m
		own.ID, own.Recipient = 0, oneAdmin+admin
		if err := t.tx.Create(&own).Error; err != nil {
			return err
		}
	}
	return t.tx.Delete(&m).Error
}

// undelivered hands a message on, gives it up, or puts it off.
func (t *txn) undelivered(c Courier, m message, failure *SendError, rest time.Duration) error {
	log := t.log.With("channel", m.Channel, "kind", m.Kind, "to", m.addressee(), "reservation", m.ReservationID, "error", failure.Error())
	age := t.now.Sub(m.CreatedAt)
	switch {
	case c.Fallback != "" && (failure.Permanent || age >= fallBackAfter):
		log.Info("a notice goes by " + c.Fallback + " instead")
		m.Channel, m.Attempts = c.Fallback, 0
	case failure.Permanent || age >= giveUpAfter:
		log.Warn("gave up on a notice")
		return t.giveUp(m, failure)
	default:
		wait := min(time.Second<<min(m.Attempts, 10), longestRetry)
		if rest > 0 {
			wait = rest + time.Second // now is rounded down
		}
		log.Warn("a notice will be tried again", "in", wait)
		m.Attempts, m.DueAt = m.Attempts+1, t.now.Add(wait)
	}
	return t.tx.Save(&m).Error
}

// giveUp leaves a line in the history, where a user who was never reminded and
// the admin whom they ask for a refund can both see why.
func (t *txn) giveUp(m message, failure error) error {
	var project string
	if err := t.tx.Raw("SELECT project FROM reservations WHERE id = ?", m.ReservationID).Scan(&project).Error; err != nil {
		return err
	}
	detail := fmt.Sprintf("the notice %q did not reach %s by %s: %v", m.Kind, m.addressee(), m.Channel, failure)
	if err := t.audit("undelivered", project, m.ReservationID, storable(detail)); err != nil {
		return err
	}
	return t.tx.Delete(&m).Error
}

// giveUpStranded gives up the notices of channels that the site no longer has.
// They wait a while first, in case the replicas' settings differ only for the moment.
func (t *txn) giveUpStranded() error {
	const batch = 500 // keeps the transaction quick
	query := t.tx.Where("created_at <= ?", t.now.Add(-fallBackAfter).Unix())
	for _, channel := range t.channels {
		query = query.Where("channel <> ?", channel)
	}
	for _, c := range t.couriers {
		query = query.Where("channel <> ?", c.Channel)
	}
	var stranded []message
	if err := query.Order("id").Limit(batch).Find(&stranded).Error; err != nil {
		return err
	}
	for _, m := range stranded {
		if err := t.giveUp(m, errors.New("the site no longer uses that channel")); err != nil {
			return err
		}
	}
	return nil
}

func (m message) addressee() string {
	if m.Recipient == theAdmins {
		return "the admins"
	}
	return strings.TrimPrefix(m.Recipient, oneAdmin)
}
