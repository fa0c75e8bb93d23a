package broker

import (
	"cmp"
	"time"

	"perch/broker/internal/policy"
)

// leadTime is the notice that a request has given.
type leadTime struct {
	// LeadFrom is when the lead time began to count, and LeadStart the start that
	// was asked for then.
	LeadFrom  time.Time `json:"lead_from,omitzero"`
	LeadStart time.Time `json:"lead_start,omitzero"`
	// Waived are the terms for which an admin waived it.
	Waived policy.Terms `json:"waived,omitzero"`
}

func (r *record) restartLeadTime(now time.Time) { r.Book.LeadFrom, r.Book.LeadStart = now, r.Start }

// completeLeadTime fills in a record that was stored with only LeadFrom, which
// was left zero by a waiver, and without its editors.
func (r *record) completeLeadTime() {
	if r.editorsUnknown() {
		r.Book.EditedBy = []string{unknownEditor}
	}
	r.Book.LeadStart = cmp.Or(r.Book.LeadStart, r.Start)
	if r.Book.LeadFrom.IsZero() {
		r.Book.LeadFrom, r.Book.Waived = r.RequestedAt, r.terms()
	}
}

// recountLeadTime has it count afresh for new terms that need more notice than
// the old ones gave.
func (t *txn) recountLeadTime(r, before *record) {
	was := before.terms()
	if before.State != Pending {
		was.End = earlier(was.End, before.Book.ApprovedEnd) // an extension gave no notice
	}
	if t.policy.NeedsNewNotice(was, r.terms(), r.Book.LeadStart) {
		r.restartLeadTime(t.now)
	}
}

// waiveLeadTime does nothing without a reason.
func (t *txn) waiveLeadTime(r *record, reason string) ([]happening, error) {
	if reason == "" {
		return nil, nil
	}
	r.Book.Waived = r.terms()
	err := cmp.Or(t.needAdmin(t.who, "waive the lead time"), needReason(reason, "a waiver is audited"))
	return []happening{happened("waived_lead_time", "", "for %s: %s", t.describe(r), reason)}, err
}

// waived reports whether the terms lie within those of a waiver. A request for
// "now" keeps its waiver while it slips, until the waived time is over.
func (r *record) waived() bool {
	waiver := r.Book.Waived
	if r.Book.Asap && r.Start.After(waiver.Start) && r.Start.Before(waiver.End) {
		waiver.End = r.Start.Add(waiver.Length())
	}
	return waiver.Covers(r.terms())
}

// checkNotice checks that the start is neither too soon nor past.
func (t *txn) checkNotice(r *record) []Violation {
	if t.policy.LeadTime != (policy.LeadTime{}) && !r.waived() {
		if broken := t.policy.CheckLeadTime(r.terms(), r.Book.LeadFrom); broken != nil {
			if r.ID != 0 && r.Book.LeadFrom.Equal(t.now) {
				broken[0].Message += ", and these terms count as a new request"
			}
			if r.Book.Waived.Nodes > 0 {
				broken[0].Message += "; its waiver was for " + t.describeTerms(r.Book.Waived)
			}
			return broken
		}
	}
	if r.Start.Before(t.now) {
		return []Violation{{Code: policy.LeadTimeCode, Message: "the start, " + t.policy.Moment(r.Start) + ", has passed"}}
	}
	return nil
}
