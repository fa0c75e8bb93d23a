package broker

import (
	"context"
	"strings"
	"time"
)

// Notice is something to tell someone, with the facts as they are when it leaves.
type Notice struct {
	Kind NoticeKind
	// Recipient is a Unix account, or empty for the admins as a group.
	Recipient string
	// Admin is whose copy of the group's notice this is, for a Courier with EachAdmin.
	Admin string
	// Detail is what happened, in a phrase. It can hold users' text.
	Detail string

	Reservation *Reservation
	Allocation  *Allocation // set instead, if it concerns an interactive allocation
	Review      *Review     // set for a request that waits for a decision
	Job         string      // the job that was inspected, if any
	// Inspection is without its report, and nil unless the recipient may read it.
	Inspection *Inspection
}

// noticeOf gathers what a message needs. It reports false for one that is no
// longer true, or no longer news.
func (b *Broker) noticeOf(ctx context.Context, m message) (n Notice, current bool, err error) {
	n = Notice{Kind: m.Kind, Recipient: m.Recipient, Detail: m.Detail}
	if admin, ok := strings.CutPrefix(m.Recipient, oneAdmin); ok {
		n.Recipient, n.Admin = theAdmins, admin
	}
	if m.AllocationID != 0 {
		return b.withAllocation(ctx, n, m)
	}
	var r record
	if err := b.db.Read(ctx).Take(&r, m.ReservationID).Error; err != nil {
		return n, false, err
	}
	now := b.now()
	if !b.stillTrue(m, &r, now) {
		return n, false, nil
	}
	if repeated, err := b.repeatedLater(ctx, m); repeated || err != nil {
		return n, false, err
	}
	n.Reservation = new(b.view(&r, now))
	switch {
	case m.InspectionID != 0:
		return b.withInspection(ctx, n, m.InspectionID)
	case m.Kind == NoticeRequested || m.Kind == NoticeLapsing:
		review, err := b.review(ctx, &r)
		n.Review = &review
		return n, true, err
	}
	return n, true, nil
}

// stillTrue judges a reminder. A notice of what has happened stays true.
func (b *Broker) stillTrue(m message, r *record, now time.Time) bool {
	running := r.State == Active && now.Before(r.End)
	// A job that ran since makes it another idle spell, with reminders of its own.
	idle := running && !r.IdleSince.IsZero() && !r.IdleSince.After(m.CreatedAt) && !r.WhenIdle && !now.Before(r.SnoozedUntil)
	switch m.Kind {
	case NoticeRequested:
		return r.State == Pending
	case NoticeLapsing:
		return r.State == Pending && r.Book.Reminded.Lapse && now.Before(r.lapsesAt())
	case NoticeStarting:
		return r.State == Scheduled && r.Book.Reminded.Start && now.Before(r.Start)
	case NoticeStarted, NoticeHang:
		return running
	case NoticeUnusable:
		return r.begun(now) && now.Before(r.End) && (r.Book.Outage.Nodes > 0 || r.Book.Unseen.lasts())
	case NoticeUsable:
		return running && r.Book.Outage.Nodes == 0 && !r.Book.Unseen.lasts()
	case NoticeJobWaiting:
		return running && !r.Book.Waiting.StuckSince.IsZero()
	case NoticeFinished:
		return !r.State.Live() // it may have been resumed
	case NoticeEnding:
		return running && r.Book.Reminded.End
	case NoticeIdle, NoticeIdleEscalated:
		return idle
	case NoticeAutoRelease:
		return idle && !r.Book.Reminded.WarnedAt.IsZero() && r.releaseAfter(b.reminders) > 0
	}
	return true
}

// repeatedLater reports whether the outbox holds a newer reminder of the same
// thing, so that the end of an outage brings one and not a heap.
func (b *Broker) repeatedLater(ctx context.Context, m message) (bool, error) {
	var alike []NoticeKind
	switch m.Kind {
	case NoticeIdle, NoticeIdleEscalated, NoticeAutoRelease:
		alike = []NoticeKind{NoticeIdle, NoticeIdleEscalated, NoticeAutoRelease}
	case NoticeRequested, NoticeLapsing, NoticeStarting, NoticeEnding, NoticeUnusable, NoticeUsable:
		alike = []NoticeKind{m.Kind}
	default:
		return false, nil
	}
	var newer []int64
	err := b.db.Read(ctx).Model(&message{}).Limit(1).
		Where("channel = ? AND recipient = ? AND id > ? AND reservation_id = ? AND kind IN ?", m.Channel, m.Recipient, m.ID, m.ReservationID, alike).
		Pluck("id", &newer).Error
	return len(newer) > 0, err
}

func (b *Broker) withInspection(ctx context.Context, n Notice, id int64) (_ Notice, current bool, err error) {
	var i Inspection
	if err := b.db.Read(ctx).Omit("report").Take(&i, id).Error; err != nil {
		return n, false, err
	}
	n.Job = i.Job
	if _, err := b.readable(b.db.Read(ctx).Omit("report"), Actor{Name: n.Recipient}, id); err == nil {
		n.Inspection = &i
	} else if isRefusal(err) {
		n.Detail = ""
	} else {
		return n, false, err
	}
	switch n.Kind {
	case NoticePreflight:
		return n, i.Findings || i.State == InspectionFailed, nil
	case NoticeHang:
		var running int64
		err := b.db.Read(ctx).Model(&Job{}).Where("reservation_id = ? AND job = ? AND end_at IS NULL", i.Reservation, i.Job).Count(&running).Error
		return n, running > 0, err
	}
	return n, true, nil
}
