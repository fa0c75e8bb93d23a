package broker

import (
	"fmt"
	"time"

	"perch/accounting"
	"perch/broker/nextstep"
)

// seenFormat holds the nodes, and the start and end in Unix seconds.
const seenFormat = "%d-%d-%d"

// Seen spells a request's terms as one word, for a form or a command line.
func (r Reservation) Seen() string {
	return fmt.Sprintf(seenFormat, r.Nodes, r.Start.Unix(), r.End.Unix())
}

// ParseSeen reads what Seen wrote.
func ParseSeen(text string) (Terms, error) {
	var nodes int
	var start, end int64
	_, err := fmt.Sscanf(text, seenFormat, &nodes, &start, &end)
	if err != nil || nodes < 1 || text != fmt.Sprintf(seenFormat, nodes, start, end) {
		return Terms{}, invalid("%.80q does not name a request's terms", text)
	}
	return Terms{Nodes: nodes, Start: time.Unix(start, 0).UTC(), End: time.Unix(end, 0).UTC()}, nil
}

// checkSeen refuses a decision on terms that the admin may not have seen.
func (t *txn) checkSeen(r *record, seen Terms, action nextstep.Action, participle string) error {
	since := "you saw them"
	if !seen.given() {
		if since = "it was filed"; !r.editedBehind(t.who.Name) {
			return nil
		}
	} else if seen.Nodes == r.Nodes && seen.Start.Equal(r.Start) && seen.End.Equal(r.End) {
		return nil
	}
	refusal := refuse(Conflict, "wrong_state", "the terms of request %d have been edited since %s, so it was not %s; it now asks for %s, at %s %s",
		r.ID, since, participle, t.describe(r), accounting.Cost(r.terms().NodeSeconds(), r.Rate), t.policy.Unit).
		suggest(nextstep.Step{Action: action, Seen: r.Seen()})
	refusal.Present = Terms{Nodes: r.Nodes, Start: r.Start, End: r.End}
	return refusal
}

// editedBehind reports whether anyone but the admin may have changed its terms.
func (r *record) editedBehind(admin string) bool {
	return len(without(r.Book.EditedBy, []string{admin})) > 0 || r.editorsUnknown()
}

// unknownEditor is no account's name.
const unknownEditor = "?"

// editorsUnknown is true of a changed record without a LeadStart, which did not note its editors.
func (r *record) editorsUnknown() bool { return r.Book.LeadStart.IsZero() && r.Revision > 1 }
