// Package mpireader reads the MPI state of a node's ranks from outside, and
// watches whether they make progress. It combines the stack, the arguments of
// the calls on it, the library's own queues, and hardware breakpoints.
package mpireader

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/rankset"
	"perch/inspect/internal/target"
)

// Question says what to find out.
type Question struct {
	// Window is how long to watch for progress; zero for a single snapshot.
	Window time.Duration `json:"window"`
	// Queues adds unexpected messages, and the sizes of all.
	Queues bool `json:"queues"`
}

// Answer is what was found on one node, or on several merged.
type Answer struct {
	Job *mpistate.Job `json:"job"`
	// From and Until bound the time in which every stalled rank was watched.
	// Until is zero if none was.
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
	// Failed are the ranks that could not be read, by the reason.
	Failed map[string]rankset.Set `json:"failed,omitempty"`
	// FromChecker are the ranks whose state is the checker's.
	FromChecker rankset.Set `json:"exact,omitzero"`
	// WithoutMPI are the ranks in which no MPI library was found.
	WithoutMPI rankset.Set `json:"without_mpi,omitzero"`
	// CheckerError says why the checker, although it is loaded, gave no state.
	CheckerError string `json:"unasked,omitempty"`
}

// Merge adds another node's answer.
func (a *Answer) Merge(other Answer) {
	if other.Job != nil {
		a.Job.Merge(other.Job)
	}
	a.FromChecker, a.CheckerError = a.FromChecker.Union(other.FromChecker), cmp.Or(a.CheckerError, other.CheckerError)
	a.WithoutMPI = a.WithoutMPI.Union(other.WithoutMPI)
	if other.From.After(a.From) {
		a.From = other.From
	}
	if a.Until.IsZero() || !other.Until.IsZero() && other.Until.Before(a.Until) {
		a.Until = other.Until
	}
}

type reader struct {
	Question
	job   *mpistate.Job
	cache *symbols.Cache
	flows flows
}

// Read answers the question for the ranks of this node, of which there must be some.
func Read(ctx context.Context, here node.Node, question Question) (Answer, error) {
	size := max(here.Size, here.RankSet().Last()+1)
	o := &reader{question, mpistate.NewJob(size), symbols.NewCache(symbols.Options{}), flows{}}
	defer o.cache.Close()
	ranks := make([]*rank, len(here.Ranks))
	for i, r := range here.Ranks {
		ranks[i] = &rank{Rank: r, reader: o}
		ranks[i].open()
	}
	answer := Answer{Job: o.job, Failed: map[string]rankset.Set{}}
	checker := askChecker(ctx, ranks, &answer)
	if question.Window == 0 {
		snapshotAll(ctx, ranks, (*rank).readOnce)
	} else {
		answer.From, answer.Until = watchAll(ctx, ranks, question.Window)
	}
	if checker != nil {
		o.preferChecker(ctx, ranks, checker, &answer)
	}
	for _, r := range ranks {
		answer.add(r)
	}
	// Relative peers need the size, and the library knows it best.
	if o.job.Size = max(size, o.job.Comms[mpistate.World].Local.Len()); o.job.Size == here.Size {
		o.job.Fold()
	}
	return answer, ctx.Err()
}

func (a *Answer) add(r *rank) {
	switch self := rankset.Of(r.Rank.Rank); {
	case errors.Is(r.err, target.ErrGone):
		a.Job.Add(self, mpistate.State{Phase: mpistate.Dead})
	case r.err != nil:
		a.Failed[r.err.Error()] = a.Failed[r.err.Error()].Union(self)
	default:
		a.Job.Add(self, r.state)
		if r.space != nil && r.library.Module == nil && r.state.Phase == mpistate.Outside {
			a.WithoutMPI = a.WithoutMPI.Union(self)
		}
	}
}

func (r *rank) readOnce() {
	re := r.read()
	r.describe(re)
	if r.Queues {
		ops, err := re.library.Unexpected()
		r.state.Unexpected = queueOf(r.normalise(ops), err)
	}
}

// batch is how many ranks are captured at once. On a busy node, most of a
// capture is spent waiting for the rank to get a CPU.
const batch = 16

// snapshotAll captures the threads of each rank, and then calls visit for it.
func snapshotAll(ctx context.Context, ranks []*rank, visit func(*rank)) {
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.err != nil })
	for some := range slices.Chunk(ranks, batch) {
		if ctx.Err() != nil {
			return
		}
		snapshots := make([]*target.Snapshot, len(some))
		var captures sync.WaitGroup
		for i, r := range some {
			captures.Go(func() { snapshots[i], r.err = r.process.Snapshot(target.AllThreads) })
		}
		captures.Wait()
		for i, r := range some {
			if r.err == nil {
				r.unwind(snapshots[i])
			}
			if r.err == nil {
				visit(r)
			}
		}
	}
}

// watchAll returns the time in which all stalled ranks were under watch.
func watchAll(ctx context.Context, ranks []*rank, window time.Duration) (from, until time.Time) {
	defer func() {
		for _, r := range ranks {
			r.removeBreakpoints()
		}
	}()
	snapshotAll(ctx, ranks, (*rank).setBreakpoints)
	snapshotAll(ctx, ranks, (*rank).begin)
	from = time.Now()

	// The first half lets the ranks recover from being stopped.
	stalled := await(ctx, ranks, window/2)
	for _, r := range stalled {
		r.sampleCPU()
	}
	stalled = await(ctx, stalled, window/2)
	for _, r := range stalled {
		r.endCPU()
	}
	if len(stalled) > 0 {
		until = time.Now()
	}
	snapshotAll(ctx, stalled, func(r *rank) { r.conclude(window / 2) })
	for _, r := range ranks {
		if r.moved {
			r.state.Progress = mpistate.Moving
		}
	}
	return from, until
}

// await watches for d and returns the ranks that made no progress. It returns
// early once all have progressed.
func await(ctx context.Context, ranks []*rank, d time.Duration) []*rank {
	const interval = 20 * time.Millisecond
	ranks = slices.Clone(ranks)
	for deadline := time.Now().Add(d); ; time.Sleep(min(interval, time.Until(deadline))) {
		ranks = slices.DeleteFunc(ranks, func(r *rank) bool { return !r.undecided() })
		if len(ranks) == 0 || !time.Now().Before(deadline) || ctx.Err() != nil {
			return ranks
		}
	}
}
