package broker

import (
	"slices"
	"time"
)

// NoticeKind is what a notice tells of.
type NoticeKind string

// The kinds of notice.
const (
	NoticeRequested NoticeKind = "requested" // a request, new or edited, waits for a decision
	NoticeLapsing   NoticeKind = "lapsing"   // and will soon lapse
	NoticeApproved  NoticeKind = "approved"
	NoticeDenied    NoticeKind = "denied"
	NoticeCancelled NoticeKind = "cancelled"
	NoticeLapsed    NoticeKind = "lapsed"
	NoticeFailed    NoticeKind = "failed"

	NoticeStarting        NoticeKind = "starting"
	NoticeStarted         NoticeKind = "started"
	NoticeLostNodes       NoticeKind = "lost_nodes"
	NoticeUnusable        NoticeKind = "unusable" // no job can start on some of its nodes
	NoticeUsable          NoticeKind = "usable"   // and now they can
	NoticeJobWaiting      NoticeKind = "job_waiting"
	NoticeJobsNotExtended NoticeKind = "jobs_not_extended"
	NoticeUndone          NoticeKind = "undone" // a change could not be made, and was taken back
	NoticeHandedOver      NoticeKind = "handed_over"
	NoticeRemoved         NoticeKind = "removed" // its reader has left the project
	NoticeRemade          NoticeKind = "remade"  // jobs must name it differently
	NoticeEnding          NoticeKind = "ending"
	NoticeFinished        NoticeKind = "finished" // released or ended, with the final charge

	NoticeIdle          NoticeKind = "idle"
	NoticeIdleEscalated NoticeKind = "idle_escalated" // the same, to the project's leads too
	NoticeAutoRelease   NoticeKind = "auto_release"   // the warning before an automatic release

	NoticePreflight NoticeKind = "preflight" // the check at the start found a fault, or could not be made
	NoticeHang      NoticeKind = "hang"      // a watched job is deadlocked
	NoticeReport    NoticeKind = "report"    // a report made in batch is ready
)

// theAdmins is the recipient that stands for the admins as a group.
const theAdmins = ""

// oneAdmin begins a recipient that is one admin's copy of the group's notice.
// No account's name has a colon.
const oneAdmin = "admin:"

// message is a row of the outbox: one notice, to one recipient, by one channel.
type message struct {
	ID            int64
	Channel       string
	Recipient     string
	Kind          NoticeKind
	ReservationID int64
	InspectionID  int64
	AllocationID  int64
	Detail        string
	CreatedAt     time.Time `gorm:"serializer:epoch;autoCreateTime:false"`
	Attempts      int
	DueAt         time.Time `gorm:"serializer:epoch"`
}

func (message) TableName() string { return "outbox" }

// notify puts a notice in the outbox for everyone whom its kind concerns.
func (t *txn) notify(r *record, kind NoticeKind, detail string) error {
	if len(t.channels) == 0 {
		return nil
	}
	to := []string{r.Owner}
	switch kind {
	case NoticeRequested, NoticeLapsing:
		to = []string{theAdmins}
	case NoticeApproved, NoticeDenied, NoticeCancelled, NoticeLapsed, NoticeFailed:
		to = append(to, theAdmins)
	case NoticeStarting, NoticeStarted, NoticeLostNodes, NoticeUnusable, NoticeUsable, NoticeRemade, NoticeJobsNotExtended, NoticeEnding, NoticeAutoRelease:
		to = r.Users
	case NoticeJobWaiting:
		to = slices.Compact(slices.Sorted(slices.Values(append(to, r.Book.Waiting.Told...))))
	case NoticeIdleEscalated:
		var leads []string
		if err := t.tx.Raw("SELECT username FROM members WHERE project = ? AND is_lead", r.Project).Scan(&leads).Error; err != nil {
			return err
		}
		to = slices.Compact(slices.Sorted(slices.Values(append(leads, r.Owner))))
	}
	return t.send(message{Kind: kind, ReservationID: r.ID, Detail: detail}, to...)
}

// send puts a copy of m in the outbox for each recipient and channel.
func (t *txn) send(m message, recipients ...string) error {
	m.CreatedAt, m.DueAt = t.now, t.now
	var rows []message
	for _, m.Channel = range t.channels {
		for _, m.Recipient = range recipients {
			rows = append(rows, m)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return t.tx.Create(rows).Error
}
