package broker

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"perch/inspect"
)

const (
	hangKind = "deadlock"
	// hangChecks is how many jobs are checked at once. Each check is a step on
	// every node of its job.
	hangChecks = 4
)

// hangWatch checks the running jobs of reservations that have WatchHangs.
type hangWatch struct {
	*Broker
	// unreadable holds the serials of jobs whose failed check has been logged.
	unreadable sync.Map
}

// checkAll checks each watched job that has had no alert since it began.
func (w *hangWatch) checkAll(ctx context.Context) error {
	var jobs []Job
	err := w.db.Read(ctx).Where(`end_at IS NULL
		AND reservation_id IN (SELECT id FROM reservations WHERE state = ? AND watch_hangs)
		AND NOT EXISTS (SELECT 1 FROM inspections i WHERE i.reservation_id = jobs.reservation_id
			AND i.job = jobs.job AND i.kind = ? AND i.requested_by = '' AND i.started_at >= jobs.start_at)`,
		Active, hangKind).Find(&jobs).Error
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		w.unreadable.Clear()
	}
	var checks errgroup.Group
	checks.SetLimit(hangChecks)
	for _, job := range jobs {
		checks.Go(func() error { return w.check(ctx, job) })
	}
	return checks.Wait()
}

// check keeps and announces only a proven deadlock. A job that is merely slow,
// or suspected, or of which a part was not seen, must never get a button that cancels it.
func (w *hangWatch) check(ctx context.Context, job Job) error {
	i := Inspection{Reservation: job.Reservation, Kind: hangKind, Job: job.ID, Owner: job.User, StartedAt: later(w.now(), job.Start)}
	limited, cancel := context.WithTimeout(ctx, inspectionLimit)
	defer cancel()
	report, failure := w.inspections.inspect(limited, job.User, inspect.Request{Kind: hangKind, Job: job.ID})
	if failure != nil {
		// A job that is between two MPI steps, or has none, fails too.
		if _, logged := w.unreadable.LoadOrStore(job.Serial, true); !logged && ctx.Err() == nil {
			w.log.Warn("cannot check a job for deadlock; it will be tried again", "reservation", job.Reservation, "job", job.ID, "error", failure)
		}
		return nil
	}
	if err := i.finish(report, w.now()); err != nil {
		return err
	}
	var result struct{ Verdict string }
	if err := json.Unmarshal(i.Report, &result); err != nil || result.Verdict != "deadlocked" || len(report.Unanswered) > 0 {
		return err
	}
	_, err := w.change(ctx, perch, func(t *txn) (int64, error) { return 0, t.alert(i) })
	return err
}

// alert saves the report, and tells the job's owner and the one who answers for the nodes.
func (t *txn) alert(i Inspection) error {
	var r record
	if err := t.tx.Take(&r, i.Reservation).Error; err != nil {
		return err
	}
	if err := t.tx.Create(&i).Error; err != nil {
		return err
	}
	if err := t.auditInspection("deadlock_found", i); err != nil {
		return err
	}
	m := message{Kind: NoticeHang, ReservationID: r.ID, InspectionID: i.ID, Detail: i.Summary}
	return t.send(m, slices.Compact([]string{i.Owner, r.Owner})...)
}
