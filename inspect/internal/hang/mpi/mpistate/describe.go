package mpistate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Envelope is an operation as reports give it. Its peer, tag and communicator
// are text, since each can be "any" or "unknown".
type Envelope struct {
	Kind Kind `json:"kind"`
	// Peer is a world rank, or one such as "rank+1" for each rank of a row.
	Peer string `json:"peer,omitempty"`
	// PeerInComm is the peer as the program named it, if that differs.
	PeerInComm   string `json:"peer_in_communicator,omitempty"`
	Tag          string `json:"tag,omitempty"`
	Collective   string `json:"collective,omitempty"`
	Root         string `json:"root,omitempty"`
	Communicator string `json:"communicator"`
	Bytes        *int64 `json:"bytes,omitempty"`
	Count        int    `json:"count"`
	Matched      bool   `json:"matched,omitempty"`
	// Internal marks a message inside a collective.
	Internal bool `json:"internal,omitempty"`
}

const (
	anyText     = "any"
	unknownText = "unknown"
)

// Describe puts an operation of g into words.
func (j *Job) Describe(g *Group, op Op) Envelope {
	e := Envelope{
		Kind: op.Kind, Communicator: unknownText, Count: 1 + op.Repeats,
		Matched: op.Match == Matched, Internal: op.Internal,
	}
	comm, known := j.Comms[op.Comm]
	if known {
		e.Communicator = comm.Label()
	}
	if op.Bytes >= 0 {
		e.Bytes = &op.Bytes
	}
	if op.Kind == Collective {
		e.Collective = cmp.Or(op.Name, "a nonblocking collective")
		if op.Root >= 0 {
			e.Root = number(op.Root)
		}
		return e
	}
	if e.Peer = number(op.Peer); !op.Internal && op.Kind != Lock {
		e.Tag = number(op.Tag)
	}
	if op.Peer >= 0 && g.Relative {
		e.Peer = j.distance(op.Peer)
	} else if index := max(comm.Local.Index(op.Peer), comm.Remote.Index(op.Peer)); index >= 0 && index != op.Peer {
		e.PeerInComm = number(index)
	}
	return e
}

func (j *Job) distance(upward int) string {
	switch {
	case upward == 0:
		return "rank"
	case upward > j.Size/2:
		return fmt.Sprintf("rank-%d", j.Size-upward)
	}
	return fmt.Sprintf("rank+%d", upward)
}

func number(n int) string {
	switch n {
	case Any:
		return anyText
	case Unknown:
		return unknownText
	}
	return strconv.Itoa(n)
}

// String reads "from 1, tag 7" or "root 0, on row [0-3]". It leaves out
// MPI_COMM_WORLD, the size and the name of a collective.
func (e Envelope) String() string {
	var parts []string
	if e.Kind != Collective {
		parts = append(parts, e.peer())
	}
	if e.Root != "" {
		parts = append(parts, "root "+e.Root)
	}
	if e.Tag == anyText {
		parts = append(parts, "any tag")
	} else if e.Tag != "" {
		parts = append(parts, "tag "+e.Tag)
	}
	if e.Communicator == unknownText {
		parts = append(parts, "communicator unknown")
	} else if e.PeerInComm == "" && e.Communicator != (Comm{}).Label() {
		parts = append(parts, "on "+e.Communicator)
	}
	text := strings.Join(parts, ", ")
	if e.Count > 1 {
		text += fmt.Sprintf(" (%d times)", e.Count)
	}
	return text
}

func (e Envelope) peer() string {
	direction := cmp.Or(map[Kind]string{Send: "to ", Lock: "a lock held by "}[e.Kind], "from ")
	switch {
	case e.Peer == anyText:
		return direction + "any rank"
	case e.Peer == unknownText:
		return direction + "an unknown rank"
	case e.PeerInComm != "":
		return fmt.Sprintf("%s%s (rank %s of %s)", direction, e.Peer, e.PeerInComm, e.Communicator)
	}
	return direction + e.Peer
}
