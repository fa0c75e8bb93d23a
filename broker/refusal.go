package broker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/broker/nextstep"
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
	// Hint is advice that reads the same in every interface, such as "check the
	// year". Next is set instead when the advice is to use one of Perch's
	// operations: each interface words that in its own way.
	Hint string
	Next nextstep.Step

	// Violations lists every broken rule. Code is then the first one's.
	Violations []Violation
	// EarliestStart, if the start was at fault, is the first that policy still
	// allows when the request is sent again within five minutes.
	EarliestStart time.Time
	// Jobs are those that stand in the way of a release.
	Jobs []scheduler.Job
	// CanWait: a release could wait for those jobs instead.
	CanWait bool
	// Fee is what a cancellation would cost, and has yet to be accepted.
	Fee accounting.Amount
	// Present are the terms of a request that has changed since the admin saw it.
	Present Terms
}

func (r *Refusal) Error() string {
	if r.Hint != "" {
		return r.Message + "\n  " + r.Hint
	}
	return r.Message
}

func (r *Refusal) violation() Violation { return Violation{Code: r.Code, Message: r.Message} }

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
	r.Hint, r.Next = fmt.Sprintf(format, args...), nextstep.Step{}
	return r
}

func (r *Refusal) suggest(step nextstep.Step) *Refusal {
	r.Hint, r.Next = "", step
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
