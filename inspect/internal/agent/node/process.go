package node

import (
	"bytes"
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
)

// Process is what /proc tells of a process, as far as finding ranks needs it.
type Process struct {
	PID, Parent int
	Args        []string
	Environment
	// Protected: the kernel shows only its name, as for one that is set-id or not
	// dumpable. It is given its parent's variables, if those are known.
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
	p.PID = pid
	if p.Parent, err = parentOf(pid); err != nil {
		return p, err
	}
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

func parentOf(pid int) (int, error) {
	stat, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return 0, err
	}
	// The name, in brackets, may hold anything; the state and the parent follow it.
	fields := strings.SplitN(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " ", 4)
	if len(fields) < 4 {
		return 0, fs.ErrNotExist
	}
	return strconv.Atoi(fields[2])
}

// ReadAll describes those of pids that are still there and not root's, and the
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
			queue = append(queue, childrenOf(pid)...)
		}
	}
	family := newFamily(list)
	for i, p := range list {
		if p.Protected {
			list[i].Env, list[i].Dir = family[p.Parent].Env, family[p.Parent].Dir
		}
	}
	return list
}

// readProtected is zero for a process that has ended, or is the scheduler's own.
func readProtected(pid int) Process {
	proc, err := procfs.NewProc(pid)
	if err != nil && !live.Dead(pid) { // hidden by the hidepid option of /proc
		return Process{PID: pid, Protected: true}
	}
	status, err := proc.NewStatus()
	if err != nil || live.Dead(pid) || status.UIDs[0] == 0 && os.Getuid() != 0 || status.Name == "slurmstepd" {
		return Process{}
	}
	parent, _ := parentOf(pid) // 0 if it has just ended
	return Process{PID: pid, Parent: parent, Environment: Environment{Program: status.Name}, Protected: true}
}

// childrenOf is empty on a kernel that does not list them.
func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(procPath(pid, "task/*/children")) // the pattern is valid
	for _, path := range lists {
		text, _ := os.ReadFile(path) // empty if the thread has ended
		for word := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(word); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// Descendants returns the PIDs of all processes below root.
func Descendants(root int) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	children := map[int][]int{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if parent, err := parentOf(pid); err == nil {
				children[parent] = append(children[parent], pid)
			}
		}
	}
	below := children[root]
	for i := 0; i < len(below); i++ {
		below = append(below, children[below[i]]...)
	}
	return below, nil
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
