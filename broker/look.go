package broker

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"perch/scheduler"
)

// patience is how long a person's call waits for the scheduler.
const patience = 5 * time.Second

// maxJobChecks is how many people's calls may list the jobs at once, so that a
// runaway script cannot swamp the scheduler.
const maxJobChecks = 4

// recovery is how long a restarted scheduler may lack nodes: until they have
// reported back to it, Slurm calls them busy.
const recovery = 2 * time.Minute

// look is the scheduler's whole state at one moment. It is never changed.
type look struct {
	at           time.Time
	reservations []scheduler.Reservation
	jobs         []scheduler.Job
	nodes        []scheduler.Node
	// recovering: the scheduler was silent a moment ago, so its "no" is not final.
	recovering bool
	cluster    string // its name, if a record had yet to learn it

	named  map[string][]scheduler.Reservation // where names are labels, one can repeat
	inside map[string][]scheduler.Job         // by handle, without those that are ending
	sizes  map[string]int                     // how many nodes each partition has
	obstacles

	// The rest is only in the reconciler's looks.
	leadingSince time.Time
	ran          map[string][]scheduler.JobRecord // by handle; nil if unknown
	jobLimits    map[string]scheduler.Limits      // by job, for those that are to be lengthened
}

func newLook(at time.Time, reservations []scheduler.Reservation, jobs []scheduler.Job, nodes []scheduler.Node) *look {
	l := &look{
		at: at, reservations: reservations, jobs: jobs, nodes: nodes, obstacles: indexObstacles(reservations, jobs, nodes),
		named: map[string][]scheduler.Reservation{}, inside: map[string][]scheduler.Job{}, sizes: map[string]int{},
	}
	for i := range reservations {
		r := &reservations[i]
		r.Start, r.End = wholeSecond(r.Start), wholeSecond(r.End)
		l.named[r.Name] = append(l.named[r.Name], *r)
	}
	for _, j := range jobs {
		if j.Reservation != "" && j.State != scheduler.Ending {
			l.inside[j.Reservation] = append(l.inside[j.Reservation], j)
		}
	}
	for _, n := range nodes {
		for _, partition := range n.Partitions {
			l.sizes[partition]++
		}
	}
	return l
}

// find returns the scheduler's reservation for a record.
func (l *look) find(r *record) (scheduler.Reservation, bool) {
	return l.findNamed(r.SchedulerName, r.Book.Held.Handle)
}

// findNamed picks among namesakes the one with that handle, or else the first.
func (l *look) findNamed(name, handle string) (scheduler.Reservation, bool) {
	namesakes := l.named[name]
	if len(namesakes) == 0 {
		return scheduler.Reservation{}, false
	}
	return namesakes[max(0, slices.IndexFunc(namesakes, func(have scheduler.Reservation) bool { return have.Handle == handle }))], true
}

// lastLook spares the scheduler a read for each quote.
type lastLook struct {
	atomic.Pointer[look]
	turn chan struct{} // one person's call reads at a time
	// silentAt is the Unix time of the last read that failed.
	silentAt atomic.Int64
}

// observe reads the scheduler: three listings, however much it holds. It
// fails if the records belong to another cluster.
func (b *Broker) observe(ctx context.Context, records ...*record) (_ *look, err error) {
	defer func() {
		if err != nil {
			b.lastLook.silentAt.Store(b.now().Unix())
		}
	}()
	nodes, err := b.scheduler.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	jobs, err := b.scheduler.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	reservations, err := b.scheduler.Reservations(ctx)
	if err != nil {
		return nil, err
	}
	l := newLook(b.now(), reservations, jobs, nodes)
	if err := b.identify(ctx, l, records); err != nil {
		return nil, err
	}
	l.recovering = l.at.Sub(time.Unix(b.lastLook.silentAt.Load(), 0)).Abs() < recovery
	b.lastLook.Store(l)
	return l, nil
}

// recentLook returns a look no older than a poll.
func (b *Broker) recentLook(ctx context.Context) (*look, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case b.lastLook.turn <- struct{}{}:
		defer func() { <-b.lastLook.turn }()
	case <-ctx.Done():
		return nil, silentScheduler()
	}
	if l := b.lastLook.Load(); l != nil && b.now().Sub(l.at).Abs() <= b.poll {
		return l, nil
	}
	// One reservation is enough to tell the cluster by.
	var witness []*record
	err := b.db.Read(ctx).Where("state IN ? AND end_at > ?", []State{Scheduled, Active}, b.now().Unix()).Limit(1).Find(&witness).Error
	if err != nil {
		return nil, err
	}
	l, err := b.observe(ctx, witness...)
	if err != nil {
		b.log.Warn("cannot read the scheduler", "error", err)
		return nil, silentScheduler()
	}
	return l, nil
}

func silentScheduler() *Refusal {
	return refuse(Unavailable, "scheduler_unavailable", "the scheduler does not answer").hint("try again in a minute; if it lasts, tell the admins")
}

// jobCheck is the jobs in one reservation, unless the scheduler was silent.
type jobCheck struct {
	jobs  []scheduler.Job
	known bool
}

// jobsInside asks the scheduler afresh, before a change's transaction. It never
// fails: the transaction finds out for itself if the actor has no business here.
func (b *Broker) jobsInside(ctx context.Context, who Actor, id int64) jobCheck {
	r, _, err := b.visible(b.db.Read(ctx), who, id)
	if err != nil || r.Book.Held.Handle == "" || !r.State.holds() {
		return jobCheck{}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case b.jobChecks <- struct{}{}:
		defer func() { <-b.jobChecks }()
	case <-ctx.Done():
		return jobCheck{}
	}
	jobs, err := b.scheduler.Jobs(ctx)
	if err == nil {
		err = b.checkClusterOf(ctx, r)
	}
	if err != nil {
		b.log.Warn("cannot list the jobs of a reservation", "reservation", id, "error", err)
		return jobCheck{}
	}
	return jobCheck{known: true, jobs: slices.DeleteFunc(jobs, func(j scheduler.Job) bool {
		return j.Reservation != r.Book.Held.Handle || j.State == scheduler.Ending
	})}
}

// busyNodes lists the nodes of the jobs that run, some perhaps twice.
func busyNodes(jobs []scheduler.Job) []string {
	var nodes []string
	for _, j := range jobs {
		if j.State == scheduler.Running {
			nodes = append(nodes, j.Nodes...)
		}
	}
	return nodes
}

func anyRunning(jobs []scheduler.Job) bool {
	return slices.ContainsFunc(jobs, func(j scheduler.Job) bool { return j.State == scheduler.Running })
}
