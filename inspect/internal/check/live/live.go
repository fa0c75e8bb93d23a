// Package live gets the exact state of a job that runs under the checker. The
// "perch check" that started the job has it, and is asked through the run's folder.
package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"perch/inspect/internal/hang/mpi/mpistate"
)

// Library is the name of the checker's library in a run's folder.
const Library = "libperch-check.so"

// Folder is the place for questions in a run's folder.
const Folder = "questions"

const (
	question = ".question"
	answer   = ".answer"
	timeout  = 10 * time.Second
)

// ErrUnchecked says that a process does not run under the checker.
var ErrUnchecked = errors.New("the process does not run under perch check")

// Snapshot is the state of all ranks of a run.
type Snapshot struct {
	Comms     mpistate.Comms `json:"comms"`
	Processes []Process      `json:"processes"`
}

// Process is one rank.
type Process struct {
	Rank  int            `json:"rank"`
	PID   int            `json:"pid"`
	State mpistate.State `json:"state"`
	// Calls changes whenever a call begins or returns.
	Calls uint64 `json:"calls"`
}

// Rank returns the state of the process with that rank and PID.
func (s *Snapshot) Rank(rank, pid int) (state mpistate.State, calls uint64, ok bool) {
	for _, p := range s.Processes {
		if p.Rank == rank && p.PID == pid {
			return p.State, p.Calls, true
		}
	}
	return state, 0, false
}

// Ask returns the state of the run that a process on this host belongs to.
func Ask(ctx context.Context, pid int) (*Snapshot, error) {
	folder, err := folderOf(pid)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Join(folder, Folder), "*"+question)
	if err != nil {
		return nil, fmt.Errorf("cannot ask perch check: %w", err)
	}
	file.Close()
	reply := strings.TrimSuffix(file.Name(), question) + answer
	defer os.Remove(reply)
	defer os.Remove(file.Name())

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return nil, errors.New("the perch check that started the job does not answer")
		case <-tick:
		}
		// Wait until the question is gone: NFS would cache the absence of an answer that is opened too early.
		if _, err := os.ReadFile(file.Name()); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data, err := os.ReadFile(reply)
		if err != nil {
			return nil, err
		}
		snapshot := new(Snapshot)
		return snapshot, json.Unmarshal(data, snapshot)
	}
}

func folderOf(pid int) (string, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(maps)) {
		if before, ok := strings.CutSuffix(line, "/"+Library+"\n"); ok && strings.Contains(before, "/") {
			return before[strings.Index(before, "/"):], nil
		}
	}
	return "", ErrUnchecked
}

// Answer answers the questions that are waiting in a run's folder, if any.
func Answer(folder string, take func() *Snapshot) error {
	entries, err := os.ReadDir(filepath.Join(folder, Folder))
	var data []byte
	for _, entry := range entries {
		stem, asked := strings.CutSuffix(filepath.Join(folder, Folder, entry.Name()), question)
		if !asked {
			continue
		}
		if data == nil {
			if data, err = json.Marshal(take()); err != nil {
				return err
			}
		}
		err = errors.Join(err, os.WriteFile(stem+answer, data, 0o600), os.Remove(stem+question))
	}
	return err
}
