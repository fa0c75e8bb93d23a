package broker

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"perch/broker/nextstep"
	"perch/scheduler"
)

// A backup is older than the scheduler's state. Left to itself the reconciler
// would take what users did since for drift: it would make withdrawn
// reservations again, cut extensions back, and charge released ones to their end.

// noTerm stands for a lease in plans whose writes are not made.
const noTerm = 0

// CatchUpOptions says how to catch a backup up before it is restored.
type CatchUpOptions struct {
	// MadeAt is the moment of the backup.
	MadeAt time.Time
	// AsIs leaves the reservations as they are, and the scheduler unasked.
	AsIs bool
}

// CatchUpResult is what CatchUp changed, and what it leaves to an admin.
type CatchUpResult struct {
	Changes []ReservationChange `json:"changes"`
	// Unrecorded are the scheduler's reservations that have a name like Perch's
	// but no record. They are not charged until an approval takes them up.
	Unrecorded     []UnrecordedReservation `json:"unrecorded"`
	NoticesDropped int64                   `json:"notices_dropped"`
}

// ReservationChange is a change to one reservation.
type ReservationChange struct {
	Reservation int64  `json:"reservation"`
	Owner       string `json:"owner"`
	Was         State  `json:"was"`
	State       State  `json:"state"`
	Detail      string `json:"detail"`
}

// LastID is the highest reservation id that the scheduler's names show to have been used.
func (r CatchUpResult) LastID() (last int64) {
	for _, u := range r.Unrecorded {
		last = max(last, madeFor(u.Name))
	}
	return last
}

// CatchUp brings the records of a backup up to the present. It only reads the
// scheduler, charges nothing that it cannot see, and leaves no notice to send,
// since those of the time between have most likely been sent.
func (b *Broker) CatchUp(ctx context.Context, who Actor, how CatchUpOptions) (CatchUpResult, error) {
	result := CatchUpResult{Changes: []ReservationChange{}, Unrecorded: []UnrecordedReservation{}}
	var l *look
	if !how.AsIs {
		var records []*record
		err := b.db.Read(ctx).Where("state IN ?", live).Order("id").Find(&records).Error
		if err != nil {
			return result, err
		}
		if l, err = b.observe(ctx, records...); err != nil {
			return result, refuse(Unavailable, "scheduler_unavailable", "the scheduler does not answer, so the backup cannot be compared with it: %v", err).
				suggest(nextstep.Step{Action: nextstep.RestoreAsIs})
		}
	}
	restored := happened("restored", "", "from a backup of %s", b.policy.Moment(how.MadeAt))
	_, err := b.change(ctx, who, func(t *txn) (_ int64, err error) {
		if result.NoticesDropped, err = t.dropOldWork(); err != nil {
			return 0, err
		}
		if l != nil {
			if result.Unrecorded, err = t.noteUnrecorded(l); err != nil {
				return 0, err
			}
			if result.Changes, err = t.catchUpAll(l, result.Unrecorded, restored); err != nil {
				return 0, err
			}
		}
		if _, err := t.dropOldWork(); err != nil {
			return 0, err
		}
		return 0, t.audit(restored.action, "", 0, restored.detail)
	})
	return result, err
}

func (t *txn) dropOldWork() (notices int64, err error) {
	dropped := t.tx.Exec("DELETE FROM outbox")
	return dropped.RowsAffected, cmp.Or(dropped.Error, t.tx.Exec("DELETE FROM job_cancellations").Error)
}

// catchUpAll begins each change with the event restored, by which Reconcile
// tells the time that the backup lacks from time that was free.
func (t *txn) catchUpAll(l *look, unrecorded []UnrecordedReservation, restored happening) ([]ReservationChange, error) {
	var records []*record
	if err := t.tx.Where("state IN ?", live).Order("id").Find(&records).Error; err != nil {
		return nil, err
	}
	changes := []ReservationChange{}
	for _, was := range records {
		r := was.clone()
		news, err := t.catchUp(r, l, unrecorded)
		if err != nil {
			return nil, err
		}
		p := makePlan(r, l, t.now, noTerm, t.policy, t.reminders)
		// Running jobs were given their time when the extension was made.
		p.record.Book.JobEnds, p.record.Book.Sent = r.Book.JobEnds, r.Book.Sent
		r = p.record
		news = slices.DeleteFunc(append(news, p.news...), func(h happening) bool { return h.action == "" })
		if len(news) > 0 {
			changes = append(changes, ReservationChange{r.ID, r.Owner, was.State, r.State, describeAll(news)})
			news = slices.Insert(news, 0, restored)
		}
		if err := cmp.Or(t.save(r, news...), t.saveGuests(r)); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func describeAll(news []happening) string {
	details := make([]string, len(news))
	for i, h := range news {
		details[i] = strings.ReplaceAll(h.action, "_", " ") + ": " + h.detail
	}
	return strings.Join(details, "; ")
}

// catchUp takes the scheduler's word for a reservation.
func (t *txn) catchUp(r *record, l *look, unrecorded []UnrecordedReservation) ([]happening, error) {
	have, found := l.find(r)
	if r.State == Pending || !found && (r.State == Approved || r.State == Scheduled) {
		if news, err := t.offerTakeUp(r, unrecorded); news != nil || err != nil {
			return news, err
		}
	}
	switch {
	case !r.State.holds():
		return nil, nil
	case found:
		return t.adopt(r, have), nil
	case r.State == Approved || !r.begun(t.now):
		r.reopen()
		return []happening{happened("reopened", "", "the scheduler does not hold it, so it may have been withdrawn after the backup; it needs a new approval")}, nil
	}
	r.Book.Usage = r.Book.Usage.Cap(r.SeenAt, 0)
	r.State, r.WhenIdle = Ended, false
	r.Note = "it ended after the backup that was restored; charged until it was last seen, " + t.policy.Moment(r.SeenAt)
	return []happening{happened("ended", "", "%s", r.Note)}, nil
}

// adopt keeps what was extended or shared after the backup. Where the backup
// itself has a change under way, that is still carried out.
func (t *txn) adopt(r *record, have scheduler.Reservation) (news []happening) {
	if !r.WhenIdle && r.State == Active {
		// Jobs may have run meanwhile, so the way to an automatic release starts afresh.
		r.IdleSince, r.Book.Reminded.WarnedAt = t.now, time.Time{}
	}
	if have.Settling {
		return nil
	}
	if have.End.After(r.End) {
		r.End = have.End
		news = append(news, happened("extended", "", "until %s, as the scheduler shows", t.policy.Moment(r.End)))
	}
	settled := r.State == Approved || slices.Equal(r.Book.Held.Users, r.Users)
	if settled && !slices.Equal(have.Users, r.Users) && slices.Contains(have.Users, r.Owner) {
		r.Users = have.Users
		news = append(news, happened("shared", "", "its users are %s, as the scheduler shows", strings.Join(r.Users, ", ")))
	}
	return news
}
