package node

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"perch/internal/lazy"
)

// Trace is what can be learnt from a launcher's process.
type Trace struct {
	// Launch is the largest one below it on this host; it may have no ranks.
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
	pids, err := Descendants(pid)
	if err != nil {
		return Trace{}, err
	}
	below := ReadAll(pids)
	trace := Trace{Job: cmp.Or(launcher.Getenv("SLURM_JOB_ID"), launcher.Getenv("PBS_JOBID"))}
	for _, launch := range Launches(below) {
		if len(launch.Ranks) > len(trace.Launch.Ranks) {
			trace.Launch = launch
		}
	}
	// The ranks of srun are never below it, and mpirun reaches other nodes through one.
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

var leadingNumber = lazy.Regexp(`^\d+`)

// numberVariables reads exported char* variables that hold numbers, which is
// how srun tells debuggers its job and step. One that cannot be read is "".
func (p Process) numberVariables(names ...string) []string {
	values := make([]string, len(names))
	addresses := p.addressesOf(names)
	memory, err := os.Open(procPath(p.PID, "mem"))
	if err != nil {
		return values
	}
	defer memory.Close()
	for i, address := range addresses {
		var pointer [8]byte
		var text [16]byte
		if _, err := memory.ReadAt(pointer[:], int64(address)); err != nil {
			continue
		}
		n, _ := memory.ReadAt(text[:], int64(binary.NativeEndian.Uint64(pointer[:]))) // it may end a page
		values[i] = string(leadingNumber().Find(text[:n]))
	}
	return values
}

// addressesOf finds symbols of p's executable. One that is missing is 0.
func (p Process) addressesOf(names []string) []uint64 {
	addresses := make([]uint64, len(names))
	file, err := elf.Open(procPath(p.PID, "exe"))
	if err != nil {
		return addresses
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols() // none, if it has no table
	var base uint64
	if file.Type == elf.ET_DYN {
		base = p.loadAddress()
	}
	for _, symbol := range symbols {
		if i := slices.Index(names, symbol.Name); i >= 0 && symbol.Value != 0 {
			addresses[i] = base + symbol.Value
		}
	}
	return addresses
}

func (p Process) loadAddress() uint64 {
	proc, err := procfs.NewProc(p.PID)
	if err != nil {
		return 0
	}
	mappings, _ := proc.ProcMaps() // none, if it has just ended
	for _, m := range mappings {
		if strings.TrimSuffix(m.Pathname, " (deleted)") == p.Program {
			return uint64(m.StartAddr)
		}
	}
	return 0
}
