package probe_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"perch/inspect/internal/target/live"
	"perch/test/testcluster"
)

// Both launchers kill the other ranks sooner than gdb can read them.
func TestACrashGivesTheWholeStackOfEveryProbedRank(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mpi        testcluster.MPI
		how, cause string
	}{
		{testcluster.OpenMPI, "abort", "MPI_Abort"}, {testcluster.OpenMPI, "error", "an MPI error"}, {testcluster.MPICH, "error", "an MPI error"},
	} {
		r := finish(t, command(t, "ranks: all\n", probed(t, c.mpi.Mpirun(3, c.mpi.Compile(t, "testdata/stranded.c", "-O0"), c.how)...)...))
		contains(t, r.stderr, fmt.Sprintf("rank 0 ended with %s in main at %s", c.cause, place(t, "stranded.c", c.how)))
		if r.Stopped == nil {
			t.Fatalf("%v: the other ranks have no stacks", c)
		}
		equal(t, "ranks with a stack", r.Stopped.Count, 2)
		for _, g := range r.Stopped.Groups {
			equal(t, "the outermost frame", g.Frames[len(g.Frames)-1].Located(), "main at "+place(t, "stranded.c", "wait"))
		}
	}
}

func TestAnMPIErrorThatIsReturnedIsNoCrash(t *testing.T) {
	t.Parallel()
	program := testcluster.MPICH.Compile(t, "testdata/stranded.c", "-O0")
	r := finish(t, command(t, "ranks: 0\n", probed(t, testcluster.MPICH.Mpirun(3, program, "return")...)...))
	equal(t, "crashes", len(r.Crashes), 0)
	contains(t, r.stderr, "rank 0: ended with exit status 4")
}

func TestAnExitIsACrashWithoutDebugInformationToo(t *testing.T) {
	t.Parallel()
	r := finish(t, command(t, "ranks: 0\nprobes:\n- trace: twice\n", probed(t, compile(t, "serial.c", "-g0"), "exit")...))
	contains(t, r.stderr, "rank 0 ended with exit status 5 in main;")
}

// statusOf returns a number from a process's status.
func statusOf(t *testing.T, pid int, field string) int {
	t.Helper()
	number, err := strconv.Atoi(regexp.MustCompile(`\n` + field + `:\t(\d+)`).FindStringSubmatch(read(t, fmt.Sprintf("/proc/%d/status", pid)))[1])
	if err != nil || number <= 1 {
		t.Fatalf("process %d has no %s", pid, field)
	}
	return number
}

// A pausedRank waits under its gdb until its input is closed.
type pausedRank struct {
	*testcluster.Launch
	input           *os.File
	pid, gdb, agent int
}

func pause(t *testing.T, program string) pausedRank {
	cmd := command(t, "ranks: 0\nprobes:\n- trace: twice\n- watch: total\n", probed(t, program, "pause")...)
	stdin, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	t.Cleanup(func() { input.Close() })
	cmd.Stdin = stdin
	r := pausedRank{Launch: testcluster.Start(t, cmd), input: input}
	r.AwaitOutput("paused", 1)
	r.pid, _ = strconv.Atoi(regexp.MustCompile(`(\d+) paused`).FindStringSubmatch(r.Output())[1])
	r.gdb = statusOf(t, r.pid, "TracerPid")
	r.agent = statusOf(t, r.gdb, "PPid")
	return r
}

func (r pausedRank) awaitAgent(t *testing.T) {
	testcluster.Eventually(t, "the agent to end", func() bool { return live.Dead(r.agent) })
}

func send(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func TestARankOutlivesItsDebugger(t *testing.T) {
	t.Parallel()
	program := compile(t, "serial.c")
	for victim, warning := range map[string]string{"gdb": "the rank ran on without probes", "agent": "the journal breaks off"} {
		r := pause(t, program)
		send(t, map[string]int{"gdb": r.gdb, "agent": r.agent}[victim], syscall.SIGKILL)
		r.awaitAgent(t)
		r.input.Close()
		r.Wait()
		contains(t, r.Output(), "total 20", "the job finished", warning)
	}
}

func TestADebuggerThatHangsDoesNotKeepAKilledRank(t *testing.T) {
	t.Parallel()
	r := pause(t, compile(t, "serial.c"))
	send(t, r.gdb, syscall.SIGSTOP)
	testcluster.Eventually(t, "gdb to stop", func() bool { return strings.Contains(read(t, fmt.Sprintf("/proc/%d/status", r.gdb)), "T (stopped)") })
	send(t, r.pid, syscall.SIGKILL)
	r.awaitAgent(t)
	equal(t, "status", r.Wait(), 128+int(syscall.SIGKILL))
	equal(t, "the rank is said to have run on", strings.Contains(r.Output(), "ran on"), false)
}

func TestAReportThatIsNotSavedDoesNotHideTheJobsStatus(t *testing.T) {
	t.Parallel()
	program := compile(t, "serial.c")
	for how, status := range map[string]int{"7": 7, "0": 2} {
		r := finish(t, command(t, "ranks: 0\n", slices.Insert(probed(t, program, how), 3, "--save", "/dev/full")...))
		contains(t, r.stderr, "the report was not saved")
		equal(t, "status", r.status, status)
	}
}
