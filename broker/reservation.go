package broker

import (
	"context"
	"slices"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/broker/nextstep"
)

// State is where a reservation is in its life.
type State string

// The states of a reservation.
const (
	Pending   State = "pending"   // it waits for an admin
	Approved  State = "approved"  // its cost is held, and the scheduler is being asked
	Scheduled State = "scheduled" // the scheduler holds the nodes
	Active    State = "active"    // it has begun, and is being charged
	Releasing State = "releasing" // the charge has stopped, and the nodes are being given back
	Released  State = "released"
	Ended     State = "ended"     // its time ran out, or it vanished from the scheduler
	Cancelled State = "cancelled" // given up before the start
	Failed    State = "failed"    // the scheduler refused
	Denied    State = "denied"
	Lapsed    State = "lapsed" // nobody decided before the start
)

var (
	// holding are the states in which nodes are, or are about to be, paid for.
	holding = []State{Approved, Scheduled, Active}
	live    = []State{Pending, Approved, Scheduled, Active, Releasing}
)

// LiveStates lists the states that are not final.
func LiveStates() []State { return slices.Clone(live) }

// Live reports whether the state is not final.
func (s State) Live() bool { return slices.Contains(live, s) }

func (s State) holds() bool { return slices.Contains(holding, s) }

// open reports whether its owner can still change it or give it up.
func (s State) open() bool { return s == Pending || s.holds() }

// Reservation is a request for nodes, and all that became of it. A time that
// does not apply is zero.
type Reservation struct {
	ID        int64
	Project   string
	Owner     string
	State     State
	Partition string `gorm:"column:partition_name"`
	Nodes     int
	Start     time.Time `gorm:"column:start_at;serializer:epoch"`
	End       time.Time `gorm:"column:end_at;serializer:epoch"`
	Users     []string  `gorm:"serializer:json"` // sorted, the owner included
	Reason    string

	// Program, if set, gets a preflight when the reservation starts.
	Program string
	// WatchHangs asks Perch to check the running jobs for deadlock.
	WatchHangs bool
	// AutoRelease, if set, releases it after that long without a job.
	AutoRelease time.Duration

	RequestedAt time.Time `gorm:"serializer:epoch"`
	DecidedBy   string    // empty if nobody has, or it was approved automatically
	// Note is the admin's word on the decision, or why it failed or ended early.
	Note string
	// Amended: it was approved with other terms than were asked for. The owner
	// declines them with a Withdrawal, which then costs nothing.
	Amended bool
	// Rate is the price of a node-hour. Approval fixes it, and FullBlock.
	Rate accounting.Amount
	// FullBlock: an early release does not lower the charge.
	FullBlock bool

	SchedulerName string
	WhenIdle      bool      // a release waits for the last job
	IdleSince     time.Time `gorm:"serializer:epoch"` // zero while a job runs
	SnoozedUntil  time.Time `gorm:"serializer:epoch"`
	ReleasedAt    time.Time `gorm:"serializer:epoch"` // when a release stopped the charge

	Status `gorm:"-"`
}

// Status is what follows from a reservation at the moment when it is read.
type Status struct {
	Charges
	Usability

	// NodeNames are the nodes that the scheduler last showed.
	NodeNames []string
	// Changing: the scheduler has yet to confirm the last change.
	Changing bool
	// Problem is why the scheduler refused the last change, which was undone. It
	// is empty once the charge has stopped.
	Problem string

	// MaxEnd is how far it can be extended without an admin.
	MaxEnd time.Time

	// Shortfall is what the project lacks to pay for a waiting request.
	Shortfall accounting.Amount
	// Obstacles is all that would now stop its approval, or make the scheduler
	// refuse it. Lists leave them out.
	Obstacles []Violation
}

// record is a row of the reservations table.
type record struct {
	Reservation
	// SeenAt is when the scheduler last showed it. What is found missing later
	// is charged only up to here.
	SeenAt time.Time `gorm:"serializer:epoch"`
	// Revision counts saves, so that a plan made from an older row is dropped.
	Revision int64
	Book     book `gorm:"serializer:json"`
	// Lapses, while it is pending, and LapseReminded repeat the book for a query.
	Lapses        time.Time `gorm:"column:lapses_at;serializer:epoch"`
	LapseReminded bool
}

func (record) TableName() string { return "reservations" }

// book is the broker's own account of a reservation. No query looks inside it.
type book struct {
	leadTime
	// EditedBy is who has changed its terms since it was filed.
	EditedBy []string `json:"edited_by,omitzero"`
	// Asap: it asked for the moment of its request, so it starts on approval.
	Asap bool `json:"asap,omitzero"`
	// NamedEnd: its end was given, not its length, and stays if the start slips.
	NamedEnd      bool      `json:"named_end,omitzero"`
	ApprovedStart time.Time `json:"approved_start,omitzero"`
	ApprovedEnd   time.Time `json:"approved_end,omitzero"`
	Account       string    `json:"account,omitzero"`

	tracking
}

func (r *record) terms() policy.Terms {
	return policy.Terms{Nodes: r.Nodes, Start: r.Start, End: r.End}
}

// begun is true from the start on, even before the reconciler has noticed.
func (r *record) begun(now time.Time) bool {
	return r.State == Active || r.State == Scheduled && !now.Before(r.Start)
}

// expire shows a change the final state that the reconciler is about to record,
// if the time has run out. The change is then refused, so this is never saved.
func (r *record) expire(now time.Time) {
	switch {
	case r.State == Pending && !now.Before(r.lapsesAt()):
		r.State = Lapsed
	case r.State == Approved && !now.Before(r.End):
		r.State = Failed
	case r.State.holds() && !now.Before(r.End):
		r.State = Ended
	}
}

// view is the reservation as its readers get it.
func (b *Broker) view(r *record, now time.Time) Reservation {
	v, held := r.Reservation, r.Book.Held
	v.Status = Status{
		Charges: r.charges(now), Usability: b.usability(r, now), NodeNames: held.Names,
		Changing: r.State == Approved || r.State == Releasing,
	}
	if r.State.holds() {
		v.Problem, v.Amended, v.MaxEnd = r.Book.Problem, r.declinable(), later(r.End, b.policy.MaxEnd(r.granted(), r.Start))
	}
	if r.State == Scheduled || r.State == Active {
		v.Changing = held.Count != r.Nodes || !held.End.Equal(r.End) || !slices.Equal(held.Users, r.Users) || len(r.Book.JobEnds) > 0
	}
	return v
}

// Reservation returns one reservation.
func (b *Broker) Reservation(ctx context.Context, who Actor, id int64) (Reservation, error) {
	r, reader, err := b.visible(b.db.Read(ctx), who, id)
	if err != nil {
		return Reservation{}, err
	}
	if r.State != Pending {
		views := []Reservation{b.view(r, b.now())}
		err := addRefunds(b.db.Read(ctx), views)
		return views[0], err
	}
	review, err := b.weigh(ctx, r)
	return b.view(r, b.now()).withReview(review, reader), err
}

func (r *record) wrongState(to string) *Refusal {
	so := ", so it cannot be " + to
	if to == string(r.State) {
		so = " already"
	}
	return refuse(Conflict, "wrong_state", "reservation %d is %s%s", r.ID, r.State, so).
		suggest(nextstep.Step{Action: nextstep.ShowHistory, Reservation: r.ID})
}
