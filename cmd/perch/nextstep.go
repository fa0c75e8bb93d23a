package main

import (
	"errors"
	"fmt"

	"perch/broker/nextstep"
	"perch/broker/refusal"
	"perch/internal/wording"
)

// withNextStep adds the advice of a refusal that came from a broker in this
// process, as in a restore. The server's refusals arrive with theirs.
func withNextStep(err error) error {
	if refused, ok := errors.AsType[*refusal.Refusal](err); ok && refused.Next.Action != nextstep.None {
		return fmt.Errorf("%w\n  %s", err, wording.NextStep(refused.Next).Terminal)
	}
	return err
}
