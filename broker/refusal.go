package broker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"perch/broker/internal/policy"
	"perch/scheduler"
)

// Class says what sort of refusal it is, so that a transport can pick a status.
type Class int

// The classes of refusal.
const (
	Invalid     Class = iota + 1 // the input is wrong, or against policy
	Forbidden                    // the actor's role does not allow it
	NotFound                     // it does not exist, or the actor may not know that it does
	Conflict                     // not in the present state
	TooBusy                      // a limit on work in progress; try again soon
	Unavailable                  // the scheduler does not answer
	Gone                         // it has been deleted for its age
)

// Violation is one broken rule of the policy.
type Violation = policy.Violation

// Refusal is the broker's "no". Nothing changed, and all of it may be shown to
// the actor. Any other error is the server's own trouble.
type Refusal struct {
	Class   Class
	Code    string // stable, for programs
	Message string // what happened and why
	Hint    string // what to do next; may be empty

	// Violations lists every broken rule. Code is then the first one's.
	Violations []Violation
	// EarliestStart, if the start was at fault, is the first that policy still
	// allows when the request is sent again within 30 seconds.
	EarliestStart time.Time
	// Jobs are those that stand in the way of a release.
	Jobs []scheduler.Job
}

func (r *Refusal) Error() string {
	if r.Hint == "" {
		return r.Message
	}
	return r.Message + "\n  " + r.Hint
}

func isRefusal(err error) bool {
	_, is := errors.AsType[*Refusal](err)
	return is
}

func refuse(class Class, code, format string, args ...any) *Refusal {
	return &Refusal{Class: class, Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Refusal { return refuse(Invalid, "invalid", format, args...) }

func forbidden(format string, args ...any) *Refusal {
	return refuse(Forbidden, "forbidden", format, args...)
}

func (r *Refusal) hint(format string, args ...any) *Refusal {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

// against reports one or more broken rules at once.
func against(broken []Violation) *Refusal {
	lines := make([]string, len(broken))
	for i, v := range broken {
		lines[i] = v.Message
	}
	return &Refusal{Class: Invalid, Code: broken[0].Code, Message: strings.Join(lines, "; also, "), Violations: broken}
}
