package node

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"perch/scheduler/jobenv"
)

// A launcher inherits its parent launcher's variables, so the most specific
// come first: under mpirun in Slurm, Slurm's rank numbers the daemons.
var numberings = []struct{ rank, size string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"PMI_ID", ""}, // Hydra with -pmi-port
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
	{"PALS_RANKID", ""},
	{"ALPS_APP_PE", ""},
	{"PMIX_RANK", jobenv.TaskCount},
	{jobenv.TaskRank, jobenv.TaskCount},
}

var (
	// launchers start ranks, and are never ranks.
	launchers = regexp.MustCompile(`^(srun|salloc|slurmstepd|(mpirun|mpiexec)([._].*)?|orterun|orted|prte|prterun|prted|` +
		`hydra_(pmi|bstrap)_proxy|pmi_proxy|palsd|aprun|pbs_(tmrsh|attach|demux)|pbsdsh)$`)
	// A wrapper counts as a rank only while the rank has no other process.
	wrappers = regexp.MustCompile(`^((ba|da|k|z|c|tc|fi)?sh|busybox|env|time|timeout|nice|nohup|numactl|taskset|stdbuf|` +
		`strace|ltrace|perf|gdb|xargs|tee|perch|apptainer|singularity|starter(-suid)?)$`)
)

// OnlyWraps reports whether the program is a shell or the like, such as that of an interactive step.
func (e Environment) OnlyWraps() bool { return wrappers.MatchString(filepath.Base(e.Program)) }

// AgentCommand is the argument with which perch runs as an agent.
const AgentCommand = "inspect-agent"

// Launch is the ranks on this host that one srun, mpirun or mpiexec started.
type Launch struct {
	// ID is the same on every node of the launch.
	ID string
	// Step is Slurm's step number, if any.
	Step  string
	Size  int    // ranks on all nodes; zero if the launcher does not say
	Ranks []Rank // in rising order
	// Local is how many ranks the launcher put on this host, and Nodes is how many
	// nodes srun used. Each is zero if the launcher does not say.
	Local, Nodes int
	// Environment is that of the lowest rank.
	Environment
}

// Unnumbered is the ID of the processes that no launcher started.
const Unnumbered = "unnumbered"

// Launches sorts a job's processes into launches, and picks each rank's own
// process from among its wrappers and children. If no launcher numbered any,
// the programs that the job runs itself count as ranks.
func Launches(processes []Process) []Launch {
	table := newProcessTable(processes)
	byLaunch := map[string]map[int][]Process{}
	var unnumbered []Process
	for _, p := range processes {
		if launchers.MatchString(p.name()) || table.belongsToAgent(p) {
			continue
		}
		rank, _, numbered := p.number()
		if !numbered && p.Protected {
			continue // it may still be a rank; see Unidentified
		}
		if !numbered {
			unnumbered = append(unnumbered, p)
			continue
		}
		id := table.launchID(p)
		if byLaunch[id] == nil {
			byLaunch[id] = map[int][]Process{}
		}
		byLaunch[id][rank] = append(byLaunch[id][rank], p)
	}

	var launches []Launch
	for _, id := range slices.Sorted(maps.Keys(byLaunch)) {
		launches = append(launches, table.launch(id, byLaunch[id]))
	}
	programs := slices.DeleteFunc(unnumbered, Process.OnlyWraps)
	if len(launches) == 0 && len(programs) > 0 {
		slices.SortFunc(programs, func(a, b Process) int { return cmp.Compare(a.PID, b.PID) })
		launches = append(launches, inOrder(programs))
	}
	return launches
}

// Unidentified counts the processes that may be ranks, although no launch has
// them: their variables cannot be read, or they use MPI and carry no number.
func Unidentified(processes []Process) int {
	table, n := newProcessTable(processes), 0
	for _, p := range processes {
		_, _, numbered := p.number()
		if (!numbered || launchers.MatchString(p.name())) && !table.belongsToAgent(p) && (p.Protected || p.usesMPI()) {
			n++
		}
	}
	return n
}

// Given makes a launch of exactly these processes. They keep their ranks if
// each has a different one, and are otherwise numbered in the order given.
func Given(processes []Process) Launch {
	byRank := map[int][]Process{}
	for _, p := range processes {
		rank, _, numbered := p.number()
		if !numbered || byRank[rank] != nil {
			return inOrder(processes)
		}
		byRank[rank] = []Process{p}
	}
	return processTable{}.launch("", byRank)
}

// OneLaunch returns an error if the processes cannot be the ranks of one MPI
// job. It accepts a set in which no process has a rank number.
func OneLaunch(processes []Process) error {
	i := slices.IndexFunc(processes, func(p Process) bool {
		_, _, numbered := p.number()
		return numbered
	})
	if i < 0 {
		return nil
	}
	first, table := processes[i], withAncestors(processes)
	launch, holders := table.launchID(first), map[int]int{}
	for _, p := range processes {
		rank, _, numbered := p.number()
		switch {
		case !numbered:
			return fmt.Errorf("process %d (%s) is not a rank", p.PID, p.name())
		case table.launchID(p) != launch:
			return fmt.Errorf("processes %d and %d were started by different launchers", first.PID, p.PID)
		case holders[rank] != 0:
			return fmt.Errorf("processes %d and %d are both rank %d", holders[rank], p.PID, rank)
		}
		holders[rank] = p.PID
	}
	return nil
}

// withAncestors returns processes plus the ancestors that this user can read.
func withAncestors(processes []Process) processTable {
	f := newProcessTable(processes)
	for _, p := range processes {
		for f[p.Parent].PID == 0 {
			parent, err := read(p.Parent)
			if err != nil {
				break
			}
			f[parent.PID], p = parent, parent
		}
	}
	return f
}

func inOrder(processes []Process) Launch {
	l := Launch{ID: Unnumbered, Size: len(processes), Environment: processes[0].Environment}
	for rank, p := range processes {
		l.Ranks = append(l.Ranks, Rank{rank, p.PID})
	}
	return l
}

// JobEnvironment returns the environment of the job's own newest process, for a
// node that has no ranks. The newest has the most of the batch script's settings.
func JobEnvironment(processes []Process) Environment {
	table := newProcessTable(processes)
	var newest Process
	for _, p := range processes {
		if p.PID > newest.PID && !p.Protected && p.name() != "slurmstepd" && !table.belongsToAgent(p) {
			newest = p
		}
	}
	return Environment{Env: newest.Env, Dir: newest.Dir}
}

// number returns the rank that a launcher gave p, and the size of the launch.
func (p Process) number() (rank, size int, numbered bool) {
	for _, names := range numberings {
		rank, err := strconv.ParseUint(p.Getenv(names.rank), 10, 31)
		// Slurm calls the batch script task 0 too.
		if err != nil || names.rank == jobenv.TaskRank && jobenv.Step(p.Getenv) == "" {
			continue
		}
		size, err := strconv.ParseUint(p.Getenv(names.size), 10, 31)
		if err != nil {
			size = 0
		}
		return int(rank), int(size), true
	}
	return 0, 0, false
}

// count returns the first of these variables that holds a number, or 0.
func (p Process) count(names ...string) int {
	for _, name := range names {
		if n, err := strconv.ParseUint(p.Getenv(name), 10, 31); err == nil {
			return int(n)
		}
	}
	return 0
}

type processTable map[int]Process

func newProcessTable(processes []Process) processTable {
	f := make(processTable, len(processes))
	for _, p := range processes {
		f[p.PID] = p
	}
	return f
}

// ancestry returns p and then its ancestors in the table.
func (f processTable) ancestry(p Process) []Process {
	line := []Process{p}
	// PIDs can be reused while they are read, so the parents may form a loop.
	for parent, ok := f[p.Parent]; ok && len(line) <= len(f); parent, ok = f[parent.Parent] {
		line = append(line, parent)
	}
	return line
}

// belongsToAgent reports whether p is an agent of Perch, or was started by one.
func (f processTable) belongsToAgent(p Process) bool {
	return slices.ContainsFunc(f.ancestry(p), func(p Process) bool {
		return len(p.Args) > 1 && p.Args[1] == AgentCommand
	})
}

func (f processTable) launchID(p Process) string {
	// MPICH's Hydra tells only its proxies which mpiexec they belong to. Like
	// Intel's, it passes on the namespace of whatever started them.
	for _, proxy := range f.ancestry(p)[1:] {
		port, group := proxy.option("--control-port"), proxy.option("--pgid")
		switch {
		case port == "":
		case group == "" || group == "0":
			return port
		default: // MPI_Comm_spawn made another world, which counts from 0 too
			return port + " group " + group
		}
	}
	return cmp.Or(p.Getenv("I_MPI_HYDRA_UUID"), p.Getenv("PMIX_NAMESPACE"), p.Getenv("PALS_APID"), "step "+jobenv.Step(p.Getenv))
}

// option returns the argument that follows the named one, or "".
func (p Process) option(name string) string {
	if i := slices.Index(p.Args, name); i >= 0 && i+1 < len(p.Args) {
		return p.Args[i+1]
	}
	return ""
}

func (f processTable) launch(id string, byRank map[int][]Process) Launch {
	l := Launch{ID: id}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		p := f.rankProcess(byRank[rank])
		if len(l.Ranks) == 0 {
			_, l.Size, _ = p.number()
			l.Step, l.Environment = jobenv.Step(p.Getenv), p.Environment
			l.Local = p.count("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE")
			if p.count(jobenv.TaskCount) == l.Size && p.count(jobenv.TaskRank) == rank {
				l.Nodes = p.count(jobenv.NodeCount)
			}
		}
		l.Ranks = append(l.Ranks, Rank{rank, p.PID})
	}
	return l
}

// rankProcess picks the rank from the processes that carry its number: the
// topmost with MPI loaded, else a childless one that may have MPI, else the
// topmost non-wrapper, else the innermost wrapper.
func (f processTable) rankProcess(candidates []Process) Process {
	if len(candidates) == 1 {
		return candidates[0]
	}
	slices.SortFunc(candidates, func(a, b Process) int {
		return cmp.Or(cmp.Compare(len(f.ancestry(a)), len(f.ancestry(b))), cmp.Compare(a.PID, b.PID))
	})
	innermost := candidates[len(candidates)-1]
	programs := slices.DeleteFunc(slices.Clone(candidates), Process.OnlyWraps)
	unreadable := func(p Process) bool {
		return p.Protected && !slices.ContainsFunc(candidates, func(c Process) bool { return c.Parent == p.PID })
	}
	for _, fits := range []func(Process) bool{Process.usesMPI, unreadable, func(p Process) bool { return !p.Protected }} {
		if i := slices.IndexFunc(programs, fits); i >= 0 {
			return programs[i]
		}
	}
	return innermost
}
