package broker

import (
	"cmp"
	"slices"
	"time"

	"perch/scheduler"
)

// obstacles indexes what can keep a reservation's jobs off a node.
type obstacles struct {
	down        map[string]bool
	closed      map[string][]string                 // each node's partitions that start no jobs
	maintenance map[string][]*scheduler.Reservation // by node
	// occupied holds, for each node that has jobs, the handles of their reservations.
	occupied map[string][]string
}

func indexObstacles(reservations []scheduler.Reservation, jobs []scheduler.Job, nodes []scheduler.Node) obstacles {
	o := obstacles{map[string]bool{}, map[string][]string{}, map[string][]*scheduler.Reservation{}, map[string][]string{}}
	for _, n := range nodes {
		if n.Down {
			o.down[n.Name] = true
		}
		if len(n.Closed) > 0 {
			o.closed[n.Name] = n.Closed
		}
	}
	for i, r := range reservations {
		if r.Maintenance {
			for _, node := range r.Nodes {
				o.maintenance[node] = append(o.maintenance[node], &reservations[i])
			}
		}
	}
	for _, j := range jobs {
		if j.State == scheduler.Running {
			for _, node := range j.Nodes {
				if !slices.Contains(o.occupied[node], j.Reservation) {
					o.occupied[node] = append(o.occupied[node], j.Reservation)
				}
			}
		}
	}
	return o
}

// inService reports whether a node can be reserved in a partition.
func (o obstacles) inService(n scheduler.Node, partition string) bool {
	return !n.Down && slices.Contains(n.Partitions, partition) && !slices.Contains(n.Closed, partition)
}

// hindrance says why no job of the reservation with that handle can start on a node now, or is empty.
func (o obstacles) hindrance(node, partition, handle string, now time.Time) string {
	switch {
	case slices.ContainsFunc(o.maintenance[node], func(m *scheduler.Reservation) bool {
		return m.Handle != handle && occursIn(*m, now, now.Add(time.Second))
	}):
		return "the site has reserved nodes for maintenance"
	case slices.Contains(o.closed[node], partition):
		return "the partition is closed"
	case o.down[node]:
		return "nodes are down or drained"
	case slices.ContainsFunc(o.occupied[node], func(other string) bool { return other != handle }):
		return "jobs from outside it still hold nodes"
	}
	return ""
}

// maintenanceOn lists the maintenance that has some of a reservation's nodes, at any time.
func (o obstacles) maintenanceOn(have scheduler.Reservation) (all []*scheduler.Reservation) {
	for _, node := range have.Nodes {
		for _, m := range o.maintenance[node] {
			if m.Handle != have.Handle && !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}

// nextMaintenance is the first moment of a period at which maintenance has one of
// the nodes, or zero. The reservation with that handle does not count.
func (o obstacles) nextMaintenance(nodes []string, handle string, from, to time.Time) (first time.Time) {
	for _, m := range o.maintenanceOn(scheduler.Reservation{Handle: handle, Nodes: nodes}) {
		for start := range m.During(from, to) {
			first = earlier(cmp.Or(first, to), later(start, from))
			break
		}
	}
	return first
}

// occursIn reports whether any occurrence of a reservation overlaps a period.
func occursIn(r scheduler.Reservation, from, to time.Time) bool {
	for range r.During(from, to) {
		return true
	}
	return false
}
