package broker

import (
	"context"
	"slices"
	"time"

	"perch/inspect"
	"perch/scheduler"
)

// Job is one run of a job in a reservation.
type Job struct {
	Serial      int64  `gorm:"column:id;primaryKey"` // for paging
	Reservation int64  `gorm:"column:reservation_id"`
	ID          string `gorm:"column:job"`
	Name        string
	User        string `gorm:"column:username"`
	Nodes       int
	Start       time.Time `gorm:"column:start_at;serializer:epoch"`
	End         time.Time `gorm:"column:end_at;serializer:epoch"` // zero while it runs

	// Recorded: the scheduler's record of it was read. Without that the rest is
	// unknown, and End is good to a poll.
	Recorded bool
	// Output and WorkDir are shown to the job's owner and to admins.
	Output   []string `gorm:"serializer:json"`
	WorkDir  string
	Outcome  scheduler.Outcome
	ExitCode int
	Signal   int `gorm:"column:exit_signal"`
}

// Jobs lists the jobs that have run in a reservation.
func (b *Broker) Jobs(ctx context.Context, who Actor, id int64, p Page) ([]Job, int64, error) {
	db := b.db.Read(ctx)
	if _, _, err := b.visible(db, who, id); err != nil {
		return nil, 0, err
	}
	var jobs []Job
	err := p.of(db).Where("reservation_id = ?", id).Find(&jobs).Error
	jobs, next := cut(p, jobs, func(j Job) int64 { return j.Serial })
	for i, j := range jobs {
		if j.User != who.Name && !b.IsAdmin(who.Name) {
			jobs[i].Output, jobs[i].WorkDir = nil, ""
		}
	}
	return jobs, next, err
}

// mostNeighbours is how many of a user's jobs, on each side of one in time, are
// searched for those that wrote to the same file.
const mostNeighbours = 200

// withKept gives an inspection the server's record of its job, and of the
// owner's other jobs that had the same output file.
func (t *txn) withKept(request *inspect.Request, reservation int64) error {
	var runs, before, after []Job
	err := t.tx.Where("reservation_id = ? AND job = ? AND recorded", reservation, request.Job).Order("id DESC").Limit(1).Find(&runs).Error
	if err != nil || len(runs) == 0 {
		return err
	}
	job := runs[0]
	request.Kept = new(job.record())
	const others = "username = ? AND job <> ? AND start_at "
	if err := t.tx.Where(others+"< ?", job.User, job.ID, job.Start.Unix()).Order("start_at DESC").Limit(mostNeighbours).Find(&before).Error; err != nil {
		return err
	}
	err = t.tx.Where(others+">= ?", job.User, job.ID, job.Start.Unix()).Order("start_at").Limit(mostNeighbours).Find(&after).Error
	for _, other := range slices.Concat(before, after) {
		if slices.ContainsFunc(other.Output, func(path string) bool { return slices.Contains(job.Output, path) }) {
			request.KeptOthers = append(request.KeptOthers, other.record())
		}
	}
	return err
}

func (j Job) record() scheduler.JobRecord {
	state := scheduler.Running
	if !j.End.IsZero() {
		state = scheduler.Ending
	}
	return scheduler.JobRecord{
		Job:     scheduler.Job{ID: j.ID, Name: j.Name, User: j.User, State: state, Size: j.Nodes, Start: j.Start, End: j.End},
		Outcome: j.Outcome, ExitCode: j.ExitCode, Signal: j.Signal, WorkDir: j.WorkDir, Output: j.Output,
	}
}
