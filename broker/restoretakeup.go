package broker

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"perch/scheduler"
)

// What was approved after a backup is in the scheduler and not in the records.
// A restore notes each such reservation, and the next approval of the same terms
// takes it up, with its jobs, instead of booking the nodes again.

// UnrecordedReservation is a reservation that was most likely approved after the backup.
type UnrecordedReservation struct {
	Name  string    `json:"name" gorm:"primaryKey"`
	Users []string  `json:"users" gorm:"serializer:json"`
	Nodes int       `json:"nodes"`
	Start time.Time `json:"start" gorm:"column:start_at;serializer:epoch"`
	End   time.Time `json:"end" gorm:"column:end_at;serializer:epoch"`
	// Request is the pending request that now has its terms, or 0 if the backup has none.
	Request int64 `json:"request,omitzero" gorm:"-"`
	// Partition is what a new request must name to take it up. Empty is the site's own.
	Partition string `json:"partition,omitzero" gorm:"-"`
	// Partitions are those that have all of its nodes.
	Partitions []string `json:"-" gorm:"serializer:json"`
}

// madeFor returns the id that giveName wrote into a name, or 0.
func madeFor(name string) int64 {
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, namePrefix), "-")
	id, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return id
}

// noteUnrecorded stores the reservations that have a name like Perch's and no
// record, or only a pending one that an earlier restore has given the name.
func (t *txn) noteUnrecorded(l *look) ([]UnrecordedReservation, error) {
	if err := t.tx.Exec("DELETE FROM unrecorded_reservations").Error; err != nil {
		return nil, err
	}
	unrecorded := []UnrecordedReservation{}
	for _, name := range slices.Sorted(maps.Keys(l.named)) {
		have := l.named[name][0]
		if !strings.HasPrefix(name, namePrefix) || name != storable(name) || !have.End.After(t.now) {
			continue
		}
		var namesakes []*record
		if err := t.tx.Where("id IN (SELECT reservation_id FROM scheduler_names WHERE name = ?)", name).Find(&namesakes).Error; err != nil {
			return nil, err
		}
		u := UnrecordedReservation{Name: name, Users: have.Users, Nodes: len(have.Nodes), Start: have.Start, End: have.End, Partitions: l.partitionsOf(have)}
		if len(namesakes) > 0 {
			if r := namesakes[0]; r.State != Pending || r.SchedulerName != name {
				continue
			}
			u.Request = namesakes[0].ID
		}
		if !slices.Contains(u.Partitions, t.partition) {
			u.Partition = have.Partition
		}
		if err := t.tx.Create(&u).Error; err != nil {
			return nil, err
		}
		unrecorded = append(unrecorded, u)
	}
	return unrecorded, nil
}

// partitionsOf lists the partitions that have every node of a reservation.
func (l *look) partitionsOf(have scheduler.Reservation) []string {
	counts := map[string]int{}
	for _, node := range l.nodes {
		if slices.Contains(have.Nodes, node.Name) {
			for _, partition := range node.Partitions {
				counts[partition]++
			}
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < len(have.Nodes) })
	return slices.Sorted(maps.Keys(counts))
}

// offerTakeUp gives a request the terms of the reservation that was made for it
// after the backup, if there is one, so that approving it again takes that up.
func (t *txn) offerTakeUp(r *record, unrecorded []UnrecordedReservation) ([]happening, error) {
	// The owner tells it from another installation's reservation of the same number.
	i := slices.IndexFunc(unrecorded, func(u UnrecordedReservation) bool {
		return u.Request == 0 && madeFor(u.Name) == r.ID && u.Nodes > 0 && slices.Contains(u.Users, r.Owner)
	})
	if i < 0 {
		return nil, nil
	}
	u := &unrecorded[i]
	u.Request = r.ID
	if r.State != Pending {
		r.reopen()
	}
	r.SchedulerName, r.Users, r.Nodes, r.Start, r.End = u.Name, u.Users, u.Nodes, u.Start, u.End
	if u.Partition != "" && !slices.Contains(u.Partitions, r.Partition) {
		r.Partition = u.Partition
	}
	// Its jobs may be running, so it can be approved until its end.
	r.Book.Asap, r.Book.NamedEnd = true, true
	news := happened("reopened", "", "the scheduler holds %s for it, made after the backup: %s; approving it takes that up, and denying it gives the nodes back",
		u.Name, t.describe(r))
	return []happening{news}, t.claimName(r)
}

// toTakeUp names the unrecorded reservation that has r's terms, or else is empty.
func (t *txn) toTakeUp(r *record) (name string, err error) {
	var candidates []UnrecordedReservation
	if err := t.tx.Where("nodes = ? AND end_at = ?", r.Nodes, r.End.Unix()).
		Where("name NOT IN (SELECT name FROM scheduler_names WHERE reservation_id <> ?)", r.ID).Order("name").Find(&candidates).Error; err != nil {
		return "", fmt.Errorf("look for a reservation to take up: %w", err)
	}
	for _, u := range candidates {
		sameStart := u.Start.Equal(r.Start) || !u.Start.After(t.now) && !r.Start.After(t.now)
		if sameStart && slices.Contains(u.Users, r.Owner) && slices.Contains(u.Partitions, r.Partition) && (name == "" || u.Name == r.SchedulerName) {
			name = u.Name
		}
	}
	return name, nil
}

// takeUpOrName gives an approved reservation its name in the scheduler: that of
// an unrecorded one with the same terms, or else a new one.
func (t *txn) takeUpOrName(r *record) error {
	taken, err := t.toTakeUp(r)
	if err != nil {
		return err
	}
	// A name that the record had and does not keep is a leftover from now on.
	if err := t.tx.Delete(&UnrecordedReservation{}, "name IN ?", []string{r.SchedulerName, taken}).Error; err != nil {
		return err
	}
	if taken == "" {
		return t.giveName(r)
	}
	r.SchedulerName = taken
	return t.claimName(r)
}

// withoutTakeUp leaves out of a pool what r would take up, which is no clash.
func (t *txn) withoutTakeUp(pool Pool, r *record) (Pool, error) {
	name, err := t.toTakeUp(r)
	i := slices.IndexFunc(pool.Uses, func(u Use) bool {
		return u.Reservation == 0 && !u.Job && !u.Maintenance && u.Nodes == r.Nodes && u.End.Equal(r.End)
	})
	if name != "" && i >= 0 {
		pool.Uses = slices.Delete(slices.Clone(pool.Uses), i, i+1)
	}
	return pool, err
}

func (t *txn) claimName(r *record) error {
	return t.tx.Exec("INSERT INTO scheduler_names (name, reservation_id) VALUES (?, ?) ON CONFLICT DO NOTHING", r.SchedulerName, r.ID).Error
}
