package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	"perch/broker/nextstep"
	"perch/inspect"
	"perch/scheduler"
)

const (
	// inspectionLimit ends an inspection that hangs.
	inspectionLimit = 10 * time.Minute
	// maxInspections is how many may run at once as one account. Each is a step
	// on every node of a job.
	maxInspections = 4

	interrupted = "the server stopped before it finished; start it again"
)

// Task is an inspection to be made.
type Task struct {
	Kind string
	// Job is one of the reservation's. Empty is the only one that runs and that
	// the actor may inspect or, if there is none, the reservation's bare nodes.
	Job     string
	Ranks   string // a filter such as 0-3,7; empty for all
	Options json.RawMessage
}

// requestFor gives a task the server's record of its job or, if it names no job,
// aims it at the nodes that can start one at present.
func (t *txn) requestFor(r *record, task Task) (inspect.Request, error) {
	request := inspect.Request{Kind: task.Kind, Job: task.Job, Ranks: task.Ranks, Options: task.Options}
	if task.Job == "" {
		u := t.usability(r, t.now)
		if r.Book.Outage.Nodes >= r.Nodes {
			return request, refuse(Conflict, "unusable", "nothing can run in reservation %d at present: %s", r.ID, u.Unusable)
		}
		request.Place = &u.Place
	}
	if err := request.Check(); err != nil {
		return request, invalid("%v", err)
	}
	err := t.withKept(&request, r.ID)
	return request, err
}

// Inspector carries out a request as a Unix account, as inspect.Delegate.Run
// does. Its errors are for the user.
type Inspector func(ctx context.Context, user string, request inspect.Request) (*inspect.Report, error)

// inspectionRunner keeps this process's inspections, which outlive the calls
// that start them.
type inspectionRunner struct {
	inspect Inspector
	ctx     context.Context
	stop    context.CancelFunc
	running *sync.WaitGroup
}

func (r inspectionRunner) shutDown() {
	r.stop()
	r.running.Wait()
}

// Inspect starts an inspection and returns at once. It runs as the job's owner,
// and only that owner and admins may start one.
func (b *Broker) Inspect(ctx context.Context, who Actor, reservation int64, task Task) (Inspection, error) {
	inside := b.jobsInside(ctx, who, reservation)
	var started Inspection
	var request inspect.Request
	i, err := b.changeInspection(ctx, who, func(t *txn) (int64, error) {
		r, err := t.usable(t.tx, who, reservation)
		if err != nil {
			return 0, err
		}
		kind, err := inspect.KindNamed(task.Kind)
		if err != nil {
			return 0, invalid("%v", err)
		}
		if task.Job == "" {
			if task.Job, err = t.onlyRunningJob(r, kind, inside); err != nil {
				return 0, err
			}
		}
		if request, err = t.requestFor(r, task); err != nil {
			return 0, err
		}
		owner, err := t.inspectionOwner(r, task.Job, inside)
		if err != nil {
			return 0, err
		}
		if kind.Acts && owner != who.Name {
			return 0, forbidden("%s does more than look, so only the job's owner, %s, can ask for it", kind.Name, owner)
		}
		started, err = t.openInspection(r, task, owner)
		return started.ID, err
	})
	if err == nil && started.ID != 0 { // not a repeat
		b.launch(started, request, "")
	}
	return i, err
}

// usable loads a reservation for one of its users, or an admin.
func (b *Broker) usable(db *gorm.DB, who Actor, id int64) (*record, error) {
	r, role, err := b.visible(db, who, id)
	if err == nil && role < admin && !slices.Contains(r.Users, who.Name) {
		err = forbidden("only the users of reservation %d and admins can inspect in it", id).hint("ask %s to share it with you", r.Owner)
	}
	return r, err
}

// onlyRunningJob chooses for an actor who named no job. Empty is the bare nodes.
func (t *txn) onlyRunningJob(r *record, kind inspect.Kind, inside jobCheck) (string, error) {
	if !inside.known && r.begun(t.now) {
		return "", silentScheduler()
	}
	running := slices.DeleteFunc(slices.Clone(inside.jobs), func(j scheduler.Job) bool {
		return j.State != scheduler.Running || !t.MayInspect(t.who, Job{User: j.User})
	})
	switch {
	case len(running) == 1:
		return running[0].ID, nil
	case len(running) > 1:
		return "", invalid("reservation %d runs %s", r.ID, listJobs(running)).hint("name the job to inspect")
	case !r.begun(t.now):
		return "", refuse(Conflict, "wrong_state", "reservation %d is %s, so nothing can run on its nodes", r.ID, r.State).hint("name a job, or wait for the start")
	case !kind.OnPlace:
		return "", invalid("no job that %s can inspect is running in reservation %d", t.who.Name, r.ID).hint("start one, or name one that has ended")
	}
	return "", nil
}

// inspectionOwner is the account as which an inspection is to run.
func (t *txn) inspectionOwner(r *record, job string, inside jobCheck) (string, error) {
	self := t.who.Name
	if !slices.Contains(r.Users, self) {
		self = r.Owner // an admin from outside
	}
	if job == "" {
		return self, nil
	}
	var owners []string
	if i := slices.IndexFunc(inside.jobs, func(j scheduler.Job) bool { return j.ID == job }); i >= 0 {
		owners = []string{inside.jobs[i].User}
	} else if err := t.tx.Model(&Job{}).Where("reservation_id = ? AND job = ?", r.ID, storable(job)).Order("id DESC").Pluck("username", &owners).Error; err != nil {
		return "", err
	}
	if len(owners) == 0 {
		// Perhaps one that waits, or has ended since the last poll. As
		// the actor's own account it reaches nothing that they could not.
		if self == t.who.Name {
			return self, nil
		}
		return "", refuse(NotFound, "not_found", "no job %.40q is known in reservation %d", job, r.ID).suggest(nextstep.Step{Action: nextstep.ShowJobs, Reservation: r.ID})
	}
	if owners[0] != t.who.Name && !t.IsAdmin(t.who.Name) {
		return "", forbidden("job %s belongs to %s, and only they and admins can inspect it", job, owners[0])
	}
	return owners[0], nil
}

func (t *txn) openInspection(r *record, task Task, owner string) (Inspection, error) {
	var running int64
	if err := t.tx.Model(&Inspection{}).Where("state = 'running' AND owner = ?", owner).Count(&running).Error; err != nil {
		return Inspection{}, err
	}
	if running >= maxInspections {
		return Inspection{}, refuse(TooBusy, "too_many_inspections", "%d inspections are running as %s already", running, owner).hint("wait for one to finish")
	}
	i := Inspection{Reservation: r.ID, Kind: task.Kind, Job: storable(task.Job), Owner: owner, RequestedBy: t.who.Name, State: InspectionRunning, StartedAt: t.now}
	if err := t.tx.Create(&i).Error; err != nil {
		return Inspection{}, err
	}
	return i, t.auditInspection("inspected", i)
}

func (t *txn) auditInspection(action string, i Inspection) error {
	var project string
	if err := t.tx.Raw("SELECT project FROM reservations WHERE id = ?", i.Reservation).Scan(&project).Error; err != nil {
		return err
	}
	detail := fmt.Sprintf("inspection %d: %s as %s", i.ID, i.Kind, i.Owner)
	if i.Job != "" {
		detail += ", job " + i.Job
	}
	return t.audit(action, project, i.Reservation, detail)
}

// launch runs a stored inspection in the background and records its result,
// with a notice of that kind unless it is empty.
func (b *Broker) launch(i Inspection, request inspect.Request, notice NoticeKind) {
	runner := b.inspections
	runner.running.Go(func() {
		defer b.keepHeartbeat(i.ID)()
		report, err := runner.run(i.Owner, request)
		if err == nil {
			err = i.finish(report, b.now())
		}
		if err != nil {
			i.State, i.Summary, i.FinishedAt = InspectionFailed, storable(err.Error()), b.now()
		}
		if err := runner.insist(func(ctx context.Context) error { return b.storeResult(ctx, i, notice) }); err != nil {
			b.log.Error("cannot store an inspection's result", "inspection", i.ID, "error", err)
		}
	})
}

func (b *Broker) storeResult(ctx context.Context, i Inspection, notice NoticeKind) error {
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		if err := t.tx.Select("state", "report", "findings", "summary", "finished_at").Updates(&i).Error; err != nil || notice == "" {
			return 0, err
		}
		return 0, t.announce(notice, i)
	})
	return err
}

func (r inspectionRunner) run(user string, request inspect.Request) (*inspect.Report, error) {
	ctx, cancel := context.WithTimeout(r.ctx, inspectionLimit)
	defer cancel()
	report, err := r.inspect(ctx, user, request)
	if err != nil && r.ctx.Err() != nil {
		return nil, errors.New(interrupted)
	}
	return report, err
}

// preflight checks a reservation's program once it has begun, and a job can start.
func (b *Broker) preflight(ctx context.Context, planned *record) {
	if planned.State != Active || planned.Program == "" || planned.Book.Preflighted || planned.Book.Outage.Nodes >= planned.Nodes {
		return
	}
	task := Task{Kind: "preflight"}
	var started Inspection
	var request inspect.Request
	_, err := b.change(ctx, perch, func(t *txn) (_ int64, err error) {
		var r record
		if err := t.tx.Take(&r, planned.ID).Error; err != nil || r.State != Active || r.Program == "" {
			return 0, err
		}
		r.Book.Preflighted = true
		if task.Options, err = json.Marshal(map[string]string{"program": r.Program}); err != nil {
			return 0, err
		}
		if request, err = t.requestFor(&r, task); err != nil {
			return 0, err
		}
		started, err = t.openInspection(&r, task, r.Owner)
		return 0, cmp.Or(err, t.save(&r))
	})
	b.warn(ctx, "cannot start a preflight", err)
	if err == nil && started.ID != 0 {
		b.launch(started, request, NoticePreflight)
	}
}
