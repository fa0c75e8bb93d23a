package probe_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"perch/test/testcluster"
)

// The bug is on the last of 32 ranks. PERCH_TEST_PROBE_RANKS=all puts a gdb beside each.
func TestABugThatShowsOnlyOn32Ranks(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Slurm(t)
	ranks := cmp.Or(os.Getenv("PERCH_TEST_PROBE_RANKS"), "0,10,20,last")
	t.Run("cancelled", func(t *testing.T) { cancelledJobLeavesItsStacks(t, cluster) })
	for _, c := range []struct {
		mpi              testcluster.MPI
		source, launcher string
	}{
		{testcluster.OpenMPI, "cells.c", "srun"}, {testcluster.MPICH, "cells.c", "mpiexec"},
		{testcluster.OpenMPI, "cells.f90", "mpirun"}, {testcluster.MPICH, "cells.f90", "srun"},
	} {
		t.Run(fmt.Sprint(c.mpi, "-", c.source, "-", c.launcher), func(t *testing.T) {
			program := c.mpi.Compile(t, "testdata/"+c.source, "-O0")
			unequal := "!="
			if strings.HasSuffix(c.source, ".f90") {
				unequal = "/="
			}
			file := fmt.Sprintf("ranks: %s\nprobes:\n- {name: steps, trace: %s, show: [residual, first]}\n- {break: weigh, if: first %s 1}\n", ranks, place(t, c.source, "step"), unequal)
			start := func(size int, nodes string) *run {
				job := c.mpi.Srun(size, "-O", "-K", "-N", nodes, program)
				if c.launcher != "srun" {
					job = testcluster.Salloc([]string{"-O", "-N", nodes, "-n", fmt.Sprint(size)}, c.mpi.Mpirun(size, program))
				}
				cmd := in(t, cluster.Command("alice", probed(t, job...)...), file)
				r := finish(t, cmd)
				if kept := os.Getenv("PERCH_TEST_PROBE_PAGE"); kept != "" && r.Size > 0 {
					if err := os.WriteFile(kept, []byte(read(t, cmd.Dir+"/run/report.html")), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				return r
			}

			small := start(2, "2")
			equal(t, "status on 2 ranks", small.status, 0)
			contains(t, small.stdout, "total 4")
			contains(t, small.stderr, "the job finished; 12 hits on 2 probed ranks")

			large := start(32, "4")
			if large.status == 0 || len(large.Crashes) == 0 || len(large.Values) == 0 {
				t.Fatal("the crash on 32 ranks was missed")
			}
			equal(t, "nodes", large.NodeList, "n[1-4]")
			equal(t, "the first value", large.Values[0].Expression+" on "+large.Values[0].Outliers.String(), "first on 31")
			contains(t, large.Crashes[0].String(), "rank 31 ended with SIGSEGV", "weigh at "+place(t, c.source, "crash"))
			contains(t, large.stderr, "first = -2124967296\n", "weight = 0x0\n")
			equal(t, "start-up code is in a stack", strings.Contains(fmt.Sprint(large.Crashes[0].Stacks), "__libc_start_main"), false)
			equal(t, "a secret is in the report", strings.Contains(large.stderr, "hunter2"), false)
		})
	}
}

// Slurm signals every process of the step, gdb too, as it does at a time limit.
func cancelledJobLeavesItsStacks(t *testing.T, cluster *testcluster.Cluster) {
	program := testcluster.MPICH.Compile(t, "testdata/cells.c", "-O0")
	dir := command(t, "ranks: all\n", "true").Dir
	line := "exec " + strings.Join(probed(t, testcluster.MPICH.Srun(2, program, "wait")...), " ")
	job := cluster.Submit("alice", line, "-N", "2", "--chdir", dir, "--output", dir+"/output")
	printed := func(text string, times int) func() bool {
		return func() bool {
			output, _ := os.ReadFile(dir + "/output") // it may not be there yet
			return strings.Count(string(output), text) >= times
		}
	}
	testcluster.Eventually(t, "the ranks to wait", printed("waiting", 2))
	cluster.Run("alice", "scancel", "--signal=TERM", job)
	testcluster.Eventually(t, "the report", printed("the report and the run's files are in", 1))
	contains(t, read(t, dir+"/run/report.txt"), "when the job ended", place(t, "cells.c", "wait"))
}
