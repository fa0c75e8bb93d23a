package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"perch/scheduler"
)

// fakeScheduler is a batch system in memory, on the test's clock, with Slurm's
// bad habits: it grants short without a word, and acts on writes that time out.
type fakeScheduler struct {
	mu           sync.Mutex
	now          func() time.Time
	nodes        []scheduler.Node
	reservations []scheduler.Reservation
	jobs         []scheduler.Job
	finished     []scheduler.JobRecord
	cancelled    []string
	limits       scheduler.Limits
	serial       int
	name         string

	silent     bool   // every command fails, and does nothing
	loseReply  bool   // the next write acts, and fails
	ignore     bool   // writes succeed, and do nothing
	refuse     string // writes are refused, with this reason
	overrun    bool   // a reservation outlasts its end while jobs are in it
	afterWrite func()
	commands   int
}

var errTimedOut = errors.New("socket timed out")

func newFake(nodes int, now func() time.Time) *fakeScheduler {
	f := &fakeScheduler{now: now, name: "ours"}
	for i := 1; i <= nodes; i++ {
		f.nodes = append(f.nodes, scheduler.Node{Name: fmt.Sprint("n", i), Partitions: []string{"", "debug"}, CPUs: 36})
	}
	return f
}

func (f *fakeScheduler) Abilities() scheduler.Abilities {
	return scheduler.Abilities{Grow: true, ChooseNodes: true}
}

func (f *fakeScheduler) ClusterName(context.Context) (string, error) {
	_, err := read(f, &f.nodes)
	return f.name, err
}

func (f *fakeScheduler) SubmitLine(place scheduler.Place, script string) []string {
	return []string{"submit", place.Reservation, script}
}

func read[T any](f *fakeScheduler, list *[]T) ([]T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.commands++; f.silent {
		return nil, errTimedOut
	}
	f.expire()
	return slices.Clone(*list), nil
}

func (f *fakeScheduler) expire() {
	for _, j := range slices.Clone(f.jobs) {
		if r := f.find(j.Reservation); r != nil && !f.overrun && !r.End.After(f.now()) {
			f.finishAt(r.End, j.ID)
		} else if r == nil && j.Reservation != "" {
			f.finish(j.ID)
		}
	}
	f.reservations = slices.DeleteFunc(f.reservations, func(r scheduler.Reservation) bool {
		return !r.End.After(f.now()) && !f.inUse(r.Handle) && !r.Repeat.Recurs()
	})
}

func (f *fakeScheduler) Limits(context.Context, string, scheduler.Place) (scheduler.Limits, error) {
	_, err := read(f, &f.nodes)
	return f.limits, err
}

func (f *fakeScheduler) JobsIn(_ context.Context, handles []string, since time.Time) ([]scheduler.JobRecord, error) {
	running, err := read(f, &f.jobs)
	f.mu.Lock()
	defer f.mu.Unlock()
	all := slices.DeleteFunc(slices.Clone(f.finished), func(j scheduler.JobRecord) bool { return j.End.Before(since) })
	for _, j := range running {
		all = append(all, recordOf(j))
	}
	return slices.DeleteFunc(all, func(j scheduler.JobRecord) bool { return !slices.Contains(handles, j.Reservation) }), err
}

func recordOf(j scheduler.Job) scheduler.JobRecord {
	return scheduler.JobRecord{Job: j, WorkDir: "/work", Output: []string{"/work/" + cmp.Or(j.Name, j.ID) + ".out"}}
}

func (f *fakeScheduler) Move(ctx context.Context, have scheduler.Reservation, to []string) error {
	return f.write(ctx, func() error {
		r := f.find(have.Handle)
		if r == nil || !r.Start.After(f.now()) || len(without(to, f.free(r.Start, r.End, r.Handle))) > 0 {
			return &scheduler.Refusal{Cause: scheduler.Busy, Reason: "it cannot be moved"}
		}
		if to != nil {
			r.Nodes = to
		}
		return nil
	})
}

// Mend makes it again under another handle, as on PBS.
func (f *fakeScheduler) Mend(ctx context.Context, have scheduler.Reservation, want scheduler.Spec) error {
	return f.write(ctx, func() error {
		r, free := f.find(have.Handle), f.free(later(want.Start, f.now()), want.End, have.Handle)
		if len(free) < want.Nodes {
			return &scheduler.Refusal{Cause: scheduler.Busy, Reason: "the nodes are busy"}
		}
		r.Handle, r.Nodes, r.Damaged, r.Stopped = r.Handle+"b", free[:want.Nodes], false, ""
		for i, j := range f.jobs {
			if j.Reservation == have.Handle {
				f.jobs[i].Reservation = r.Handle
			}
		}
		return nil
	})
}

func (f *fakeScheduler) Reservations(context.Context) ([]scheduler.Reservation, error) {
	return read(f, &f.reservations)
}
func (f *fakeScheduler) Jobs(context.Context) ([]scheduler.Job, error)   { return read(f, &f.jobs) }
func (f *fakeScheduler) Nodes(context.Context) ([]scheduler.Node, error) { return read(f, &f.nodes) }

func (f *fakeScheduler) write(ctx context.Context, act func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.commands++
	switch {
	case f.silent || ctx.Err() != nil:
		return errTimedOut
	case f.refuse != "":
		return &scheduler.Refusal{Cause: scheduler.Invalid, Reason: f.refuse}
	case f.ignore:
		return nil
	}
	f.expire()
	err := act()
	if f.afterWrite != nil {
		f.afterWrite()
	}
	if f.loseReply {
		f.loseReply, err = false, errTimedOut
	}
	return err
}

func (f *fakeScheduler) find(handle string) *scheduler.Reservation {
	if i := slices.IndexFunc(f.reservations, func(r scheduler.Reservation) bool { return r.Handle == handle }); i >= 0 {
		return &f.reservations[i]
	}
	return nil
}

// free lists the nodes that no reservation but one takes during a period.
func (f *fakeScheduler) free(start, end time.Time, except string) []string {
	var taken, all []string
	for _, r := range f.reservations {
		if r.Handle != except && occursIn(r, start, end) {
			taken = append(taken, r.Nodes...)
		}
	}
	for _, n := range f.nodes {
		all = append(all, n.Name)
	}
	return without(all, taken)
}

func (f *fakeScheduler) Create(ctx context.Context, want scheduler.Spec) error {
	return f.write(ctx, func() error {
		free := f.free(want.Start, want.End, "")
		for _, j := range f.jobs {
			if outlasts(j, want.Start) {
				free = without(free, j.Nodes)
			}
		}
		if f.find(want.Name) != nil {
			return &scheduler.Refusal{Cause: scheduler.Duplicate, Reason: "duplicate name"}
		} else if slices.Contains(want.Users, "typo") {
			return &scheduler.Refusal{Cause: scheduler.Invalid, Reason: "Invalid user id"}
		} else if len(free) == 0 {
			return &scheduler.Refusal{Cause: scheduler.Busy, Reason: "the nodes are busy"}
		}
		f.reservations = append(f.reservations, scheduler.Reservation{Name: want.Name, Handle: want.Name, Account: want.Account,
			Users: want.Users, Start: later(want.Start, f.now()), End: want.End, Nodes: free[:min(want.Nodes, len(free))]})
		return nil
	})
}

func (f *fakeScheduler) Update(ctx context.Context, have scheduler.Reservation, want scheduler.Spec) error {
	return f.write(ctx, func() error {
		r := f.find(have.Handle)
		if r == nil {
			return &scheduler.Refusal{Cause: scheduler.Missing, Reason: "no such reservation"}
		}
		if want.End.After(r.End) && len(without(r.Nodes, f.free(r.End, want.End, r.Handle))) > 0 {
			return &scheduler.Refusal{Cause: scheduler.Busy, Reason: "it overlaps another reservation"}
		}
		r.Users, r.Start, r.End = want.Users, want.Start, want.End
		if want.Keep != nil {
			r.Nodes = slices.Sorted(slices.Values(want.Keep))
		}
		return nil
	})
}

func (f *fakeScheduler) Delete(ctx context.Context, have scheduler.Reservation) error {
	return f.write(ctx, func() error {
		if f.inUse(have.Handle) {
			return &scheduler.Refusal{Cause: scheduler.InUse, Reason: "in use"}
		}
		f.drop(have.Handle)
		return nil
	})
}

func (f *fakeScheduler) inUse(handle string) bool {
	return slices.ContainsFunc(f.jobs, func(j scheduler.Job) bool { return j.Reservation == handle })
}

func (f *fakeScheduler) drop(handle string) {
	f.reservations = slices.DeleteFunc(f.reservations, func(r scheduler.Reservation) bool { return r.Handle == handle })
}

func (f *fakeScheduler) CancelJobs(ctx context.Context, ids []string) error {
	return f.write(ctx, func() error {
		f.cancelled = append(f.cancelled, ids...)
		f.finish(ids...)
		return nil
	})
}

func (f *fakeScheduler) finish(ids ...string) { f.finishAt(f.now(), ids...) }

func (f *fakeScheduler) finishAt(end time.Time, ids ...string) {
	f.jobs = slices.DeleteFunc(f.jobs, func(j scheduler.Job) bool {
		if !slices.Contains(ids, j.ID) {
			return false
		}
		record := recordOf(j)
		record.State, record.End, record.Outcome = scheduler.Ending, end, scheduler.Completed
		f.finished = append(f.finished, record)
		return true
	})
}

func (f *fakeScheduler) SetJobEnd(ctx context.Context, job scheduler.Job, end time.Time) error {
	return f.write(ctx, func() error {
		j := f.job(job.ID)
		if j.End, j.Overlong = end, 0; job.Overlong > 0 {
			j.Limit = min(job.Overlong, end.Sub(f.now()))
		}
		return nil
	})
}

func (f *fakeScheduler) job(id string) *scheduler.Job {
	return &f.jobs[slices.IndexFunc(f.jobs, func(j scheduler.Job) bool { return j.ID == id })]
}

// start runs a job on the nodes, or queues one if there are none.
func (f *fakeScheduler) start(user, reservation string, limit time.Duration, nodes ...string) string {
	f.serial++
	j := scheduler.Job{ID: fmt.Sprint(f.serial), User: user, Reservation: reservation, State: scheduler.Pending}
	if len(nodes) > 0 {
		j.State, j.Nodes, j.Start, j.End = scheduler.Running, nodes, f.now(), f.now().Add(limit)
	}
	f.jobs = append(f.jobs, j)
	return j.ID
}
