package letter

import (
	"fmt"
	"strings"

	"perch/broker"
)

// mostOverlaps is as many as a sentence can list.
const mostOverlaps = 5

// request is what an admin needs to decide.
func (w Writer) request(n broker.Notice) Letter {
	r := n.Reservation
	l := Letter{
		Title: fmt.Sprintf("Request %d: %s asks for %s", r.ID, r.Owner, Nodes(r.Nodes)), Link: w.Page(r.ID), Actions: decisions(r),
		Facts: append(w.terms(r), w.amount("Cost", r.Cost), w.amount("Project's balance", n.Review.Available)),
	}
	if n.Kind == broker.NoticeLapsing {
		l.Title = fmt.Sprintf("Request %d by %s lapses soon", r.ID, r.Owner)
		l.Text = append(l.Text, "Nobody has decided it yet.")
	}
	if r.Reason != "" {
		l.Text = append(l.Text, "Reason: "+r.Reason)
	}
	if !n.Review.Affordable {
		l.Text = append(l.Text, "The project cannot pay for it.")
	}
	l.Text = append(l.Text, w.clash(r, n.Review))
	return l
}

func (w Writer) clash(r *broker.Reservation, review *broker.Review) string {
	switch {
	case !review.Known:
		return "The scheduler does not answer, so it is not known whether the nodes are free."
	case review.Free >= r.Nodes:
		return fmt.Sprintf("No clash: %s free for the whole time.", Nodes(review.Free))
	}
	var others []string
	for _, use := range review.Overlaps[:min(len(review.Overlaps), mostOverlaps)] {
		what := "a reservation made outside Perch"
		if use.Job {
			what = "a job"
		} else if use.Reservation != 0 {
			what = fmt.Sprintf("reservation %d", use.Reservation)
		}
		others = append(others, fmt.Sprintf("%s has %s until %s", what, Nodes(use.Nodes), w.Policy.Moment(use.End)))
	}
	if more := len(review.Overlaps) - mostOverlaps; more > 0 {
		others = append(others, fmt.Sprintf("and %d more", more))
	}
	text := fmt.Sprintf("Clash: only %s free for the whole time", Nodes(max(review.Free, 0)))
	return strings.Join(append([]string{text}, others...), "; ") + "."
}

// Outcome is what the admins' message about a request turns into.
func (w Writer) Outcome(r *broker.Reservation) Letter {
	var outcome string
	switch {
	case r.State == broker.Pending:
		outcome = "was edited, and is asked anew"
	case r.State == broker.Denied:
		outcome = "was denied by " + r.DecidedBy
	case r.State == broker.Lapsed:
		outcome = "lapsed undecided"
	case r.State == broker.Cancelled:
		outcome = "was cancelled"
	case r.State == broker.Failed:
		outcome = "was approved, but could not be made"
	case r.DecidedBy == "":
		outcome = "was approved automatically"
	default:
		outcome = "was approved by " + r.DecidedBy
	}
	l := Letter{Title: fmt.Sprintf("Request %d by %s %s", r.ID, r.Owner, outcome), Facts: w.terms(r), Link: w.Page(r.ID)}
	if r.Reason != "" {
		l.Text = append(l.Text, "Reason: "+r.Reason)
	}
	if r.Note != "" {
		l.Text = append(l.Text, "Note: "+r.Note)
	}
	return l
}
