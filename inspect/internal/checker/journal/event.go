// Package journal reads what the checker's library writes in each rank.
// shim/journal.h is the other half: the two must agree on every number here.
package journal

import "encoding/binary"

// Kind is the kind of an event.
type Kind uint8

// The kinds, which journal.h describes.
const (
	Send Kind = iota + 1
	Receive
	Probe
	Collective
	Part
	Balance
	Done
	Pair
	Window
	Access
	Forget
	Doubt
)

// Flags qualify an event. Their meaning depends on its kind.
type Flags uint8

// The flags, each named after the kind that has it.
const (
	SendBuffered Flags = 1
	SendReady    Flags = 2
	SendEpoch    Flags = 4

	ReceiveByChance Flags = 1

	CollectiveNeighbors      Flags = 1
	CollectiveFence          Flags = 2
	CollectiveUnsynchronized Flags = 4
	CollectiveUneven         Flags = 8
	CollectiveNoPut          Flags = 16

	DoneWaited    Flags = 1
	DoneCancelled Flags = 2
	DoneAbandoned Flags = 4
	DoneFailed    Flags = 8

	DoubtAfterError Flags = 1

	AccessWrites    Flags = 1
	AccessAtomic    Flags = 2
	AccessDense     Flags = 4
	AccessFenced    Flags = 8
	AccessFirst     Flags = 16
	AccessRequested Flags = 32
)

// Has reports whether any of these flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Special values of an event's Peer and Tag.
const (
	Any      = -1
	RootHere = -2
)

// History is how far back a repeat can reach, in events.
const History = 512

// Amount is so many repetitions of a Signature. The zero Amount does not apply.
type Amount struct {
	Signature uint64
	Count     int64
}

// Event is one step of a rank's communication.
type Event struct {
	Kind       Kind
	Flags      Flags
	Thread     uint16
	Site, Slot uint32
	Peer, Tag  int32
	Op         Op
	Comm       uint64
	// Sent and Received hold other things in some kinds: see Memory and Checksum.
	Sent, Received Amount
}

const eventSize = 64

// Memory is a window's, or the part of one that an access touches.
type Memory struct{ Displacement, First, Bytes, Unit int64 }

// Memory returns the body of a Window or an Access.
func (e *Event) Memory() Memory {
	return Memory{int64(e.Sent.Signature), e.Sent.Count, int64(e.Received.Signature), e.Received.Count}
}

// Checksum returns the body of a Balance.
func (e *Event) Checksum() uint64 { return e.Sent.Signature }

func decodeEvent(b []byte) *Event {
	order := binary.NativeEndian
	return &Event{
		Kind: Kind(b[0]), Flags: Flags(b[1]), Thread: order.Uint16(b[2:]),
		Site: order.Uint32(b[4:]), Slot: order.Uint32(b[8:]),
		Peer: int32(order.Uint32(b[12:])), Tag: int32(order.Uint32(b[16:])),
		Op: Op(order.Uint32(b[20:])), Comm: order.Uint64(b[24:]),
		Sent:     Amount{order.Uint64(b[32:]), int64(order.Uint64(b[40:]))},
		Received: Amount{order.Uint64(b[48:]), int64(order.Uint64(b[56:]))},
	}
}

// Op is a reduction operation, or 0 for none.
type Op uint32

var opNames = []string{
	"no operation", "MPI_MAX", "MPI_MIN", "MPI_SUM", "MPI_PROD", "MPI_LAND", "MPI_BAND", "MPI_LOR", "MPI_BOR",
	"MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC", "MPI_REPLACE", "MPI_NO_OP",
}

func (op Op) String() string {
	if int(op) < len(opNames) {
		return opNames[op]
	}
	return "a user-defined operation"
}
