package node

import (
	"regexp"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/target/live"
	"perch/internal/host/proctree"
	"perch/scheduler/jobenv"
)

// Trace is what can be learnt from a launcher's process.
type Trace struct {
	// Launch is the launcher's largest on this host; it may have no ranks.
	Launch Launch
	// Job and Step are the scheduler's, where known.
	Job, Step string
}

// TraceLauncher looks at a launcher and at the processes below it.
func TraceLauncher(pid int) (Trace, error) {
	launcher, err := Read(pid)
	if err != nil {
		return Trace{}, err
	}
	below := ReadAll(proctree.Live(pid))
	trace := Trace{Job: jobenv.JobID(launcher.Getenv)}
	for _, launch := range Launches(below) {
		if len(launch.Ranks) > len(trace.Launch.Ranks) {
			trace.Launch = launch
		}
	}
	// srun's ranks are never its descendants, and mpirun reaches other nodes through srun.
	for _, p := range append([]Process{launcher}, below...) {
		if p.name() != "srun" {
			continue
		}
		if ids := p.numberVariables("totalview_jobid", "totalview_stepid"); ids[0] != "" {
			trace.Job, trace.Step = ids[0], ids[1]
			break
		}
	}
	return trace, nil
}

var leadingNumber = regexp.MustCompile(`^\d+`)

// numberVariables reads exported char* variables that hold numbers, which is
// how srun tells debuggers its job and step. An unreadable variable gives "".
func (p Process) numberVariables(names ...string) []string {
	values := make([]string, len(names))
	process, err := live.Open(p.PID)
	if err != nil {
		return values
	}
	cache := symbols.NewCache(symbols.Options{})
	defer cache.Close()
	for program := range cache.Space(process).Images(func(path string) bool { return path == p.Program }) {
		for i, name := range names {
			symbol, defined := program.Lookup(name)
			if pointer, ok := cpu.Word(process, symbol.Address+program.Bias); defined && ok {
				var text [16]byte
				n, _ := process.ReadAt(text[:], int64(pointer)) // a short read at a page's end is fine
				values[i] = string(leadingNumber.Find(text[:n]))
			}
		}
	}
	return values
}
