package node

import (
	"fmt"
	"strings"
	"testing"
)

// No real process has a PID this high, so none of these has MPI loaded.
const base = 1 << 23

func process(pid, parent int, command, env string) Process {
	args := strings.Fields(command)
	return Process{PID: base + pid, Parent: base + parent, Args: args, Environment: Environment{Program: "/bin/" + args[0], Env: strings.Fields(env)}}
}

func describe(launches ...Launch) string {
	var parts []string
	for _, l := range launches {
		text := l.ID + ":"
		for _, r := range l.Ranks {
			text += fmt.Sprintf(" %d=%d", r.Rank, r.PID-base)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

func TestLaunches(t *testing.T) {
	const task0 = "SLURM_STEP_ID=0 SLURM_PROCID=0"
	for want, processes := range map[string][]Process{
		// The batch script is task 0 too, and a rank's helpers inherit its number.
		"step 0: 0=4": {
			process(1, 0, "bash", "SLURM_PROCID=0"), process(2, 1, "srun", "SLURM_PROCID=0"),
			process(3, 0, "bash", task0), process(4, 3, "solver", task0), process(5, 4, "gzip", task0),
		},
		// A rank that is nothing but a script is its innermost shell.
		"step 0: 0=2": {process(1, 0, "timeout", task0), process(2, 1, "bash", task0)},
		// Two mpiexecs in one job, below daemons that Slurm numbered.
		"a:1: 0=2 1=3; a:2: 0=5": {
			process(1, 0, "hydra_pmi_proxy --control-port a:1", task0),
			process(2, 1, "solver", task0+" PMI_RANK=0 PMIX_NAMESPACE=x"), process(3, 1, "solver", task0+" PMI_RANK=1 PMIX_NAMESPACE=x"),
			process(4, 0, "hydra_pmi_proxy --control-port a:2", task0), process(5, 4, "solver", task0+" PMI_RANK=0 PMIX_NAMESPACE=x"),
		},
		// Spawned ranks are a launch of their own.
		"a:1: 0=2; a:1 group 1: 0=4": {
			process(1, 0, "hydra_pmi_proxy --control-port a:1 --pgid 0", ""), process(2, 1, "parent", "PMI_RANK=0"),
			process(3, 0, "hydra_pmi_proxy --control-port a:1 --pgid 1", ""), process(4, 3, "child", "PMI_RANK=0"),
		},
		// With -pmi-port, Hydra sets no PMI_RANK.
		"a:1: 4=2 5=3": {
			process(1, 0, "hydra_pmi_proxy --control-port a:1", task0),
			process(2, 1, "solver", task0+" PMI_ID=4"), process(3, 1, "solver", task0+" PMI_ID=5"),
		},
		// Intel's proxies name no port.
		"u: 0=2; v: 0=4": {
			process(1, 0, "hydra_pmi_proxy --usize -1", ""), process(2, 1, "solver", "PMI_RANK=0 I_MPI_HYDRA_UUID=u"),
			process(3, 0, "hydra_pmi_proxy --usize -1", ""), process(4, 3, "solver", "PMI_RANK=0 I_MPI_HYDRA_UUID=v"),
		},
		// Perch's own agents, and what they run, are no part of the job.
		"unnumbered: 0=2": {
			process(1, 0, "bash", "SLURM_PROCID=0"), process(2, 1, "serial", "SLURM_PROCID=0"),
			process(3, 0, "renamed "+AgentCommand, task0), process(4, 3, "df", task0),
		},
		"": {process(1, 1, "bash", "PMI_RANK=-1"), process(2, 1, "mpirun.openmpi", "")},
	} {
		if got := describe(Launches(processes)...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGivenProcessesKeepTheirRanksOnlyIfAllDiffer(t *testing.T) {
	a, b := process(1, 0, "a", "PMI_RANK=7"), process(2, 0, "b", "PMI_RANK=3")
	for want, processes := range map[string][]Process{
		": 3=2 7=1":           {a, b},
		"unnumbered: 0=3 1=1": {process(3, 0, "c", "PMI_RANK=7"), a},
		"unnumbered: 0=1 1=3": {a, process(3, 0, "c", "")},
	} {
		if got := describe(Given(processes)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOneLaunchHasEachRankOnce(t *testing.T) {
	rank := func(pid int, env string) Process { return process(pid, 0, "solver", env) }
	for want, processes := range map[string][]Process{
		"<nil>":               {rank(1, "PMI_RANK=1"), rank(2, "PMI_RANK=0")},
		"are both rank 0":     {rank(1, "PMI_RANK=0"), rank(2, "PMI_RANK=0")},
		"is not a rank":       {rank(1, ""), rank(2, "PMI_RANK=0")},
		"different launchers": {rank(1, "PMIX_RANK=0 PMIX_NAMESPACE=a"), rank(2, "PMIX_RANK=1 PMIX_NAMESPACE=b")},
	} {
		if got := fmt.Sprint(OneLaunch(processes)); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMPILibrariesAreKnownByTheirVendorsNames(t *testing.T) {
	for path, want := range map[string]bool{
		"libmpi.so.40": true, "/usr/lib/libmpich.so.12": true, "/opt/ibm/lib/libmpi_ibm.so.3": true,
		"/opt/cray/lib/libmpi_gnu_123.so.12": true, "/opt/cray/lib/libmpich_intel.so.3": true, "/lib/libopen_mpi.so.80": true,
		"/lib/libmpfr.so.6": false, "/lib/libboost_mpi.so": false, "/opt/libmpi/lib/libz.so": false,
	} {
		if IsMPILibrary(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
