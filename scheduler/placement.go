package scheduler

import "context"

// Mover puts a reservation on other nodes. Both methods are writes, as Operator
// describes them. They keep the reservation's name, size, time and users, and
// harm none of its jobs, pending ones included.
type Mover interface {
	// Move puts a reservation that has not begun on the nodes to, which are as
	// many as it has, and free for its time. If it is refused, the reservation
	// stays where it was. Nodes that were named may not be replaced if they fail:
	// a later Move with none lets the batch system choose again.
	Move(ctx context.Context, have Reservation, to []string) error
	// Mend lets a Damaged reservation start jobs again, on want.Nodes nodes. It
	// is refused as Busy while that cannot be done. The Handle may change.
	Mend(ctx context.Context, have Reservation, want Spec) error
}
