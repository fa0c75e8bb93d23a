package replay

import "perch/inspect/internal/check/journal"

// maxEnvelopes bounds the memory for a rank whose tags never repeat.
const maxEnvelopes = 1 << 14

// threads knows which of a rank's threads use which envelopes. MPI orders only
// the messages of one thread, so where several share an envelope the journal
// cannot tell which receive took which message.
type threads struct {
	first    uint16
	seen     bool
	several  bool
	owners   map[envelopeKey]uint16
	shared   map[envelopeKey]bool
	overflow bool
}

type envelopeKey struct {
	kind      journal.Kind
	comm      uint64
	peer, tag int32
}

func (t *threads) note(e *journal.Event) {
	if e.Kind < journal.Send || e.Kind > journal.Collective {
		return
	}
	if !t.seen {
		t.first, t.seen, t.owners, t.shared = e.Thread, true, map[envelopeKey]uint16{}, map[envelopeKey]bool{}
	}
	t.several = t.several || e.Thread != t.first
	key := envelopeKey{e.Kind, e.Comm, e.Peer, e.Tag}
	switch owner, known := t.owners[key]; {
	case known && owner != e.Thread:
		t.shared[key] = true
	case !known && len(t.owners) < maxEnvelopes:
		t.owners[key] = e.Thread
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
			key := envelopeKey{e.Kind, e.Comm, peer, tag}
			if owner, known := t.owners[key]; t.shared[key] || known && owner != e.Thread {
				return true
			}
		}
	}
	return false
}
