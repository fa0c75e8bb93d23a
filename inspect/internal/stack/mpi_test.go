package stack

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/binary/unwind"
	"perch/inspect/internal/target"
	"perch/inspect/internal/target/live"
	"perch/test/testcluster"
)

func pidList(pids ...int) []string {
	var list []string
	for _, pid := range pids {
		list = append(list, strconv.Itoa(pid))
	}
	return []string{"--pid", strings.Join(list, ",")}
}

// perchStack runs "stack --json" with a command that starts perch.
func perchStack(t *testing.T, perch *exec.Cmd, target []string) *Result {
	t.Helper()
	perch.Args = slices.Concat(perch.Args, []string{"stack", "--json"}, target)
	r := new(Result)
	if err := json.Unmarshal([]byte(testcluster.Output(t, perch)), r); err != nil {
		t.Fatal(err)
	}
	return r
}

// awaitStacks waits until the ranks have settled in these stacks, by rank set.
func awaitStacks(t *testing.T, take func() *Result, want map[string]string) (r *Result) {
	t.Helper()
	testcluster.Eventually(t, "the expected stacks", func() bool {
		r = take()
		return len(r.Groups) == len(want) && !slices.ContainsFunc(r.Groups, func(g Group) bool {
			got := outline(g)
			if got != want[g.Ranks.String()] {
				t.Logf("%s: %s", g.Ranks.Label(), got)
			}
			return got != want[g.Ranks.String()] || g.Truncated
		})
	})
	return r
}

func expectMPICall(t *testing.T, pid int, name, caller string) {
	t.Helper()
	p, err := live.Open(pid)
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := p.Snapshot(target.MainThread)
	if err != nil {
		t.Fatal(err)
	}
	cache := symbols.NewCache(symbols.Options{})
	defer cache.Close()
	frames, _ := unwind.Stack(cache.Space(p), snapshot.Threads[0], snapshot.Threads[0].Regs)
	if call, ok := MPICall(frames); !ok || call.Name != name || symbolOf(&frames[call.Caller]) != caller {
		t.Errorf("got %+v, want %s from %s", call, name, caller)
	}
}

const haloSource = "testdata/halo.c"

func haloStacks(t *testing.T) map[string]string {
	return map[string]string{
		"0-1": marked(t, haloSource, "main@exchange", "exchange@recv", "MPI_Recv"),
		"2-3": marked(t, haloSource, "main@main", "mpi_step@step", "synchronise@barrier", "MPI_Barrier"),
		"4":   marked(t, haloSource, "main@finalize", "MPI_Finalize"),
	}
}

func TestStacksAreMergedAcrossTheNodesOfASlurmJob(t *testing.T) {
	cluster := testcluster.Slurm(t)
	argv := testcluster.MPICH.Srun(5, "--nodes=3", "--distribution=cyclic", testcluster.MPICH.Compile(t, haloSource))
	testcluster.Start(t, cluster.Command("alice", argv...)).AwaitOutput("ready", 5)
	job := cluster.Run("alice", "squeue", "--noheader", "--format=%i")
	awaitStacks(t, func() *Result {
		return perchStack(t, cluster.Command("alice", testcluster.Binary(t)), []string{"--job", job})
	}, haloStacks(t))
}

func TestAHungJobShowsEachCallWithTailCallsRecovered(t *testing.T) {
	for _, mpi := range testcluster.MPIs {
		t.Run(string(mpi), func(t *testing.T) {
			job := mpi.Launch(t, 5, mpi.Compile(t, haloSource))
			job.AwaitOutput("ready", 5)
			r := awaitStacks(t, func() *Result {
				return perchStack(t, exec.Command(testcluster.Binary(t)), []string{"--launcher", strconv.Itoa(job.Launcher())})
			}, haloStacks(t))
			if r.Headline() != "rank 4 is the odd one out: 5 ranks in 3 places" {
				t.Error(r.Headline())
			}
			pids := job.Ranks(5)
			expectMPICall(t, pids[2], "MPI_Barrier", "main")
			expectMPICall(t, pids[4], "MPI_Finalize", "main")
			if full := sample(t, Question{Detail: Detail{Full: true}}, pids[0]).Groups[0]; full.MPICall() != "MPI_Recv" || len(full.Frames) < 7 {
				t.Errorf("unfolded: %s", outline(full))
			}
		})
	}
}

func TestFortranCallsHaveTheirCNames(t *testing.T) {
	const source = "testdata/halo.f90"
	for _, mpi := range testcluster.MPIs {
		for _, binding := range [][]string{{"-DMPI_MODULE=mpi"}, {"-DMPI_MODULE=mpi_f08", "-DF08"}} {
			t.Run(string(mpi)+binding[0], func(t *testing.T) {
				program := mpi.Compile(t, source, append(binding, "-cpp", "-O0", "-J", t.TempDir())...)
				pids := mpi.Launch(t, 2, program).Ranks(2)
				r := awaitStacks(t, func() *Result { return sample(t, Question{Detail: Detail{Variables: true}}, pids...) }, map[string]string{
					"0": marked(t, source, "relax@exchange", "halo::exchange@recv", "MPI_Recv"),
					"1": marked(t, source, "relax@barrier", "MPI_Barrier"),
				})
				got := variablesOf(t, r, "halo::exchange")
				for _, want := range []string{"peer = 1", "weight = 0.25", "converged = true", `phase = "north"`} {
					if !slices.Contains(got, want) {
						t.Errorf("no %s in %q", want, got)
					}
				}
			})
		}
	}
}

func TestWhatMPICallsBackIsNotFolded(t *testing.T) {
	const source = "testdata/callback.c"
	job := testcluster.MPICH.Launch(t, 1, testcluster.MPICH.Compile(t, source))
	job.AwaitOutput("ready", 1)
	awaitStacks(t, func() *Result { return sample(t, Question{}, job.Ranks(1)...) }, map[string]string{
		"0": marked(t, source, "main@main", "MPI_Reduce_local", "combine@combine"),
	})
}

func TestEveryBindingsSymbolGivesTheCName(t *testing.T) {
	for symbol, want := range map[string]string{
		"PMPI_Recv": "MPI_Recv", "MPI_COMM_RANK": "MPI_Comm_rank", "pmpi_waitall__": "MPI_Waitall", "mpi_recv_f08ts_": "MPI_Recv",
		"MPI_Send_c": "MPI_Send_c", "PMPIX_Comm_agree": "MPIX_Comm_agree", "MPIR_Wait": "", "mpi_": "", "main": "", "": "",
	} {
		if got := mpiName(symbol); got != want {
			t.Errorf("%q gives %q, want %q", symbol, got, want)
		}
	}
}
