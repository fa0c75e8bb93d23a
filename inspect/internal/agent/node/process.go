package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"perch/inspect/internal/target/live"
	"perch/internal/host/proctree"
)

// Process is what /proc tells of a process, as far as finding ranks needs it.
type Process struct {
	PID, Parent int
	Args        []string
	Environment
	// Protected is set if the kernel shows only the name, as for a set-id or
	// non-dumpable process. The parent's variables are then used, if known.
	Protected bool
}

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// Read describes a live process of this user.
func Read(pid int) (Process, error) {
	p, err := read(pid)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return p, fmt.Errorf("process %d belongs to another user or is protected; run perch as its owner", pid)
	case err != nil:
		return p, fmt.Errorf("process %d is not running on this host", pid)
	}
	return p, nil
}

func read(pid int) (p Process, err error) {
	p.PID, p.Parent = pid, proctree.Parent(pid)
	if p.Program, err = os.Readlink(procPath(pid, "exe")); err != nil {
		return p, err
	}
	p.Program = strings.TrimSuffix(p.Program, " (deleted)")
	if p.Dir, err = os.Readlink(procPath(pid, "cwd")); err != nil {
		return p, err
	}
	if p.Args, err = readList(procPath(pid, "cmdline")); err != nil {
		return p, err
	}
	p.Env, err = readList(procPath(pid, "environ"))
	return p, err
}

func readList(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), err
}

// ReadAll describes the pids that still exist and are not root's, and the
// children of their launchers and wrappers, which a scheduler can overlook.
func ReadAll(pids []int) []Process {
	var list []Process
	seen := map[int]bool{}
	for queue := slices.Clone(pids); len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		if seen[pid] {
			continue
		}
		seen[pid] = true
		p, err := read(pid)
		if err != nil {
			p = readProtected(pid)
		}
		if p.PID == 0 {
			continue
		}
		if list = append(list, p); StartsOthers(p.Program) {
			queue = append(queue, proctree.Children(pid)...)
		}
	}
	table := newProcessTable(list)
	for i, p := range list {
		if p.Protected {
			list[i].Env, list[i].Dir = table[p.Parent].Env, table[p.Parent].Dir
		}
	}
	return list
}

// readProtected returns the zero Process for a process that has ended, or is the scheduler's own.
func readProtected(pid int) Process {
	proc, err := procfs.NewProc(pid)
	if err != nil && !live.Dead(pid) { // hidden by the hidepid option of /proc
		return Process{PID: pid, Protected: true}
	}
	status, err := proc.NewStatus()
	if err != nil || live.Dead(pid) || status.UIDs[0] == 0 && os.Getuid() != 0 || status.Name == "slurmstepd" {
		return Process{}
	}
	return Process{PID: pid, Parent: proctree.Parent(pid), Environment: Environment{Program: status.Name}, Protected: true}
}

func (p Process) name() string { return filepath.Base(p.Program) }

// Vendors add their own name or the compiler's, as in libmpi_ibm and
// libmpi_gnu_123. Open MPI 6 keeps all but its bindings in libopen_mpi.
var mpiLibrary = regexp.MustCompile(`(^|/)lib(open_)?mpi[\w.+-]*\.so`)

// IsMPILibrary reports whether a file is, by its name, part of an MPI library.
func IsMPILibrary(path string) bool { return mpiLibrary.MatchString(path) }

func (p Process) usesMPI() bool {
	maps, err := os.ReadFile(procPath(p.PID, "maps"))
	return err == nil && mpiLibrary.Match(maps)
}
