package scheduler

import (
	"context"
	"time"
)

// Examiner checks how a batch system is set up. It changes nothing.
type Examiner interface {
	// CheckCommands checks that the commands are there, that their version is
	// one that Perch knows, and that the batch system answers.
	CheckCommands(ctx context.Context) Finding
	// CheckOperator checks that this process's user has the operator's role.
	CheckOperator(ctx context.Context) Finding
	// CheckBypass checks that nobody but the trusted accounts and the batch
	// system's own can make or delete reservations.
	CheckBypass(ctx context.Context, trusted []string) Finding
	// Clock returns the batch system's own time, or zero if it does not tell.
	Clock(ctx context.Context) (time.Time, error)
}

// Verdict is the result of a check.
type Verdict string

// The verdicts.
const (
	OK        Verdict = "ok"
	Warning   Verdict = "warning" // Perch works, but less well
	Fault     Verdict = "fault"
	Unchecked Verdict = "unchecked"
)

// Finding is what a check found.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Found   string  `json:"found"`
	// Remedy says how to fix it, or how to have it checked.
	Remedy string `json:"remedy,omitempty"`
}
