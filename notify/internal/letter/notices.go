package letter

import (
	"fmt"
	"strings"

	"perch/broker"
	"perch/internal/text/plain"
)

// Notice returns the letter for a notice.
func (w Writer) Notice(n broker.Notice) Letter {
	switch {
	case n.Allocation != nil:
		return w.allocation(n)
	case n.Review != nil:
		return w.request(n)
	case n.Recipient == "":
		return w.Outcome(n.Reservation)
	}
	r := n.Reservation
	l := Letter{Text: []string{plain.Sentence(n.Detail)}, Facts: w.terms(r), Link: w.Page(r.ID)}
	news := strings.ReplaceAll(string(n.Kind), "_", " ")
	switch n.Kind {
	case broker.NoticeApproved:
		news, l.Text, l.Facts = "is approved", approval(n), append(l.Facts, w.amount("Cost if kept to the end", r.Cost))
	case broker.NoticeDenied:
		news, l.Text = "was denied", []string{r.DecidedBy + " said: " + n.Detail}
	case broker.NoticeCancelled:
		news, l.Facts = "was cancelled", append(l.Facts, w.amount("Final charge", r.Charged))
	case broker.NoticeLapsed:
		news = "has lapsed"
	case broker.NoticeFailed:
		news, l.Text = "could not be made", append(l.Text, "Nothing was charged.")
	case broker.NoticeStarting:
		news, l.Command = "starts soon", plain.Shell(r.SubmitLine...)
		l.Text = []string{"It is charged from the start, used or not. A job that you submit now waits for it:"}
	case broker.NoticeStarted:
		news, l.Command, l.Actions = "has started", plain.Shell(r.SubmitLine...), []Action{release(r.ID)}
		l.Text = []string{plain.Sentence(r.Unusable), fmt.Sprintf("It costs %s each hour, used or not, so release it when you are done. To submit a job:", w.Amount(r.BurnRate))}
	case broker.NoticeLostNodes:
		news = "has lost nodes or time"
	case broker.NoticeUnusable:
		news, l.Facts = "has nodes that cannot be used", w.costFacts(r)
	case broker.NoticeUsable:
		news, l.Facts, l.Actions = "can be used again", w.costFacts(r), []Action{release(r.ID)}
	case broker.NoticeJobWaiting:
		news, l.Facts, l.Command = "has a job that does not start", w.costFacts(r), plain.Shell(r.SubmitLine...)
		l.Text = append(l.Text, "The reservation is charged meanwhile. This is the largest job that can start in it:")
	case broker.NoticeJobsNotExtended:
		news = "was extended, but not all of its jobs"
	case broker.NoticeHandedOver:
		news = "now belongs to " + r.Owner
	case broker.NoticeRemoved:
		return Letter{Title: fmt.Sprintf("You can no longer use reservation %d", r.ID), Text: l.Text}
	case broker.NoticeRemade:
		news, l.Command = "has a new name in the scheduler", plain.Shell(r.SubmitLine...)
		l.Text = append(l.Text, "Its jobs are unharmed. To submit another:")
	case broker.NoticeUndone:
		news = "could not be changed"
	case broker.NoticeEnding:
		news, l.Facts, l.Actions = "ends soon", w.costFacts(r), withExtend(r, release(r.ID))
		l.Text = []string{"Jobs that still run at its end may be killed."}
	case broker.NoticeFinished:
		return w.finished(n)
	case broker.NoticeIdle, broker.NoticeIdleEscalated, broker.NoticeAutoRelease:
		return w.idle(n)
	case broker.NoticePreflight, broker.NoticeReport, broker.NoticeHang:
		return w.inspected(n)
	}
	l.Title = fmt.Sprintf("Reservation %d %s", r.ID, news)
	return l
}

func approval(n broker.Notice) []string {
	r := n.Reservation
	if r.DecidedBy == "" {
		return []string{"Approved " + n.Detail + "."}
	}
	text := []string{plain.Sentence(r.DecidedBy + " approved " + n.Detail)}
	if r.Amended {
		text = append(text, fmt.Sprintf("These are not the terms that you asked for. To decline them at no cost: perch withdraw %d", r.ID))
	}
	return text
}

func (w Writer) finished(n broker.Notice) Letter {
	r := n.Reservation
	l := Letter{Title: fmt.Sprintf("Reservation %d has ended", r.ID), Text: []string{plain.Sentence(n.Detail)}, Facts: w.terms(r), Link: w.Page(r.ID)}
	if r.State == broker.Released {
		l.Title, l.Facts = fmt.Sprintf("Reservation %d is released", r.ID), append(l.Facts, w.moment("Released", r.ReleasedAt))
	}
	// Exact, as the statement has it.
	l.Facts = append(l.Facts, Fact{Name: "Final charge", Value: r.Charged.String() + " " + w.Policy.Unit})
	if r.Note != "" && r.Note != n.Detail {
		l.Text = append(l.Text, "Note: "+r.Note) // such as that it was released automatically
	}
	return l
}

func (w Writer) idle(n broker.Notice) Letter {
	r := n.Reservation
	l := Letter{
		Title: fmt.Sprintf("Reservation %d is idle, and is being charged", r.ID), Text: []string{plain.Sentence(n.Detail)},
		Facts: append(w.costFacts(r), w.moment("Idle since", r.IdleSince)), Link: w.Page(r.ID),
		Actions: withExtend(r, release(r.ID), snooze(r.ID)),
	}
	switch {
	case n.Kind == broker.NoticeAutoRelease:
		l.Title, l.Text = fmt.Sprintf("Reservation %d is idle, and will be released", r.ID), append(l.Text, "To keep it, snooze.")
	case n.Kind == broker.NoticeIdleEscalated && n.Recipient != r.Owner:
		l.Text = append(l.Text, fmt.Sprintf("It belongs to %s, who has been reminded already. You are told as a lead of %s.", r.Owner, r.Project))
	}
	if r.FullBlock {
		l.Text = append(l.Text, "This site charges the whole block, so a release saves nothing, but lets others use the nodes.")
	}
	return l
}

func (w Writer) inspected(n broker.Notice) Letter {
	r := n.Reservation
	l := Letter{Text: []string{n.Detail}, Link: w.Page(r.ID)}
	if n.Inspection == nil {
		l.Text = []string{"The job is someone else's, and the report is theirs to share."}
	} else if n.Inspection.State == broker.InspectionDone {
		l.Link, l.Command = w.report(n.Inspection.ID), fmt.Sprintf("perch inspection show %d", n.Inspection.ID)
	}
	switch n.Kind {
	case broker.NoticeHang:
		l.Title, l.Facts = fmt.Sprintf("Job %s in reservation %d is deadlocked", n.Job, r.ID), w.costFacts(r)
		l.Actions = []Action{cancelJob(r.ID, n.Job), releaseCancelling(r.ID, "Cancel job and release", n.Job)}
	case broker.NoticePreflight:
		l.Title, l.Facts = fmt.Sprintf("The preflight of reservation %d failed", r.ID), []Fact{{Name: "Program", Value: r.Program}}
		if r.State == broker.Active {
			l.Facts, l.Actions = append(l.Facts, w.costFacts(r)...), []Action{release(r.ID)}
		}
	default:
		l.Title = fmt.Sprintf("A report is ready in reservation %d", r.ID)
	}
	return l
}

// Status shows a reservation as it is now, with what can be done to it.
func (w Writer) Status(r *broker.Reservation) Letter {
	l := Letter{Title: fmt.Sprintf("Reservation %d is %s", r.ID, r.State), Facts: w.terms(r), Link: w.Page(r.ID)}
	l.Facts = append(l.Facts, Fact{Name: "Owner", Value: r.Owner})
	switch r.State {
	case broker.Pending, broker.Approved, broker.Scheduled:
		l.Facts = append(l.Facts, w.amount("Cost if kept to the end", r.Cost))
	case broker.Active:
		l.Facts = append(w.costFacts(r), Fact{Name: "Owner", Value: r.Owner})
		l.Actions = withExtend(r, release(r.ID))
		if !r.IdleSince.IsZero() {
			l.Facts = append(l.Facts, w.moment("Idle since", r.IdleSince))
		}
	default:
		l.Facts = append(l.Facts, w.amount("Charge", r.Charged))
	}
	if len(r.SubmitLine) > 0 {
		l.Command = plain.Shell(r.SubmitLine...)
	}
	l.Text = []string{r.Note, r.Problem, plain.Sentence(r.Unusable)}
	return l
}
