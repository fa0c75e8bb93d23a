package plan

import (
	"slices"
	"strings"
	"time"

	"perch/broker/input"
	"perch/broker/reservation"
	"perch/scheduler"
)

// Write is one scheduler command. Each changes one property, so that a refusal undoes only
// that.
type Write struct {
	Action Action
	Have   scheduler.Reservation
	Want   scheduler.Spec
	Jobs   []scheduler.Job
	Why    string // the reason, for the history, of an action on jobs
}

// Action is what a Write does. Its text completes a log line.
type Action string

// The actions.
const (
	Create     Action = "create"
	setNodes   Action = "set the nodes"
	setUsers   Action = "set the users"
	SetTime    Action = "set the time"
	SetJobEnds Action = "move the jobs' time limits"
	CutJobs    Action = "cut the queued jobs' time limits"
	UncutJobs  Action = "restore the queued jobs' time limits"
	TrimJobs   Action = "cut time limits that reach past the end"
	DropJobs   Action = "cancel jobs"
	MoveNodes  Action = "move it to other nodes"
	Unpin      Action = "choose its nodes again"
	Mend       Action = "mend it"
	Remove     Action = "delete" // after cancelling the write's jobs
)

func spec(r *reservation.Record) scheduler.Spec {
	return scheduler.Spec{Name: r.SchedulerName, Partition: r.Partition, Account: r.Tracking.Account, Users: r.Users, Start: r.Start, End: r.End, Nodes: r.Nodes}
}

// Undo takes back the change that the scheduler has refused. It returns false if there was
// none, because the write only corrected drift.
func Undo(r *reservation.Record, a Action, no *scheduler.Refusal, now time.Time) (reservation.Event, bool) {
	held := r.Tracking.Confirmed
	var what string
	switch {
	case a == Create && no.Cause == scheduler.Invalid && len(r.Users) > 1:
		// A mistyped guest must not make the owner lose the nodes and wait for the lead time
		// again.
		what = "it goes ahead without " + strings.Join(r.Guests(), ", ")
		r.Users = []string{r.Owner}
	case a == Create:
		return fail(r, no.Reason), true
	case !r.State.Holds():
		return reservation.Event{}, false
	case a == setNodes && r.Nodes != held.Count:
		r.TakeBack(held.Count-r.Nodes, now)
		r.ForgetSavings(held.Count - r.Nodes)
		r.Nodes, r.Tracking.Drop, what = held.Count, nil, "the nodes could not be given back"
	case a == setUsers && r.DropsLeavers():
		return leaversRefused(r, no)
	case a == setUsers && !slices.Equal(r.Users, held.Users):
		r.Users, what = held.Users, "the users stay "+strings.Join(held.Users, ", ")
	case a == SetTime && r.End.After(held.End):
		r.End, what = held.End, "it could not be extended"
	case a == SetTime && slices.ContainsFunc(r.Tracking.Sent, func(sent reservation.SentEnd) bool { return sent.End.Before(held.End) }):
		r.Tracking.Sent, what = nil, "a delayed command restored its earlier end, and it could not be extended again"
	case a == SetJobEnds:
		r.Tracking.JobEnds, r.Tracking.Sent, what = nil, slices.DeleteFunc(r.Tracking.Sent, reservation.SentEnd.IsOfJob), "it was extended, but its jobs' time limits could not be"
	default:
		return reservation.Event{}, false
	}
	r.Tracking.Problem = input.Storable(what + ": " + no.Reason)
	return reservation.NewEvent("undone", reservation.NoticeUndone, "%s", r.Tracking.Problem), true
}
