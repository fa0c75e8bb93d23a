package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
)

// Occupancy compares what a reservation has paid for with what its jobs used.
type Occupancy struct {
	Reservation int64
	Project     string
	// Paid and Busy end at the present. Busy never exceeds Paid, so jobs that
	// share nodes count for no more than the reservation.
	Paid, Busy accounting.Usage
	// saved is what each release after the start took off the charge.
	saved []accounting.Stretch
}

// Utilisation is in node-seconds. Busy and Idle together were paid for.
type Utilisation struct{ Busy, Idle, Saved int64 }

// Plus is the sum of the two.
func (u Utilisation) Plus(other Utilisation) Utilisation {
	return Utilisation{u.Busy + other.Busy, u.Idle + other.Idle, u.Saved + other.Saved}
}

// Between covers from until just before to. A saving counts whole, at its release.
func (o Occupancy) Between(from, to time.Time) Utilisation {
	u := Utilisation{Busy: o.Busy.NodeSeconds(to) - o.Busy.NodeSeconds(from)}
	u.Idle = o.Paid.NodeSeconds(to) - o.Paid.NodeSeconds(from) - u.Busy
	for _, s := range o.saved {
		if !s.From.Before(from) && s.From.Before(to) {
			u.Saved += accounting.Usage{s}.NodeSeconds(s.To)
		}
	}
	return u
}

// Occupancy returns that of one reservation.
func (b *Broker) Occupancy(ctx context.Context, who Actor, id int64) (Occupancy, error) {
	db := b.db.Read(ctx)
	r, _, err := b.visible(db, who, id)
	if err != nil {
		return Occupancy{}, err
	}
	all, err := occupancies(db, []*record{r}, b.now())
	if err != nil {
		return Occupancy{}, err
	}
	return all[0], nil
}

// Occupancies returns those of the reservations that had nodes during a period:
// a project's or, for an admin who names none, the site's.
func (b *Broker) Occupancies(ctx context.Context, who Actor, project string, from, to time.Time) ([]Occupancy, error) {
	db, now := b.db.Read(ctx), b.now()
	err := b.needAdmin(who, "see the whole site's use")
	if project != "" {
		_, err = b.projectFor(db, who, project, member)
	}
	if err != nil {
		return nil, err
	}
	var all []Occupancy
	var batch []*record
	query := Filter{Project: project, From: from, To: to}.of(db.Where("state IN ?", []State{Scheduled, Active, Releasing, Released, Ended}))
	err = query.FindInBatches(&batch, MaxPage, func(*gorm.DB, int) error {
		some, err := occupancies(db, batch, now)
		all = append(all, some...)
		return err
	}).Error
	return all, err
}

func idsOf(records []*record) []int64 {
	ids := make([]int64, len(records))
	for i, r := range records {
		ids[i] = r.ID
	}
	return ids
}

// jobsOf loads the jobs of some reservations.
func jobsOf(db *gorm.DB, ids []int64) (map[int64][]Job, error) {
	var rows []Job
	err := db.Select("reservation_id", "nodes", "start_at", "end_at").Where("reservation_id IN ?", ids).Find(&rows).Error
	jobs := map[int64][]Job{}
	for _, j := range rows {
		jobs[j.Reservation] = append(jobs[j.Reservation], j)
	}
	return jobs, err
}

func occupancies(db *gorm.DB, records []*record, now time.Time) ([]Occupancy, error) {
	jobs, err := jobsOf(db, idsOf(records))
	if err != nil {
		return nil, err
	}
	saved, err := savingsOf(db, records)
	all := make([]Occupancy, len(records))
	for i, r := range records {
		paid := r.Book.Usage.Cap(now, 0)
		all[i] = Occupancy{Reservation: r.ID, Project: r.Project, Paid: paid, Busy: busy(paid, jobs[r.ID], now), saved: saved[r.ID]}
	}
	return all, err
}

// busy is how many of the nodes that were paid for had jobs on them.
func busy(paid accounting.Usage, jobs []Job, now time.Time) accounting.Usage {
	changes := map[int64]int{}
	for _, s := range paid {
		changes[s.From.Unix()], changes[s.To.Unix()] = 0, 0
	}
	for _, j := range jobs {
		changes[j.Start.Unix()] += j.Nodes
		changes[later(j.Start, cmp.Or(j.End, now)).Unix()] -= j.Nodes
	}
	var used accounting.Usage
	moments, nodes := slices.Sorted(maps.Keys(changes)), 0
	for i := 0; i+1 < len(moments); i++ {
		nodes += changes[moments[i]]
		from, to := time.Unix(moments[i], 0).UTC(), time.Unix(moments[i+1], 0).UTC()
		if n := min(nodes, paid.At(from)); n > 0 {
			used = append(used, accounting.Stretch{From: from, To: to, Nodes: n})
		}
	}
	return used
}
