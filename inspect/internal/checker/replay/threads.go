package replay

import "perch/inspect/internal/checker/journal"

// maxLanes bounds the memory for a rank whose tags never repeat.
const maxLanes = 1 << 14

// threads knows which of a rank's threads use which envelopes. MPI orders only
// the messages of one thread, so where several share an envelope the journal
// cannot tell which receive took which message.
type threads struct {
	first    uint16
	seen     bool
	several  bool
	lanes    map[lane]uint16
	shared   map[lane]bool
	overflow bool
}

type lane struct {
	kind      journal.Kind
	comm      uint64
	peer, tag int32
}

func (t *threads) note(e *journal.Event) {
	if e.Kind < journal.Send || e.Kind > journal.Collective {
		return
	}
	if !t.seen {
		t.first, t.seen, t.lanes, t.shared = e.Thread, true, map[lane]uint16{}, map[lane]bool{}
	}
	t.several = t.several || e.Thread != t.first
	key := lane{e.Kind, e.Comm, e.Peer, e.Tag}
	switch owner, known := t.lanes[key]; {
	case known && owner != e.Thread:
		t.shared[key] = true
	case !known && len(t.lanes) < maxLanes:
		t.lanes[key] = e.Thread
	case !known:
		t.overflow = true
	}
}

// race reports whether another thread may have overtaken an operation, whose
// message had this peer and tag.
func (t *threads) race(e *journal.Event, peer, tag int32) bool {
	if !t.several || t.overflow {
		return t.several
	}
	for _, peer := range []int32{peer, journal.Any} {
		for _, tag := range []int32{tag, journal.Any} {
			key := lane{e.Kind, e.Comm, peer, tag}
			if owner, known := t.lanes[key]; t.shared[key] || known && owner != e.Thread {
				return true
			}
		}
	}
	return false
}
