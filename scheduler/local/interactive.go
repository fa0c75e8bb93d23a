package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"perch/internal/host/account"
	"perch/scheduler"
	"perch/scheduler/internal/broadcast"
	"perch/scheduler/internal/check"
	"perch/scheduler/internal/command"
)

// Estimate implements scheduler.Estimator. Waiting jobs start in no fixed order,
// so it can only tell whether the nodes are free now.
func (h *Host) Estimate(_ context.Context, place scheduler.Place) (time.Time, error) {
	s, jobs, err := h.read()
	if err != nil {
		return time.Time{}, err
	}
	now := time.Now().UTC()
	if place, err = s.admit(place, account.Mine()); err != nil || s.pickNodes(place, jobs, now) == nil {
		return time.Time{}, err
	}
	return now, nil
}

// Allocate implements scheduler.Allocator.
func (h *Host) Allocate(ctx context.Context, place scheduler.Place, a scheduler.Allocation) (string, error) {
	if err := check.Job(place, a.Argv); err != nil {
		return "", err
	}
	if len(a.Flags) > 0 {
		return "", check.Refuse(scheduler.Invalid, "the local scheduler has no flags of its own, such as %s", a.Flags[0])
	}
	return h.startBatch(ctx, place, []string{scheduler.InteractiveName}, a.Argv, a.LogDir)
}

// Allocations implements scheduler.Allocator.
func (h *Host) Allocations(ctx context.Context) ([]scheduler.Job, error) {
	jobs, err := h.Jobs(ctx)
	return check.Allocations(jobs, account.Mine()), err
}

// Enter implements scheduler.Allocator.
func (h *Host) Enter(ctx context.Context, job string, argv []string, stdio scheduler.Stdio) (int, error) {
	r, err := h.job(job)
	if err != nil {
		return 0, err
	}
	if err := check.Enterable(r.JobRecord, account.Mine()); err != nil {
		return 0, err
	}
	env := append(command.Minimal("TERM"), broadcast.Mark, "PERCH_SCHEDULER=local", "PERCH_LOCAL_DIR="+h.dir)
	return command.OnTerminal(ctx, env, stdio, argv...)
}

// CurrentJob implements scheduler.IdleTracker.
func (h *Host) CurrentJob() string { return os.Getenv(jobVariable) }

// HasOtherWork implements scheduler.IdleTracker. Nothing joins a local job from outside.
func (h *Host) HasOtherWork(context.Context, string) (bool, error) { return false, nil }

// idlePath exists while an allocation is idle: only the supervisor may write the record.
func (h *Host) idlePath(id string) string { return h.recordPath(id) + ".idle" }

// MarkIdle implements scheduler.IdleTracker.
func (h *Host) MarkIdle(_ context.Context, job string, idle bool) error {
	r, err := h.job(job)
	if err != nil {
		return err
	}
	if err := check.Enterable(r.JobRecord, account.Mine()); err != nil {
		return err
	}
	if idle {
		return writeJSON(h.idlePath(r.ID), true)
	}
	if err := os.Remove(h.idlePath(r.ID)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// nameOf is a job's name, which for an allocation says whether it is idle.
func (h *Host) nameOf(r record) string {
	if !r.Interactive() {
		return r.Name
	}
	owner, err := readJSON(h.idlePath(r.ID), new(bool))
	return check.AllocationName(err == nil && owner == r.uid)
}
