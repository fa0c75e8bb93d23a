package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"perch/inspect"
)

const (
	// outputLimit gives up on a file system that hangs.
	outputLimit = time.Minute
	// outputAuditEvery keeps an admin who follows a job from flooding the trail.
	outputAuditEvery = time.Hour
)

// outputReaders counts the readings under way for each actor. Each is a process
// on this host, so the count is the process's and not a Broker's.
var outputReaders = tally{count: map[string]int{}}

type tally struct {
	sync.Mutex
	count map[string]int
}

func (t *tally) add(name string, n int) int {
	t.Lock()
	defer t.Unlock()
	t.count[name] += n
	return t.count[name]
}

// Output reads the end of a job's output as the job's owner, for that owner and
// admins. Nothing is stored, but an admin's reading is audited.
func (b *Broker) Output(ctx context.Context, who Actor, reservation int64, job string, options inspect.OutputOptions) (output inspect.Output, err error) {
	reading := &txn{Broker: b, tx: b.db.Read(ctx), who: who, now: b.now()}
	r, err := b.usable(reading.tx, who, reservation)
	if err != nil {
		return output, err
	}
	task := Task{Kind: "output", Job: job}
	if task.Options, err = json.Marshal(options); err != nil {
		return output, err
	}
	if job == "" {
		return output, invalid("name the job whose output to read")
	}
	request, err := reading.requestFor(r, task)
	if err != nil {
		return output, err
	}
	owner, err := reading.inspectionOwner(r, job, jobCheck{})
	if err != nil {
		return output, err
	}
	defer outputReaders.add(who.Name, -1)
	if outputReaders.add(who.Name, 1) > maxInspections {
		return output, refuse(TooBusy, "too_many_inspections", "%s is reading %d outputs already", who.Name, maxInspections).hint("try again in a moment")
	}
	if owner != who.Name {
		if err := reading.auditOutput(ctx, r, fmt.Sprintf("job %s, as %s", job, owner)); err != nil {
			return output, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, outputLimit)
	defer cancel()
	report, err := b.inspections.inspect(ctx, owner, request)
	if err != nil {
		return output, refuse(Conflict, "no_output", "%v", err)
	}
	encoded, err := json.Marshal(report)
	err = cmp.Or(err, json.Unmarshal(encoded, &output))
	return output, err
}

func (t *txn) auditOutput(ctx context.Context, r *record, detail string) error {
	const action = "output_read"
	var lately int64
	err := t.tx.Model(&Event{}).Where("reservation_id = ? AND action = ? AND actor = ? AND detail = ? AND at > ?",
		r.ID, action, t.who.Name, detail, t.now.Add(-outputAuditEvery).Unix()).Count(&lately).Error
	if err != nil || lately > 0 {
		return err
	}
	_, err = t.change(ctx, Actor{Name: t.who.Name, Via: t.who.Via}, func(t *txn) (int64, error) {
		return 0, t.audit(action, r.Project, r.ID, detail)
	})
	return err
}
