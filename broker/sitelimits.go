package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"perch/internal/text/span"
	"perch/scheduler"
)

const (
	// limitsLife is how long the site's limits are taken to stay as they were read.
	limitsLife = time.Minute
	// limitsTurn is how long a call waits for others' readings.
	limitsTurn = 500 * time.Millisecond
	// mostUsersAsked bounds the search for a user who can run jobs.
	mostUsersAsked = 10
)

type limitsKey struct {
	user  string
	place scheduler.Place
}

type limitsRead struct {
	scheduler.Limits
	at time.Time
}

// limitsOf returns the limits on a user's jobs, as read after notBefore.
func (b *Broker) limitsOf(ctx context.Context, user string, place scheduler.Place, notBefore time.Time) (scheduler.Limits, error) {
	key := limitsKey{user, place}
	stored, _ := b.knownLimits.Load(key)
	if known, _ := stored.(limitsRead); known.at.After(notBefore) && !known.at.After(b.clock()) {
		return known.Limits, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	limits, err := b.scheduler.Limits(ctx, user, place)
	if err == nil {
		limits.Barred = storable(limits.Barred)
		b.knownLimits.Store(key, limitsRead{limits, b.clock()})
	}
	return limits, err
}

// limitsIn returns the limits on the owner's jobs or, if they allow none, on a guest's who can run some.
func (b *Broker) limitsIn(ctx context.Context, r *record, qos string, notBefore time.Time) (scheduler.Limits, error) {
	place := scheduler.Place{Partition: r.Partition, Account: r.Book.Account, QOS: qos, Nodes: r.Nodes}
	if r.State == Pending {
		if err := b.db.Read(ctx).Raw("SELECT account FROM projects WHERE handle = ?", r.Project).Scan(&place.Account).Error; err != nil {
			return scheduler.Limits{}, err
		}
	}
	owners, err := b.limitsOf(ctx, r.Owner, place, notBefore)
	if err != nil || owners.Barred == "" {
		return owners, err
	}
	guests := without(r.Users, []string{r.Owner})
	for _, guest := range guests[:min(len(guests), mostUsersAsked)] {
		if limits, err := b.limitsOf(ctx, guest, place, notBefore); err != nil || limits.Barred == "" {
			return limits, err
		}
	}
	return owners, nil
}

// siteLimits reads the limits for a person's call. If the scheduler does not
// answer, or many calls ask at once, they stay as they were last read.
func (b *Broker) siteLimits(ctx context.Context, r *record) scheduler.Limits {
	return b.limitsUnder(ctx, r, b.qos)
}

func (b *Broker) limitsUnder(ctx context.Context, r *record, qos string) scheduler.Limits {
	if b.silentLately() {
		return r.Book.Limits
	}
	select {
	case b.limitChecks <- struct{}{}:
		defer func() { <-b.limitChecks }()
	case <-time.After(limitsTurn):
		return r.Book.Limits
	}
	// Calls that come together share a reading, yet an admin's change shows at once.
	limits, err := b.limitsIn(ctx, r, qos, b.clock().Add(-time.Second))
	if b.warn(ctx, "cannot read the site's limits", err); err != nil {
		return r.Book.Limits
	}
	return limits
}

// readLimits returns, by id, the limits in the reservations that are being made or
// have begun. They are read at each poll while they may be what stops a job.
func (t *tick) readLimits(ctx context.Context, records []*record, l *look) map[int64]scheduler.Limits {
	all := map[int64]scheduler.Limits{}
	for _, r := range records {
		if l == nil || r.State != Approved && !r.begun(t.now()) {
			continue
		}
		notBefore := t.began.Add(-limitsLife)
		if r.State != Active || r.Book.Limits.Barred != "" || slices.ContainsFunc(l.inside[r.Book.Held.Handle], func(j scheduler.Job) bool { return j.Blocked }) {
			notBefore = t.began
		}
		limits, err := t.limitsIn(ctx, r, t.qos, notBefore)
		if t.warn(ctx, "cannot read the site's limits", err); err != nil {
			break
		}
		all[r.ID] = limits
	}
	return all
}

// barred refuses a reservation in which its owner could run no job.
func (r *record) barred() []Violation {
	if r.Book.Limits.Barred == "" {
		return nil
	}
	return []Violation{{Code: "site_limit", Message: fmt.Sprintf("%s could run no job in it: %s", r.Owner, r.Book.Limits.Barred)}}
}

// warnings names the limits that keep one job from using all of a reservation.
func (r *record) warnings() (all []Violation) {
	limits := r.Book.Limits
	if limits.Nodes > 0 && limits.Nodes < r.Nodes {
		all = append(all, Violation{Code: "job_nodes_limit",
			Message: fmt.Sprintf("one job can use only %d of its %d nodes (%s)", limits.Nodes, r.Nodes, limits.NodesRule)})
	}
	if limits.Time > 0 && limits.Time < r.End.Sub(r.Start) {
		all = append(all, Violation{Code: "job_time_limit",
			Message: fmt.Sprintf("one job can last only %s of its %s (%s)", span.Words(limits.Time), span.Words(r.End.Sub(r.Start)), limits.TimeRule)})
	}
	return all
}
