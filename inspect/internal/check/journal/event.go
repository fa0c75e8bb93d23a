// Package journal reads the journals that the checker's library writes in each rank. shim/journal.h
// defines the format, and the two must use the same numbers.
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
	CommFree
	Unfollow
	Lock
	Flush
)

// Flags qualify an event. Their meaning depends on its kind.
type Flags uint8

// The flags, each named after the kind that has it.
const (
	SendBuffered Flags = 1
	SendReady    Flags = 2
	SendEpoch    Flags = 4
	SendNoPut    Flags = 8

	ReceiveAfterProbe Flags = 1

	EpochUnchecked Flags = 16 // of a Send or a Receive

	CollectiveNeighbors      Flags = 1
	CollectiveFence          Flags = 2
	CollectiveUnsynchronized Flags = 4
	CollectiveUneven         Flags = 8
	CollectiveNoPut          Flags = 16
	CollectivePhase          Flags = 32
	CollectiveAfterSend      Flags = 64

	DoneWaited    Flags = 1
	DoneCancelled Flags = 2
	DoneAbandoned Flags = 4
	DoneFailed    Flags = 8

	UnfollowAfterError Flags = 1

	AccessWrites    Flags = 1
	AccessAtomic    Flags = 2
	AccessReceives  Flags = 4
	AccessFenced    Flags = 8
	AccessFetches   Flags = 16
	AccessRequested Flags = 32
	AccessStarted   Flags = 64

	ContextAfterReceive Flags = 1
	ContextThreaded     Flags = 2
	ContextExclusive    Flags = 4
	ContextLocal        Flags = 8
	ContextPosted       Flags = 16

	LockExclusive Flags = 1
	LockUnchecked Flags = 2

	FlushLocal     Flags = 1
	FlushAfterSend Flags = 2
	FlushThreaded  Flags = 4
)

// Has reports whether any of these flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Special values of an event's Peer and Tag.
const (
	Any      = -1
	RootHere = -2
)

// The tags of the messages that stand for MPI_Win_post and MPI_Win_complete.
const (
	TagPost = iota
	TagComplete
)

// Dynamic is the size of a window that has memory attached later.
const Dynamic = -1

// Amount is a Signature, repeated Count times. The zero Amount means "does not apply".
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
	// Sent and Received have other meanings for some kinds: see Memory and Checksum.
	Sent, Received Amount
}

const eventSize = 64

// Memory is a window's memory, or the part that an access touches.
type Memory struct{ Displacement, First, Bytes, Unit int64 }

// Memory returns the body of a Window or an Access.
func (e *Event) Memory() Memory {
	return Memory{int64(e.Sent.Signature), e.Sent.Count, int64(e.Received.Signature), e.Received.Count}
}

// Context returns an Access's second set of flags.
func (e *Event) Context() Flags { return Flags(e.Tag) }

// Contiguous returns how many bytes an Access touches before its first gap.
func (e *Event) Contiguous() int64 { return e.Received.Count }

// Element returns the class and the size of an atomic Access's elements, or zeros.
func (e *Event) Element() (class uint32, size int64) { return e.Slot >> 8, int64(e.Slot & 0xff) }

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

// The bits of a user-defined operation: see shim/checks.h.
const (
	opUser     Op = 1 << 30
	opCommutes Op = 1 << 29
	opFile     Op = 0x1fff0000
	opPlace    Op = 0xffff
)

// Class is what all ranks must agree on: which predefined operation it is, or whether a user's commutes.
func (op Op) Class() Op {
	if op&opUser != 0 {
		return op &^ (opFile | opPlace)
	}
	return op
}

// OtherFunction reports whether two operations are made of different functions of one file.
func (op Op) OtherFunction(other Op) bool {
	return op&opFile != 0 && op&opFile == other&opFile && op&opPlace != other&opPlace
}

func (op Op) String() string {
	switch {
	case int(op) < len(opNames):
		return opNames[op]
	case op&opCommutes != 0:
		return "a user-defined operation that commutes"
	}
	return "a user-defined operation that does not commute"
}
