package replay

import (
	"math"

	"perch/inspect/internal/checker/journal"
)

// A loopFinder notices when the whole job has come round to where it was
// before: each rank at the same point of the same repeat, with the same
// operations pending. Further rounds can show nothing new, so they are skipped.
// That is what lets one process keep up with ranks that do little but talk.
type loopFinder struct {
	work        int
	fingerprint uint64
	played      []uint64 // by rank, when the fingerprint was taken
	// As in Brent's algorithm, the mark moves on after ever longer waits.
	looks, patience int
}

func (l *loopFinder) observe(w *World, played int) {
	// A look costs as much as an event for each rank.
	if l.work += played; l.work < 2*len(w.ranks) {
		return
	}
	l.work = 0
	fingerprint := w.fingerprint()
	if l.played != nil && fingerprint == l.fingerprint && w.skipRounds(l.played) {
		l.looks, l.patience = 0, 0
	}
	if l.looks++; l.looks <= l.patience {
		return
	}
	l.fingerprint, l.looks, l.patience = fingerprint, 0, 2*l.patience+1
	l.played = l.played[:0]
	for _, r := range w.ranks {
		var played uint64
		if r != nil {
			played = r.played
		}
		l.played = append(l.played, played)
	}
}

func (w *World) fingerprint() uint64 {
	hash := w.pending
	for _, r := range w.ranks {
		if r == nil {
			continue
		}
		// The first turn of a repeat has not yet the state of the later ones.
		phase := r.offset
		if phase > 0 && phase >= r.tokens.at(0).distance {
			phase = journal.History + phase%r.tokens.at(0).distance
		}
		hash = mix(hash, r.serial, phase)
	}
	return hash
}

// skipRounds skips as many rounds as every rank's repeat has left, if that is
// enough to fill each one's history. It returns false if a longer round might do better.
func (w *World) skipRounds(before []uint64) bool {
	rounds, shortest := uint64(math.MaxUint64), uint64(math.MaxUint64)
	for i, r := range w.ranks {
		if r != nil && r.played > before[i] {
			round := r.played - before[i]
			rounds, shortest = min(rounds, (r.tokens.at(0).length-r.offset-1)/round), min(shortest, round)
		}
	}
	for rounds*shortest >= journal.History && w.tagsCollide(before, rounds) {
		rounds /= 2
	}
	if rounds*shortest < journal.History {
		return true
	}
	if !w.skipTags(before, rounds) {
		return false
	}
	for i, r := range w.ranks {
		if r != nil && r.played > before[i] {
			r.skip(rounds * (r.played - before[i]))
		}
	}
	return true
}

func (r *Rank) skip(events uint64) {
	period := r.tokens.at(0).distance
	for back := uint64(1); back <= journal.History; back++ {
		if back > period {
			r.history[(r.cursor-back)%journal.History] = r.back(back - period)
		} else if e := r.back(back); e.Kind == journal.Collective && r.views[e.Comm] != nil {
			r.views[e.Comm].entered += events / period
		}
	}
	r.played, r.offset = r.played+events, r.offset+events
}
