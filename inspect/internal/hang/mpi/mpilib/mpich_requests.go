package mpilib

import (
	"bytes"
	"cmp"
	"fmt"

	"perch/inspect/internal/hang/mpi/mpistate"
)

// A requestLayout gives offsets in MPIR_Request. They depend on the device and
// its options, so they hold only for requests of exactly this size.
type requestLayout struct {
	size       int
	collective int // the kind of a nonblocking collective
	comm       int
	real       int // the request that a persistent one has started
	ucx        int
	// activeMessages is set if messages within a node bypass UCX.
	activeMessages bool
}

// What all versions of MPIR_Request share.
const (
	mpichKind           = 8
	mpichCounterAddress = 16
	mpichCounter        = 24

	mpichSend           = 1 // the kinds
	mpichReceive        = 2
	mpichPersistentSend = 3
	mpichPersistentRecv = 4
)

// Offsets in a request that MPICH 5 matches itself, and in its extension.
const (
	amSource    = 48
	amTag       = 52
	amInUse     = 248
	amExtension = 456
	amBuffer    = 472
	amCount     = 480
	amDatatype  = 488
	amAddress   = 496 // a send's destination, or a receive's context

	amFlags      = 232
	amUnexpected = 1 << 2
	amMatched    = 1<<6 | 1<<8
)

// MPICH's use of a UCX tag, from the lowest bit: tag, source, context.
const (
	mpichTagField     = 1<<28 - 1
	mpichSourceShift  = 32
	mpichSourceField  = 0xffff << mpichSourceShift
	mpichUCXContextAt = 48
)

// mpichQueues is all of a rank's requests.
type mpichQueues struct {
	ucx        *ucx
	ucxErr     error
	endpoints  map[uint64]int // world ranks
	requests   map[uint64]block
	byHandle   map[uint64]uint64
	pending    []Request
	unexpected []mpistate.Op
	err        error
}

func (m *mpich) readQueues() *mpichQueues {
	if m.queues != nil {
		return m.queues
	}
	q := &mpichQueues{requests: map[uint64]block{}, byHandle: map[uint64]uint64{}, err: errLayout}
	if m.queues = q; m.layout == nil || m.layout.requests.size == 0 {
		return q
	}
	pools, size := m.pools(mpichRequestKind)
	options, _ := m.Symbol("MPII_Version_configure")
	if size != m.layout.requests.size || bytes.Contains(m.read(options.Address, int(options.Size)), []byte("rankbits")) {
		return q
	}
	q.ucx, q.ucxErr = findUCX(m.memory, m.data)
	q.err = nil
	for _, pool := range pools {
		for address, b := range m.live(pool, size) {
			if len(q.requests) == MaxRequests {
				q.err = errTooMany
				return q
			}
			q.err = cmp.Or(q.err, m.sort(address, b))
		}
	}
	return q
}

// sort puts one request in its queue.
func (m *mpich) sort(address uint64, b block) error {
	q := m.queues
	if b == nil {
		return ErrChanged
	}
	q.requests[address], q.byHandle[b.unsigned(0, 4)] = b, address
	if kind := b.int(mpichKind); kind != mpichSend && kind != mpichReceive {
		return nil
	}
	if b.word(mpichCounterAddress) != address+mpichCounter {
		return nil // it is part of another request
	}
	if m.isUnexpected(b) {
		r, _ := m.decode(address, b)
		r.Match = mpistate.MatchUnknown
		q.unexpected = append(q.unexpected, r.Op)
	} else if b.int(mpichCounter) != 0 {
		r, err := m.decode(address, b)
		if err != nil {
			return err
		}
		q.pending = append(q.pending, r)
	}
	return nil
}

func (m *mpich) isActiveMessage(b block) bool {
	return m.layout.requests.activeMessages && b.int(amInUse) == 1
}

func (m *mpich) extension(b block) block { return m.read(b.word(amExtension), amFlags+wordSize) }

func (m *mpich) isUnexpected(b block) bool {
	return m.isActiveMessage(b) && b.int(mpichKind) == mpichReceive && b.word(m.layout.requests.comm) == 0 &&
		m.extension(b).int(amFlags)&amUnexpected != 0
}

func (m *mpich) decode(address uint64, b block) (Request, error) {
	if m.isActiveMessage(b) {
		return m.decodeActiveMessage(b), nil
	}
	q := m.queues
	if q.ucxErr != nil {
		return Request{}, q.ucxErr
	}
	own := b.word(m.layout.requests.ucx)
	t, ok := q.ucx.transferBefore(own)
	if !ok || t.sends != (b.int(mpichKind) == mpichSend) || t.sends && m.word(own) != address {
		return Request{}, fmt.Errorf("%w, or %w", ErrChanged, errUCX)
	}
	return m.decodeTransfer(t), nil
}

func (m *mpich) decodeActiveMessage(b block) Request {
	extension := m.extension(b)
	r := Request{Buffer: b.word(amBuffer), Digest: digest(b, extension)}
	if b.int(mpichKind) == mpichSend {
		// A send keeps neither its tag nor whether it belongs to a collective.
		comm := b.word(m.layout.requests.comm)
		_, context := m.contexts(m.read(comm, m.commSize))
		r.Op = m.envelope(mpistate.Send, comm, context, b.int(amAddress), mpistate.Unknown)
	} else {
		context := b.unsigned(amAddress, 4)
		r.Op = m.envelope(mpistate.Receive, m.byReceiving[context&^mpichCollective], context, mpichPeer(b.int(amSource)), b.int(amTag))
		r.Match = matchOf(extension.int(amFlags)&amMatched != 0)
	}
	if size := m.TypeSize(b.word(amDatatype)); size >= 0 {
		r.Bytes = size * int64(b.word(amCount))
	}
	return r
}

func (m *mpich) decodeTransfer(t transfer) Request {
	context, source, tag := t.tag>>mpichUCXContextAt, int(t.tag&mpichSourceField>>mpichSourceShift), int(t.tag&mpichTagField)
	r := Request{Buffer: t.buffer, Serial: t.serial, Digest: t.digest}
	if t.sends {
		comm := m.bySending[context&^mpichCollective]
		r.Op = m.envelope(mpistate.Send, comm, context, mpistate.Unknown, tag)
		// UCX overwrites the tag once data flows.
		if v := m.cached(comm, m.readComm); v == nil || v.Local.World(source) != m.Rank {
			r.Op = mpistate.Message(mpistate.Send, "", mpistate.Unknown, mpistate.Unknown)
		}
		r.Peer = m.destination(t.endpoint)
	} else {
		if t.mask&mpichSourceField == 0 {
			source = mpistate.Any
		}
		if t.mask&mpichTagField != mpichTagField {
			tag = mpistate.Any
		}
		r.Op = m.envelope(mpistate.Receive, m.byReceiving[context&^mpichCollective], context, source, tag)
		r.Match = matchOf(t.matched)
	}
	r.Bytes = t.bytes
	return r
}

// envelope makes an operation on the communicator at an address. An internal
// communicator is reported as the program's that it serves.
func (m *mpich) envelope(kind mpistate.Kind, comm, context uint64, peer, tag int) mpistate.Op {
	v := m.cached(comm, m.readComm)
	_, receiving := m.contexts(m.read(comm, m.commSize))
	parent := m.cached(m.byReceiving[receiving>>mpichContextShift<<mpichContextShift], m.readComm)
	if v == nil {
		parent = nil
	}
	op := m.message(kind, parent, peer, tag)
	if op.Internal = context&mpichCollective != 0 || v != parent; peer >= 0 && v != nil {
		op.Peer = v.Peers().World(peer)
	}
	return op
}

func (m *mpich) Pending() ([]Request, error) {
	q := m.readQueues()
	return q.pending, q.err
}

func (m *mpich) Unexpected() ([]mpistate.Op, error) {
	q := m.readQueues()
	if err := cmp.Or(q.err, q.ucxErr); err != nil {
		return nil, err
	}
	list := q.unexpected
	arrivals, err := q.ucx.arrivals()
	for _, t := range arrivals {
		op := m.decodeTransfer(t).Op
		op.Match = mpistate.MatchUnknown
		list = append(list, op)
	}
	return list, err
}

func (m *mpich) Request(array uint64, index int) (Request, RequestState) {
	const handleSize, direct = 4, 2 << 30
	q, handle := m.readQueues(), m.read(array+uint64(index)*handleSize, handleSize)
	if handle != nil && handle.unsigned(0, handleSize) < direct {
		return Request{}, Complete // null, or one of the predefined complete requests
	}
	address, ok := q.byHandle[handle.unsigned(0, handleSize)]
	if !ok {
		return Request{}, Opaque
	}
	l, b := m.layout.requests, q.requests[address]
	if kind := b.int(mpichKind); kind == mpichPersistentSend || kind == mpichPersistentRecv {
		if address = b.word(l.real); address == 0 || m.read(b.word(mpichCounterAddress), 4).int(0) == 0 {
			return Request{}, Complete
		}
		b = q.requests[address]
	}
	switch kind := b.int(mpichKind); {
	case b != nil && b.word(mpichCounterAddress) == address+mpichCounter && b.int(mpichCounter) == 0:
		return Request{}, Complete
	case kind == l.collective:
		return Request{Op: mpistate.CollectiveOp("", m.name(m.cached(b.word(l.comm), m.readComm)))}, Incomplete
	case kind == mpichSend || kind == mpichReceive:
		if r, err := m.decode(address, b); err == nil {
			return r, Incomplete
		}
	}
	return Request{}, Opaque
}
