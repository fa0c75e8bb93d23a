package mpilib

import "perch/inspect/internal/hang/mpi/mpistate"

// An addressLayout describes MPIDI_av_table_t, which holds a UCX endpoint for
// each rank of the world.
type addressLayout struct {
	length, entries int
	// stride is set if endpoints are made on first use. Otherwise it is inferred
	// from the full table.
	stride int
}

// destination returns the world rank that an endpoint leads to.
func (m *mpich) destination(endpoint uint64) int {
	if m.queues.endpoints == nil {
		m.queues.endpoints = m.findEndpoints()
	}
	if rank, ok := m.queues.endpoints[endpoint]; ok {
		return rank
	}
	return mpistate.Unknown
}

// findEndpoints recognises the table by its length, and by its entries being
// endpoints of the worker.
func (m *mpich) findEndpoints() map[uint64]int {
	const widest = 1024
	l := m.layout.addresses
	for _, table := range m.data.pointers() {
		if m.read(table+uint64(l.length), 4).int(0) != m.worldSize {
			continue
		}
		first, last := wordSize, widest
		if l.stride != 0 {
			first, last = l.stride, l.stride
		}
		for stride := first; stride <= last; stride += wordSize {
			if ranks := m.endpointsAt(table+uint64(l.entries), stride); len(ranks) > 0 {
				return ranks
			}
		}
	}
	return map[uint64]int{}
}

func (m *mpich) endpointsAt(entries uint64, stride int) map[uint64]int {
	ranks := map[uint64]int{}
	for rank := range m.worldSize {
		entry := m.read(entries+uint64(rank*stride), wordSize)
		endpoint := entry.word(0)
		if entry != nil && endpoint == 0 && m.layout.addresses.stride != 0 {
			continue
		}
		if _, twice := ranks[endpoint]; twice || !m.queues.ucx.owns(endpoint) {
			return nil
		}
		ranks[endpoint] = rank
	}
	return ranks
}
