package letter

import (
	"fmt"
	"strings"
	"time"

	"perch/broker"
	"perch/internal/plain"
	"perch/internal/span"
)

// Step is how long one click snoozes or extends.
const Step = time.Hour

func decisions(r *broker.Reservation) []Action {
	seen := Target{ID: r.ID, Nodes: r.Nodes, Start: r.Start, End: r.End}
	return []Action{
		{Verb: Approve, Label: "Approve", Target: seen, Command: fmt.Sprintf("perch approve %d", r.ID)},
		{Verb: Deny, Label: "Deny", Target: seen, Command: fmt.Sprintf("perch deny %d --reason TEXT", r.ID)},
	}
}

func release(id int64) Action {
	return Action{Verb: Release, Label: "Release", Target: Target{ID: id}, Command: fmt.Sprintf("perch release %d", id)}
}

func releaseCancelling(id int64, label string, jobs ...string) Action {
	return Action{
		Verb: Release, Label: label, Target: Target{ID: id, Jobs: jobs}, Command: fmt.Sprintf("perch release %d --force", id),
		Warning: fmt.Sprintf("This gives the nodes back, and cancels job %s.", strings.Join(jobs, ", ")),
	}
}

func snooze(id int64) Action {
	return Action{Verb: Snooze, Label: "Snooze " + span.Words(Step), Target: Target{ID: id}, Command: fmt.Sprintf("perch snooze %d --duration %s", id, span.Format(Step))}
}

// extend names the new end, so that clicks on one button do not add up.
func extend(r *broker.Reservation) Action {
	return Action{
		Verb: Extend, Label: "Extend " + span.Words(Step), Target: Target{ID: r.ID, End: r.End.Add(Step)},
		Command: fmt.Sprintf("perch extend %d --by %s", r.ID, span.Format(Step)),
	}
}

func cancelJob(id int64, job string) Action {
	return Action{Verb: CancelJob, Label: "Cancel job", Target: Target{ID: id, Jobs: []string{job}}, Warning: "This cancels job " + job + ". The reservation stays, and is still charged."}
}

// mostJobs is as many as a button may cancel: its reader must be able to see them all.
const mostJobs = 10

// Refused words the broker's no. If jobs stood in the way of a release, it offers the ways past them.
func Refused(id int64, refusal *broker.Refusal) Letter {
	l := Letter{Title: "Nothing was changed", Text: []string{plain.Sentence(refusal.Message), refusal.Hint}}
	if len(refusal.Jobs) == 0 {
		return l
	}
	l.Actions = []Action{{Verb: ReleaseWhenIdle, Label: "Release when they end", Target: Target{ID: id}}}
	if len(refusal.Jobs) <= mostJobs {
		var jobs []string
		for _, j := range refusal.Jobs {
			jobs = append(jobs, j.ID)
		}
		l.Actions = append(l.Actions, releaseCancelling(id, "Cancel them and release", jobs...))
	}
	return l
}
