package broker

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"perch/scheduler"
)

// recordOverlap is how far each reading of the scheduler's job records reaches
// back into the last, since records come late and clocks differ.
const recordOverlap = time.Minute

// readJobRecords returns, by handle, the jobs that run in the reservations or
// have ended since this leader last read them. It is nil if that is unknown.
func (t *tick) readJobRecords(ctx context.Context, records []*record) map[string][]scheduler.JobRecord {
	now := t.now()
	var handles []string
	since := now
	for _, r := range records {
		if r.Book.Held.Handle != "" && !now.Before(r.Start) {
			handles = append(handles, r.Book.Held.Handle)
			since = earlier(since, later(r.Start, t.term.recordsReadAt))
			since = earlier(since, cmp.Or(r.Book.Unseen.From, since))
		}
	}
	ran := map[string][]scheduler.JobRecord{}
	if len(handles) == 0 {
		return ran
	}
	all, err := t.scheduler.JobsIn(ctx, handles, since.Add(-recordOverlap))
	if t.warn(ctx, "cannot read the records of the reservations' jobs", err); err != nil {
		return nil
	}
	for _, j := range all {
		if len(j.Nodes) > 0 && j.State != scheduler.Pending {
			j.Start, j.End = wholeSecond(j.Start), wholeSecond(j.End)
			ran[j.Reservation] = append(ran[j.Reservation], j)
		}
	}
	return ran
}

// endOf is when a job stopped, or zero if it runs.
func endOf(j scheduler.JobRecord, now time.Time) time.Time {
	if j.Outcome == "" && j.State != scheduler.Ending {
		return time.Time{}
	}
	return later(j.Start, earlier(cmp.Or(j.End, now), now))
}

// runsIn lists what a look shows of the jobs that have run in a reservation.
func (l *look) runsIn(r *record) []Job {
	var runs []Job
	listed := map[string]bool{}
	add := func(j scheduler.JobRecord, recorded bool) {
		listed[j.ID] = true
		run := Job{
			Reservation: r.ID, ID: j.ID, Name: storable(j.Name), User: storable(j.User), Nodes: len(j.Nodes), Start: later(wholeSecond(j.Start), r.Start),
			Recorded: recorded, WorkDir: storable(j.WorkDir), Outcome: j.Outcome, ExitCode: j.ExitCode, Signal: j.Signal,
		}
		if end := endOf(j, l.at); !end.IsZero() {
			run.End = later(end, run.Start)
		}
		for _, path := range j.Output {
			run.Output = append(run.Output, storable(path))
		}
		runs = append(runs, run)
	}
	for _, j := range l.ran[r.Book.Held.Handle] {
		add(j, true)
	}
	for _, j := range l.inside[r.Book.Held.Handle] {
		if j.State == scheduler.Running && !listed[j.ID] {
			add(scheduler.JobRecord{Job: j}, false)
		}
	}
	return runs
}

type jobKey struct {
	reservation int64
	id          string
}

// saveJobRecords stores the jobs that have begun, changed or ended since the last look.
func (t *tick) saveJobRecords(ctx context.Context, records []*record, l *look) error {
	var open []Job
	if err := t.db.Read(ctx).Where("end_at IS NULL").Find(&open).Error; err != nil {
		return err
	}
	gone := map[int64]Job{}
	for _, j := range open {
		gone[j.Serial] = j
	}
	var runs []Job
	for _, r := range records {
		runs = append(runs, l.runsIn(r)...)
	}
	stored, err := t.storedRuns(ctx, runs)
	if err != nil {
		return err
	}
	var begun, changed []Job
	for _, run := range runs {
		was, known := sameRun(stored[jobKey{run.Reservation, run.ID}], run, gone)
		delete(gone, was.Serial)
		if run = run.keeping(was); !known {
			begun = append(begun, run)
		} else if !reflect.DeepEqual(run, was) {
			changed = append(changed, run)
		}
	}
	if len(begun)+len(changed)+len(gone) > 0 {
		_, err = t.change(ctx, perch, func(t *txn) (int64, error) { return 0, t.saveRuns(begun, changed, slices.Collect(maps.Keys(gone))) })
	}
	if err == nil && l.ran != nil {
		t.term.recordsReadAt = l.at
	}
	return err
}

func (t *tick) storedRuns(ctx context.Context, runs []Job) (map[jobKey][]Job, error) {
	stored, seen := map[jobKey][]Job{}, map[int64]bool{}
	for some := range slices.Chunk(runs, 5000) {
		reservations, ids := make([]int64, len(some)), make([]string, len(some))
		for i, run := range some {
			reservations[i], ids[i] = run.Reservation, run.ID
		}
		var rows []Job
		if err := t.db.Read(ctx).Where("reservation_id IN ? AND job IN ?", slices.Compact(reservations), ids).Find(&rows).Error; err != nil {
			return nil, err
		}
		for _, row := range rows {
			if key := (jobKey{row.Reservation, row.ID}); !seen[row.Serial] {
				stored[key], seen[row.Serial] = append(stored[key], row), true
			}
		}
	}
	return stored, nil
}

// sameRun finds a run among the stored ones of its job, which has several if it
// was requeued. A scheduler moves the start of one whose nodes had to boot.
func sameRun(stored []Job, run Job, open map[int64]Job) (Job, bool) {
	i := slices.IndexFunc(stored, func(j Job) bool { return j.Start.Equal(run.Start) })
	if i < 0 {
		i = slices.IndexFunc(stored, func(j Job) bool { return open[j.Serial].Serial != 0 })
	}
	if i < 0 {
		return Job{}, false
	}
	return stored[i], true
}

// keeping fills in what the scheduler has forgotten since was was stored.
func (j Job) keeping(was Job) Job {
	if j.Serial = was.Serial; was.Recorded {
		j.Recorded, j.WorkDir = true, cmp.Or(was.WorkDir, j.WorkDir)
		// Later records only guess at the path, on some versions.
		if was.Output != nil && (j.Output == nil || j.Outcome != "" && was.Outcome != "") {
			j.Output = was.Output
		}
	}
	return j
}

func (t *txn) saveRuns(begun, changed []Job, gone []int64) error {
	for _, j := range changed {
		if err := t.tx.Save(&j).Error; err != nil {
			return err
		}
	}
	for some := range slices.Chunk(gone, 5000) {
		// With no record of their end, they ran when the reservation was last seen.
		err := t.tx.Exec(`UPDATE jobs SET end_at = (SELECT CASE WHEN seen_at > jobs.start_at THEN seen_at ELSE jobs.start_at END
			FROM reservations WHERE id = jobs.reservation_id) WHERE id IN ?`, some).Error
		if err != nil {
			return err
		}
	}
	return t.tx.CreateInBatches(begun, 500).Error
}
