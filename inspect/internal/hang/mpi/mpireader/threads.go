package mpireader

import (
	"regexp"
	"slices"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/binary/unwind"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/stack"
	"perch/inspect/internal/target"
)

// A thread is one thread at one instant.
type thread struct {
	*target.Thread
	frames   []unwind.Frame
	complete bool
	// outer is the call that the program made, and inner the one that does the
	// waiting. They differ under a Fortran binding, a profiler or MPI-IO.
	outer, inner stack.Call
}

func newThread(space *symbols.Space, captured *target.Thread) *thread {
	t := &thread{Thread: captured}
	t.frames, t.complete = unwind.Stack(space, captured, captured.Regs)
	call, ok := stack.MPICall(t.frames)
	for t.outer = call; ok; call, ok = stack.MPICall(t.frames[:call.Caller]) {
		t.inner = call
	}
	return t
}

func (t *thread) inMPI() bool { return t.outer.Name != "" }

// returnAddress is where the thread goes when its wait ends.
func (t *thread) returnAddress() uint64 { return t.frames[t.inner.Caller].PC }

// inSameCall reports whether a later snapshot finds the thread at the same place.
func (t *thread) inSameCall(later *thread) bool {
	return later != nil && later.inMPI() && later.returnAddress() == t.returnAddress() &&
		later.frames[later.inner.Caller].CFA == t.frames[t.inner.Caller].CFA
}

// site is the line that called MPI or, outside MPI, the program's innermost one.
func (t *thread) site() mpistate.Site {
	var nearest mpistate.Site
	for _, f := range stack.Describe(t.frames[max(t.outer.Caller-1, 0):], t.Thread, stack.Detail{}) {
		switch {
		case f.MPI || runtimes.MatchString(f.Module):
		case f.File != "":
			return mpistate.Site{Function: f.Function, File: f.File, Line: f.Line}
		case nearest.Function == "":
			nearest.Function = f.Function
		}
	}
	return nearest
}

// runtimes matches the libraries whose own threads never make MPI calls for the program.
var runtimes = regexp.MustCompile(`^(\[vdso|ld-|mca_|lib(c[.-]|pthread|m[.-]|rt[.-]|dl[.-]|stdc\+\+|mpi|open[-_](pal|rte|mpi)|mca_|pmi|prrte|event|uc[mpstc]|fabric|psm|` +
	`ibverbs|rdmacm|hcoll|slurm|cuda|hsa-|amdhip|gomp|omp|iomp|openblas|mkl_))`)

func isRuntime(f *unwind.Frame) bool {
	return f.Image.Module != nil && runtimes.MatchString(f.Image.Name())
}

// threadWaits lists the calls that end only when another thread of the program goes on.
var threadWaits = []string{
	"pthread_join", "_ZNSt6thread4joinEv", "GOMP_parallel", "GOMP_barrier", "GOMP_sections_end", "GOMP_loop_end",
	"__kmpc_barrier", "__kmpc_fork_call",
}

// mayCallMPI reports whether a thread outside MPI is the program's, and can go
// on while the threads inside do not.
func (t *thread) mayCallMPI() bool {
	for i := range t.frames {
		if f := &t.frames[i]; !isRuntime(f) {
			callee, _ := f.Callee()
			return !slices.Contains(threadWaits, callee.Name)
		}
	}
	return !t.complete
}

// idleFunctions matches the functions that programs replace to make waiting ranks sleep.
var idleFunctions = regexp.MustCompile(`yield|sleep|progress|poll`)

// runsProgramCode reports whether a thread inside MPI is in a signal handler,
// or in a function that the library has called back, such as a reduction's.
func (t *thread) runsProgramCode() bool {
	program := t.frames[t.outer.Caller].Image
	for i := t.inner.Caller - 1; i >= 0; i-- {
		f := &t.frames[i]
		switch {
		case f.Signal:
			return true
		case f.Image == program && t.frames[t.inner.Caller-1].Image != program && program.Module != nil:
			symbol, _ := f.Image.SymbolAt(f.Site())
			return !idleFunctions.MatchString(symbol.Name)
		}
	}
	return false
}

// lostInMPI reports whether the stack ends early, inside an MPI library.
func (t *thread) lostInMPI() bool {
	return !t.complete && !t.inMPI() && slices.ContainsFunc(t.frames, func(f unwind.Frame) bool {
		return f.Image.Module != nil && node.IsMPILibrary(f.Image.Name())
	})
}
