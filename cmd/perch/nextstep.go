package main

import (
	"errors"
	"fmt"

	"perch/broker/nextstep"
	"perch/broker/refusal"
	"perch/internal/wording"
)

// withNextStep adds advice to a refusal from an in-process broker, as in a
// restore. The server's refusals already include advice.
func withNextStep(err error) error {
	if refused, ok := errors.AsType[*refusal.Refusal](err); ok && refused.Next.Action != nextstep.None {
		return fmt.Errorf("%w\n  %s", err, wording.NextStep(refused.Next).Terminal)
	}
	return err
}
