package probe

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"perch/inspect/internal/probe/gdbmi"
	"perch/inspect/internal/stack"
)

// The signals at which the stack is recorded, before they are passed on like all others.
var (
	crashSignals = []string{"SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGSYS"}
	endSignals   = []string{"SIGTERM", "SIGINT", "SIGXCPU"}
)

const (
	// wakeSignal stops a rank to record its stack. Slurm and Open MPI send it too, ahead of SIGTERM.
	wakeSignal = "SIGCONT"
	// maxRepeats is how often a signal or an MPI error is recorded: a program may handle it routinely.
	maxRepeats = 8
	// requestInterval is the least time between a rank's requests for stacks, since one crash is seen several times.
	requestInterval = 10 * time.Second
)

const mpiError = "an MPI error"

// hookEnds sets breakpoints where a rank ends without a signal. An MPI library
// has the launcher kill the job, so its _exit may never be reached.
func (a *agent) hookEnds() {
	a.once("PMPI_Abort", func(stop gdbmi.Value) { a.crash("MPI_Abort", stop) })
	a.once("ompi_mpi_abort", func(stop gdbmi.Value) { a.crash(mpiError, stop) })
	a.hookMPICHErrors("MPIR_Err_return_comm", maxRepeats)
	a.hookMPICHErrors("MPIR_Err_return_win", maxRepeats)
	// Once a rank has ended, its launcher may kill the agent before it records the exit.
	a.once("_exit", a.exiting)
}

// hookMPICHErrors stops where MPICH hands an error to its handler, the last
// function on the way to an abort that has a name. If it returns, all is well.
func (a *agent) hookMPICHErrors(function string, times int) {
	a.once(function, func(stop gdbmi.Value) {
		a.crash(mpiError, stop)
		caller := a.do(fmt.Sprintf("-stack-info-frame --thread %d --frame 1", stop.Int("thread-id"))).Field("frame")
		a.once("*"+caller.Get("addr"), func(gdbmi.Value) {
			a.record(entry{Event: recovered})
			if times > 1 {
				a.hookMPICHErrors(function, times-1)
			}
		})
	})
}

func (a *agent) crash(cause string, stop gdbmi.Value) {
	a.record(a.withStack(entry{Event: crashed, Text: cause}, stop.Int("thread-id")))
	a.requestStacks()
}

// requestStacks holds this rank until the others have recorded where they are.
func (a *agent) requestStacks() {
	if time.Since(a.requested) > requestInterval {
		a.requests.request(a.requests.ranks - 1)
		a.requested = time.Now()
	}
}

// wake stops the rank, so that the agent, which is waiting for gdb, can answer a
// request for stacks.
func (a *agent) wake() {
	a.woken.Store(true)
	_ = syscall.Kill(a.pid, syscall.SIGCONT) // it may have ended
}

// signalled records a signal, and returns the command that resumes the rank.
func (a *agent) signalled(stop gdbmi.Value) (resume string) {
	name := stop.Get("signal-name")
	a.signals[name]++
	switch {
	case name == "SIGTRAP":
		return `-interpreter-exec console "signal SIGTRAP"` // gdb would swallow the signal
	case name == wakeSignal:
		a.record(a.withStack(entry{Event: seen}, mainThread))
		a.requests.answer()
		if a.woken.Swap(false) {
			return `-interpreter-exec console "signal 0"` // hide the agent's own signal from the program
		}
	case a.signals[name] > maxRepeats:
	case slices.Contains(endSignals, name):
		a.record(a.withStack(entry{Event: stopped, Text: name}, mainThread)) // any thread may take the signal
		a.requests.answer()
	default:
		a.crash(name, stop)
	}
	return continueCommand
}

func (a *agent) exiting(stop gdbmi.Value) {
	firstArgument := map[string]string{"amd64": "$rdi", "arm64": "$x0"}[runtime.GOARCH]
	e := entry{Event: exited, Status: a.do("-data-evaluate-expression --language c", firstArgument+" & 255").Int("value")}
	if e.Status != 0 {
		e.Text = fmt.Sprintf("exit status %d", e.Status)
		e = a.withStack(e, stop.Int("thread-id"))
		if call := slices.IndexFunc(e.Frames, func(f stack.Frame) bool { return f.Function == "exit" }); call > 0 {
			e.Frames = e.Frames[call:]
		}
	}
	a.record(e)
	if fromProgram(e.Frames) {
		a.requestStacks()
	}
}

func (a *agent) ended(stop gdbmi.Value) {
	if name := stop.Get("signal-name"); name != "" {
		a.record(entry{Event: exited, Status: killed, Text: name})
		return
	}
	status, _ := strconv.ParseInt(stop.Get("exit-code"), 8, 0)
	a.record(entry{Event: exited, Status: int(status)})
}
