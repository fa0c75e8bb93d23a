package mpilib

import (
	"bytes"

	"perch/inspect/internal/hang/mpi/mpistate"
)

// ob1 is the component that does Open MPI's matching in software.
type ob1 struct{ *openMPI }

// Offsets in opal_free_list_t, and the size of the header of each of its chunks.
const (
	poolPerChunk  = 96
	poolTotal     = 88
	poolItemSize  = 112
	poolAlignment = 120
	poolChunks    = 256
	poolSize      = 352
	poolHeader    = 56
)

// Offsets in a request. Those that follow the convertor, whose size depends on
// the build, are counted from the end of mca_pml_base_request_t.
const (
	ob1Done     = 160
	ob1Kind     = 168
	ob1Comm     = 176
	ob1Datatype = 184

	ob1Buffer   = -40
	ob1Count    = -32
	ob1Peer     = -24
	ob1Tag      = -20
	ob1Sequence = -8
	ob1Matched  = 66

	ob1Sends = 1 // the kind
)

func (o *ob1) Pending() ([]Request, error) {
	var list []Request
	for _, pool := range []string{"mca_pml_base_recv_requests", "mca_pml_base_send_requests"} {
		items, err := o.poolItems(o.address(pool))
		if err != nil {
			return nil, err
		}
		for _, b := range items {
			if b.int(ompiRequestState) != ompiActive || b.int(ob1Done) != 0 {
				continue
			}
			r, ok := o.decode(b)
			if !ok {
				return nil, ErrChanged
			}
			list = append(list, r)
		}
	}
	return list, nil
}

// poolItems returns every request of a pool, in use or not.
func (o *ob1) poolItems(address uint64) ([]block, error) {
	pool := o.object(address, "opal_free_list_t")
	align := pool.int(poolAlignment)
	if len(pool) != poolSize || align < 1 {
		return nil, errLayout
	}
	if pool.word(poolTotal) > MaxRequests {
		return nil, errTooMany
	}
	chunks, err := o.ring(address+poolChunks+ompiListSentinel, ompiListNext)
	if err != nil {
		return nil, err
	}
	roundUp := func(n uint64) uint64 { return (n + uint64(align) - 1) / uint64(align) * uint64(align) }
	stride, perChunk := int(roundUp(uint64(pool.int(poolItemSize)))), pool.int(poolPerChunk)
	// Only the first chunk has a size of its own.
	count := pool.int(poolTotal) - perChunk*(len(chunks)-1)
	var items []block
	for _, chunk := range chunks {
		b := o.read(roundUp(chunk+poolHeader), count*stride)
		if b == nil || stride < ompiRequestSize || perChunk < 1 {
			return nil, ErrChanged
		}
		for i := range count {
			item := b.slice(i*stride, stride)
			if o.ancestor(item.word(0), "ompi_request_t") != ompiRequestSize {
				return nil, errLayout
			}
			items = append(items, item.slice(0, min(stride, o.class(item.word(0)).size)))
		}
		count = perChunk
	}
	return items, nil
}

func (o *ob1) request(address uint64) (Request, bool) {
	return o.decode(o.object(address, "mca_pml_base_request_t"))
}

func (o *ob1) decode(b block) (Request, bool) {
	end := o.ancestor(b.word(0), "mca_pml_base_request_t")
	kind := mpistate.Receive
	if b.int(ob1Kind) == ob1Sends {
		kind = mpistate.Send
	}
	v, peer := o.view(b.word(ob1Comm)), b.int(end+ob1Peer)
	r := Request{
		Op:     o.envelope(kind, v, peer, b.int(end+ob1Tag)),
		Buffer: b.word(end + ob1Buffer), Serial: 1 + b.word(end+ob1Sequence), Digest: digest(b),
	}
	if size := o.TypeSize(b.word(ob1Datatype)); size >= 0 {
		r.Bytes = size * int64(b.word(end+ob1Count))
	}
	if kind == mpistate.Receive {
		r.Match = matchOf(b.unsigned(end+ob1Matched, 1) != 0)
	}
	return r, end > ob1Comm && (v == nil || r.Peer != mpistate.Unknown)
}

// Offsets from the end of mca_pml_ob1_comm_t and of its record of one peer,
// and in a fragment that has arrived.
const (
	ob1Peers      = -24
	ob1PeerCount  = -16
	ob1Unexpected = -ompiListSize

	fragmentHeader    = 56
	fragmentSource    = fragmentHeader + 4
	fragmentTag       = fragmentHeader + 8
	fragmentOffered   = fragmentHeader + 16
	fragmentMatchSize = 14
	fragmentEager     = 0x41 // the header's type
)

func (o *ob1) Unexpected() ([]mpistate.Op, error) {
	var list []mpistate.Op
	for _, comm := range o.communicators() {
		state := o.matchingOf(comm)
		peers := o.read(state.word(len(state)+ob1Peers), min(state.int(len(state)+ob1PeerCount), maxRanks)*wordSize)
		if comm == o.world && len(peers) != o.worldSize*wordSize {
			return nil, errLayout
		}
		for offset, peer := range peers.pointers() {
			ops, err := o.arrivals(comm, offset/wordSize, peer)
			if err != nil {
				return nil, err
			}
			list = append(list, ops...)
		}
	}
	return list, nil
}

// matchingOf finds ob1's part of a communicator, whose place depends on the build.
func (o *ob1) matchingOf(comm uint64) block {
	for offset, address := range o.object(comm, "ompi_communicator_t").pointers() {
		if offset > o.layout.groups {
			if b := o.object(address, "mca_pml_ob1_comm_t"); b != nil {
				return b
			}
		}
	}
	return nil
}

func (o *ob1) arrivals(comm uint64, source int, peer uint64) ([]mpistate.Op, error) {
	queue := peer + uint64(len(o.object(peer, "mca_pml_ob1_comm_proc_t"))+ob1Unexpected)
	if o.object(queue, "opal_list_t") == nil {
		return nil, errLayout
	}
	fragments, err := o.ring(queue+ompiListSentinel, ompiListNext)
	var list []mpistate.Op
	for _, address := range fragments {
		b := o.object(address, "mca_pml_ob1_recv_frag_t")
		if b == nil || b.int(fragmentSource) != source {
			return nil, ErrChanged
		}
		op := o.envelope(mpistate.Receive, o.view(comm), source, b.int(fragmentTag))
		if op.Bytes = int64(b.word(fragmentOffered)); b.unsigned(fragmentHeader, 1) == fragmentEager {
			op.Bytes = o.eagerSize(b)
		}
		list = append(list, op)
	}
	return list, err
}

// eagerSize finds the fragment's one segment, which begins with its header again.
func (o *ob1) eagerSize(fragment block) int64 {
	const countBefore = 3 * wordSize
	header := fragment.slice(fragmentHeader, fragmentMatchSize)
	for offset, data := range fragment.pointers() {
		if fragment.word(offset-countBefore) == 1 && bytes.Equal(o.read(data, fragmentMatchSize), header) {
			return int64(fragment.word(offset+wordSize)) - fragmentMatchSize
		}
	}
	return mpistate.Unknown
}
