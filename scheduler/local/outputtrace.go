package local

import (
	"context"

	"perch/scheduler"
)

// TraceOutput implements scheduler.OutputTracer. Each job has a file of its own,
// and its supervisor records the end last, unless it was killed.
func (h *Host) TraceOutput(_ context.Context, job scheduler.JobRecord) (scheduler.OutputTrace, error) {
	return scheduler.OutputTrace{MadeAtSubmit: true, ExactEnd: job.Outcome != scheduler.NodeFailed}, nil
}
