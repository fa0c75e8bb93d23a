package mpireader

import (
	"context"
	"errors"
	"slices"
	"time"

	"perch/inspect/internal/check/live"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/rankset"
	"perch/inspect/internal/target"
)

// askChecker returns the exact state of a job that runs under "perch check",
// or nil.
func askChecker(ctx context.Context, ranks []*rank, answer *Answer) *live.Snapshot {
	snapshot, err := live.Ask(ctx, ranks[0].PID)
	if err == nil {
		return snapshot
	}
	// If the ranks have ended or cannot be traced, it is unknown whether the checker is loaded.
	if !errors.Is(err, live.ErrUnchecked) && ranks[0].err == nil {
		answer.CheckerError = err.Error()
	}
	return nil
}

// preferChecker gives the ranks the checker's state, and asks for it again
// after the window.
func (o *reader) preferChecker(ctx context.Context, ranks []*rank, before *live.Snapshot, answer *Answer) {
	after := before
	if o.Window > 0 {
		// The counts need the whole window, also if no rank could be traced.
		if slices.ContainsFunc(ranks, func(r *rank) bool { return r.err != nil }) {
			select {
			case <-ctx.Done():
			case <-time.After(time.Until(answer.From.Add(o.Window))):
			}
			answer.Until = time.Now()
		}
		if after = askChecker(ctx, ranks, answer); after == nil {
			return
		}
	}
	for _, comm := range after.Comms {
		o.job.Comms.Add(comm)
	}
	for _, r := range ranks {
		if !errors.Is(r.err, target.ErrGone) && r.adopt(before, after) {
			answer.FromChecker = answer.FromChecker.Union(rankset.Of(r.Rank.Rank))
		}
	}
}

// adopt replaces what was read from outside with the checker's state. Its count
// of calls is the evidence that none returned; what the checker cannot see,
// such as data in transfer or a stopped process, stays as it was observed.
func (r *rank) adopt(before, after *live.Snapshot) bool {
	_, callsBefore, _ := before.Rank(r.Rank.Rank, r.PID)
	exact, calls, ok := after.Rank(r.Rank.Rank, r.PID)
	if !ok {
		return false
	}
	if exact.Phase == mpistate.Outside && r.state.Phase == mpistate.Stopped {
		exact.Phase = mpistate.Stopped
	}
	if len(exact.Calls) == 0 {
		exact.Site = r.state.Site
	}
	if exact.Progress = mpistate.Stalled; r.moved || calls != callsBefore {
		exact.Progress = mpistate.Moving
	}
	if r.err == nil && r.state.Progress == mpistate.Stalled {
		exact.Doubts = r.schedulingDoubts()
	}
	exact.Pending.Ops, exact.Unexpected.Ops = r.normalise(exact.Pending.Ops), r.normalise(exact.Unexpected.Ops)
	if !r.Queues {
		exact.Unexpected = mpistate.Queue{}
	}
	exact.Calls = slices.Clone(exact.Calls)
	for i, call := range exact.Calls {
		exact.Calls[i].Waits = r.normalise(call.Waits)
	}
	r.state, r.err = exact, nil
	return true
}
