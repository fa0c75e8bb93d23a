package pbs

import (
	"context"
	"slices"
	"strings"

	"perch/scheduler"
)

// TraceOutput implements scheduler.OutputTracer.
func (s *Server) TraceOutput(ctx context.Context, job scheduler.JobRecord) (scheduler.OutputTrace, error) {
	trace := scheduler.OutputTrace{CopiedAtEnd: true}
	// qstat cannot both choose by user and show all attributes.
	history := []string{"-x"}
	listed, err := s.run(ctx, "qselect", "-x", "-T", "-u", job.User)
	if keepsNoHistory(err) {
		history = nil
		listed, err = s.run(ctx, "qselect", "-T", "-u", job.User)
	}
	ids := strings.Fields(listed)
	if err != nil || len(ids) == 0 {
		return trace, err
	}
	const newest = 1000 // the file's time reveals much later jobs
	blocks, err := s.qstat(ctx, append(history, ids[max(0, len(ids)-newest):]...)...)
	for _, b := range blocks {
		if strings.Contains(b.keys["Keep_Files"], "d") { // qsub -k doe, which also appends
			trace.Direct = append(trace.Direct, b.id)
		}
		if other := readRecord(b); b.keys["array"] != "True" && b.keys["stime"] != "" {
			trace.Others = append(trace.Others, other)
		}
	}
	if slices.Contains(trace.Direct, job.ID) {
		trace.CopiedAtEnd, trace.Appends = false, true
	}
	return trace, err
}
