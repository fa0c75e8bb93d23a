package probe_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"perch/internal/testcluster"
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

func TestARankOutlivesItsDebugger(t *testing.T) {
	t.Parallel()
	program := compile(t, "serial.c")
	for victim, warning := range map[string]string{"gdb": "the rank ran on without probes", "agent": "the journal breaks off"} {
		cmd := command(t, "ranks: 0\nprobes:\n- trace: twice\n- watch: total\n", probed(t, program, "pause")...)
		input, feed, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		cmd.Stdin = input
		launch := testcluster.Start(t, cmd)
		input.Close()
		launch.AwaitOutput("paused", 1)
		rank, _ := strconv.Atoi(regexp.MustCompile(`(\d+) paused`).FindStringSubmatch(launch.Output())[1])
		gdb := statusOf(t, rank, "TracerPid")
		agent := statusOf(t, gdb, "PPid")
		if err := syscall.Kill(map[string]int{"gdb": gdb, "agent": agent}[victim], syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		testcluster.Eventually(t, "the agent to end", func() bool {
			_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", agent))
			return err != nil
		})
		feed.Close()
		launch.Wait()
		contains(t, launch.Output(), "total 20", "the job finished", warning)
	}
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
