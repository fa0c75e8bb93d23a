package main

import (
	"errors"
	"fmt"

	"perch/broker"
	"perch/broker/nextstep"
	"perch/internal/wording"
)

// withNextStep adds the advice of a refusal that came from a broker in this
// process, as in a restore. The server's refusals arrive with theirs.
func withNextStep(err error) error {
	if refusal, refused := errors.AsType[*broker.Refusal](err); refused && refusal.Next.Action != nextstep.None {
		return fmt.Errorf("%w\n  %s", err, wording.NextStep(refusal.Next).Terminal)
	}
	return err
}
