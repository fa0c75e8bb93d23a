package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/scheduler"
)

// An extension moves the time limits of running jobs too. Perch sets them as an
// operator, whom the scheduler lets past the site's limits, so it keeps to them itself.

// limitSlack allows for time limits being kept in whole minutes.
const limitSlack = time.Minute

// notExtended is the jobs that an extension left short, and the Problem that says
// so until they have ended.
type notExtended struct {
	Jobs    []string `json:"jobs"`
	Problem string   `json:"problem"`
}

// readJobLimits returns the site's limits on the jobs that an extension is to
// lengthen, by id. One whose limits could not be read is left out.
func (t *tick) readJobLimits(ctx context.Context, records []*record, l *look) map[string]scheduler.Limits {
	all := map[string]scheduler.Limits{}
	for _, r := range records {
		extending, notBefore := r.End.After(r.Book.Held.End) || len(r.Book.JobEnds)+len(r.Book.Sent) > 0, t.began
		if !extending {
			notBefore = notBefore.Add(-limitsLife)
		}
		for _, j := range l.inside[r.Book.Held.Handle] {
			if _, cut := r.Book.CutLimits[cmp.Or(j.Array, j.ID)]; !cut && (!extending || j.State != scheduler.Running) {
				continue
			}
			partition, _, _ := strings.Cut(j.Partition, ",")
			place := scheduler.Place{Partition: cmp.Or(partition, r.Partition), Account: j.Account, QOS: j.QOS, Nodes: max(j.Size, len(j.Nodes))}
			limits, err := t.limitsOf(ctx, j.User, place, notBefore)
			if t.warn(ctx, "cannot read the site's limits", err); err != nil {
				return all
			}
			all[j.ID] = limits
		}
	}
	return all
}

// stretchJobs notes that running jobs' limits are to move by as much as the end
// did, though not past it. The targets are stored, so a repeat does no harm.
func (p *plan) stretchJobs(jobs []scheduler.Job, by time.Duration, end time.Time) {
	book := &p.record.Book
	for _, j := range jobs {
		if j.State != scheduler.Running || j.End.IsZero() || !j.End.Before(end) || p.record.isLeaver(j.User) {
			continue
		}
		book.moveJobEnd(j.ID, earlier(later(wholeSecond(j.End), book.JobEnds[j.ID]).Add(by), end))
	}
}

// jobsToStretch returns the jobs that are short of their targets, which it cuts
// to what the site allows, and forgets the targets of the others.
func (p *plan) jobsToStretch(jobs []scheduler.Job) (late []scheduler.Job) {
	book := &p.record.Book
	targets := book.JobEnds
	book.JobEnds = nil
	var cut, ids []string
	for _, j := range jobs {
		target, due := targets[j.ID]
		if !due || j.End.IsZero() {
			continue
		}
		limits, known := p.look.jobLimits[j.ID]
		if last, rule := p.lastMomentOf(j, limits); !last.IsZero() && target.After(last) {
			target = later(last, wholeSecond(j.End))
			ids, cut = append(ids, j.ID), append(cut, fmt.Sprintf("job %s still ends at %s (%s)", j.ID, p.policy.Moment(target), rule))
		}
		if target.Sub(j.End) >= limitSlack {
			if book.moveJobEnd(j.ID, target); known {
				late = append(late, j)
			}
		}
	}
	if len(cut) > mostNamed {
		cut = append(slices.Clip(cut[:mostNamed]), fmt.Sprintf("and %d more", len(cut)-mostNamed))
	}
	if cut != nil {
		book.NotExtended = notExtended{ids, storable("it was extended, but " + strings.Join(cut, ", "))}
		book.Problem = book.NotExtended.Problem
		p.tell(happened("jobs_not_extended", NoticeJobsNotExtended, "%s", book.Problem))
	}
	if !slices.ContainsFunc(jobs, func(j scheduler.Job) bool { return slices.Contains(book.NotExtended.Jobs, j.ID) }) {
		if book.Problem == book.NotExtended.Problem {
			book.Problem = ""
		}
		book.NotExtended = notExtended{}
	}
	return late
}

// mostNamed is as many jobs as a sentence names.
const mostNamed = 5

// lastMomentOf is the latest end that a job may be given, and why; zero if that is open.
func (p *plan) lastMomentOf(j scheduler.Job, limits scheduler.Limits) (last time.Time, rule string) {
	start := wholeSecond(j.Start)
	if limits.Time > 0 {
		last, rule = start.Add(limits.Time), limits.TimeRule
	}
	at := p.look.nextMaintenance(j.Nodes, j.Reservation, p.now, p.record.Book.Held.End)
	if !at.IsZero() && (last.IsZero() || at.Before(last)) {
		last, rule = start.Add(at.Sub(start).Truncate(limitSlack)), "the site has reserved its nodes for maintenance"
	}
	return last, rule
}
