package agent

import (
	"context"
	"errors"
	"testing"
	"time"

	"perch/inspect/internal/agent/node"
)

func TestWorkThatIsStuckOnThisHostIsAbandoned(t *testing.T) {
	stuck := Task[int, int]{need: NeedEnvironment, work: func(context.Context, node.Node, int) (int, error) {
		<-t.Context().Done()
		return 0, nil
	}}
	err := stuck.Gather(t.Context(), NewCoordinator(nil, Selection{}, time.Millisecond), 0, func(string, int) {})
	if !errors.Is(err, errStuckWork) {
		t.Error(err)
	}
}
