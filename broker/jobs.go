package broker

import (
	"context"
	"time"

	"perch/scheduler"
)

// Job is a job that was seen running in a reservation. One that begins and ends
// between two polls is missed, and End is good to a poll.
type Job struct {
	Serial      int64  `gorm:"column:id;primaryKey"` // for paging
	Reservation int64  `gorm:"column:reservation_id"`
	ID          string `gorm:"column:job"`
	Name        string
	User        string `gorm:"column:username"`
	Nodes       int
	Start       time.Time `gorm:"column:start_at;serializer:epoch"`
	End         time.Time `gorm:"column:end_at;serializer:epoch"` // zero while it runs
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
	return jobs, next, err
}

// recordJobs notes the jobs that have begun or ended since the last look.
func (b *Broker) recordJobs(ctx context.Context, records []*record, l *look) error {
	var open []Job
	if err := b.db.Read(ctx).Where("end_at IS NULL").Find(&open).Error; err != nil {
		return err
	}
	type key struct {
		reservation int64
		job         string
	}
	ended := map[key]Job{}
	for _, j := range open {
		ended[key{j.Reservation, j.ID}] = j
	}
	var begun []Job
	for _, r := range records {
		for _, j := range l.inside[r.Book.Held.Handle] {
			if j.State != scheduler.Running {
				continue
			}
			if _, known := ended[key{r.ID, j.ID}]; known {
				delete(ended, key{r.ID, j.ID})
			} else {
				begun = append(begun, Job{Reservation: r.ID, ID: j.ID, Name: storable(j.Name), User: storable(j.User), Nodes: len(j.Nodes), Start: later(j.Start, r.Start)})
			}
		}
	}
	if len(begun)+len(ended) == 0 {
		return nil
	}
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		for _, j := range ended {
			// It ran when its reservation was last seen, and perhaps no longer.
			err := t.tx.Exec(`UPDATE jobs SET end_at = (SELECT CASE WHEN seen_at > jobs.start_at THEN seen_at ELSE jobs.start_at END
				FROM reservations WHERE id = jobs.reservation_id) WHERE id = ?`, j.Serial).Error
			if err != nil {
				return 0, err
			}
		}
		return 0, t.tx.CreateInBatches(begun, 500).Error
	})
	return err
}
