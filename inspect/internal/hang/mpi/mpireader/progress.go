package mpireader

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"perch/inspect/internal/hang/mpi/mpilib"
	"perch/inspect/internal/hang/mpi/mpistate"
)

// watch is the evidence of one rank's progress. It takes three
// snapshots: to learn where its calls return to, to confirm that it is still in
// them once the breakpoints are set, and at the end.
type watch struct {
	watched     []*thread // those in MPI in the first snapshot
	breakpoints []*breakpoint
	refusal     error // why there is no breakpoint
	moved       bool

	waits   []wait
	pending []mpilib.Request
	cpu     map[int]time.Duration // by thread, half-way through
}

func (r *rank) setBreakpoints() {
	r.watched = r.callers()
	for _, t := range r.watched {
		if polls(t) {
			continue
		}
		b, err := setBreakpoint(t.TID, t.returnAddress())
		if err != nil {
			r.refusal = err
			continue
		}
		r.breakpoints = append(r.breakpoints, b)
	}
}

func polls(t *thread) bool { return signatureOf(t.inner.Name).polls }

func (r *rank) removeBreakpoints() {
	for _, b := range r.breakpoints {
		b.Close()
	}
	r.breakpoints = nil
}

// undecided reports whether more watching could tell anything.
func (r *rank) undecided() bool {
	for _, b := range r.breakpoints {
		hit, err := b.Hit()
		if r.moved = r.moved || hit; err != nil {
			r.refusal = err
		}
	}
	return r.err == nil && !r.moved && len(r.watched) > 0
}

// noteChange compares the latest snapshot with the first.
func (r *rank) noteChange() {
	callers := r.callers()
	r.moved = r.moved || len(callers) != len(r.watched)
	for _, first := range r.watched {
		i := slices.IndexFunc(callers, func(t *thread) bool { return t.TID == first.TID })
		r.moved = r.moved || i < 0 || !first.inSameCall(callers[i])
	}
}

// begin records the state that will be judged.
func (r *rank) begin() {
	r.noteChange()
	re := r.read()
	r.waits, r.pending = r.describe(re), re.pending
	r.watched = r.callers()
}

func (r *rank) sampleCPU() {
	r.cpu = map[int]time.Duration{}
	for _, t := range r.threads {
		r.cpu[t.TID] = cpuTime(t.TID)
	}
}

func cpuTime(tid int) time.Duration {
	p, err := procfs.NewProc(tid)
	if err != nil {
		return 0
	}
	if p, err = p.Thread(tid); err != nil {
		return 0
	}
	if exact, err := p.Schedstat(); err == nil && exact.RunningNanoseconds > 0 {
		return time.Duration(exact.RunningNanoseconds)
	}
	stat, _ := p.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// endCPU turns the samples into the time used since.
func (r *rank) endCPU() {
	for tid, before := range r.cpu {
		r.cpu[tid] = cpuTime(tid) - before
	}
}

// conclude sets the state's Progress and Doubts after the last snapshot. half is
// the time over which CPU use was measured.
func (r *rank) conclude(half time.Duration) {
	s := &r.state
	if r.undecided() {
		r.noteChange()
	}
	if r.undecided() {
		re := r.read()
		r.moved = !slices.Equal(r.pending, re.pending) || r.callProgresses(re) || r.anotherThreadWorks(half)
	}
	if r.undecided() {
		s.Progress, s.Doubts = mpistate.Stalled, append(s.Doubts, r.doubts()...)
	}
}

// callProgresses reports whether a call that has not returned is making progress.
func (r *rank) callProgresses(re *reading) bool {
	for i, t := range r.callers() {
		before, now := r.waits[i], r.waitOf(re, t)
		if !slices.Equal(before.requiredRequests, now.requiredRequests) || now.working || t.runsProgramCode() && r.watched[i].runsProgramCode() {
			return true
		}
	}
	return false
}

// provesStall reports whether the call cannot have returned, if its
// requiredRequests are unchanged.
func (w wait) provesStall() bool {
	numbered := func(r mpilib.Request) bool { return r.Serial != 0 }
	if w.any {
		return len(w.requiredRequests) == len(w.ops) && len(w.ops) > 0 && !slices.ContainsFunc(w.requiredRequests, func(r mpilib.Request) bool { return !numbered(r) })
	}
	return slices.ContainsFunc(w.requiredRequests, numbered)
}

// threadsOutsideMPI returns the threads outside MPI that may yet call it.
func (r *rank) threadsOutsideMPI() []*thread {
	free := slices.DeleteFunc(slices.Clone(r.threads), func(t *thread) bool { return t.inMPI() || !t.mayCallMPI() })
	if len(free) == 0 || r.flows.oneCallAtATime(r.library, r.process) {
		return nil
	}
	return free
}

func (r *rank) anotherThreadWorks(half time.Duration) bool {
	const busyShare = 20 // a twentieth of a CPU
	return slices.ContainsFunc(r.threadsOutsideMPI(), func(t *thread) bool { return r.cpu[t.TID] > half/busyShare })
}

func (r *rank) doubts() []string {
	var doubts []string
	for i, t := range r.watched {
		switch w := r.waits[i]; {
		case polls(t):
			doubts = append(doubts, "it polls with "+t.inner.Name+", so it is free to do something else")
		case r.refusal != nil && !w.provesStall():
			doubts = append(doubts, "there is no evidence that its call did not return: "+r.refusal.Error())
		case w.doubt != "":
			doubts = append(doubts, w.doubt)
		}
	}
	return append(doubts, r.schedulingDoubts()...)
}

// schedulingDoubts returns the doubts that apply even if the calls are fully known.
func (r *rank) schedulingDoubts() []string {
	var doubts []string
	if len(r.threadsOutsideMPI()) > 0 {
		doubts = append(doubts, "another of its threads is outside MPI and may still communicate; see 'perch stack --threads'")
	}
	if r.isStopped() {
		return append(doubts, "it is stopped by a signal or a debugger, and may be continued")
	}
	if !slices.ContainsFunc(r.watched, func(t *thread) bool { return r.cpu[t.TID] > 0 }) {
		doubts = append(doubts, "it got no CPU time, so a message may have arrived unnoticed; watch for longer")
	}
	return doubts
}
