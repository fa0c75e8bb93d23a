package scheduler

// Cause classifies a Refusal.
type Cause string

// The causes that a caller can act on.
const (
	Busy      Cause = "busy"      // the nodes are not free at that time
	Duplicate Cause = "duplicate" // the name is taken
	InUse     Cause = "in_use"    // jobs still name the reservation
	Missing   Cause = "missing"   // no such reservation or job
	Invalid   Cause = "invalid"   // a user, account, partition, time or privilege is wrong
)

// Refusal means that the batch system rejected a request: nothing changed, and asking
// again at once gets the same answer.
type Refusal struct {
	Cause Cause
	// Reason is for people: the batch system's words and what they mean.
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }
