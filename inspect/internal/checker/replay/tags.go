package replay

import (
	"slices"

	"perch/inspect/internal/checker/journal"
)

// Journals give a message's tag as the step from the last tag at the same site,
// so that a loop that counts in its tags is a repeat like any other. To skip
// rounds of it, the tags of what is pending must move on too.

// A tagOrigin is the event that gave an operation its tag.
type tagOrigin struct {
	stepped bool
	site    uint32
	played  uint64
}

func (r *Rank) stepTag(site uint32, by int32) { r.tags.set(site, r.tags.get(site)+by) }

// tagOf returns the tag of the event that is being played.
func (r *Rank) tagOf(e *journal.Event) (int, tagOrigin) {
	if !e.Flags.Has(journal.TagRelative) {
		return int(e.Tag), tagOrigin{}
	}
	return int(r.tags.get(e.Site)), tagOrigin{true, e.Site, r.played}
}

// A leap says how far a skip moves the tags of each rank's sites.
type leap struct {
	before []uint64 // by rank: what it had played when the last round began
	by     map[*Rank]map[uint32]int
}

func (w *World) leap(before []uint64, rounds uint64) leap {
	l := leap{before, map[*Rank]map[uint32]int{}}
	for i, r := range w.ranks {
		if r == nil || r.played == before[i] {
			continue
		}
		period := r.tokens.at(0).distance
		for back := uint64(1); back <= period; back++ {
			if e := r.back(back); e.Flags.Has(journal.TagRelative) && e.Tag != 0 {
				if l.by[r] == nil {
					l.by[r] = map[uint32]int{}
				}
				l.by[r][e.Site] += int(e.Tag) * int(rounds*(r.played-before[i])/period)
			}
		}
	}
	return l
}

// of returns how far an operation's tag moves. It is not known for one that is older than a round.
func (l leap) of(op *operation) (by int, known bool) {
	if !op.tagged.stepped {
		return 0, true
	}
	by = l.by[op.rank][op.tagged.site]
	return by, by == 0 || op.tagged.played > l.before[op.rank.number]
}

// rekey returns the queues under their new envelopes, unless one would split or two would merge.
func rekey[Q any](l leap, queues *table[Q], operations func(*Q) []*operation) (moved table[Q], ok bool) {
	for e, q := range queues.all() {
		shared := 0
		for i, op := range operations(q) {
			by, known := l.of(op)
			if !known || i > 0 && by != shared {
				return moved, false
			}
			shared = by
		}
		if e.tag != journal.Any {
			e.tag += shared
		}
		if moved.get(e) != nil {
			return moved, false
		}
		moved.add(e, q)
	}
	return moved, true
}

func (ch *channel) operations() []*operation { return slices.Concat(ch.sends.all(), ch.claims.all()) }

// skipTags moves all tags on by so many rounds, or changes nothing and returns false.
func (w *World) skipTags(before []uint64, rounds uint64) bool {
	l := w.leap(before, rounds)
	if len(l.by) == 0 {
		return true
	}
	moved := map[*mailbox]mailbox{}
	for _, c := range w.comms {
		for _, m := range c.mailboxes {
			posted, postedMove := rekey(l, &m.posted, (*queue[*operation]).all)
			channels, channelsMove := rekey(l, &m.channels, (*channel).operations)
			if !postedMove || !channelsMove {
				return false
			}
			moved[m] = mailbox{posted: posted, channels: channels}
		}
	}
	for m, to := range moved {
		m.posted, m.channels = to.posted, to.channels
		for _, q := range m.posted.all() {
			l.move(q.all()...)
		}
		for _, ch := range m.channels.all() {
			l.move(ch.operations()...)
		}
	}
	for r, sites := range l.by {
		l.move(r.slots...)
		if r.stall != nil {
			l.move(r.stall.op)
		}
		for site, by := range sites {
			r.stepTag(site, int32(by))
		}
	}
	return true
}

// move moves each tag once, however often it is called. The operation then counts as old.
func (l leap) move(operations ...*operation) {
	for _, op := range operations {
		if op == nil {
			continue
		}
		if by, known := l.of(op); known && by != 0 {
			op.tag, op.tagged.played = op.tag+by, l.before[op.rank.number]
		}
	}
}
