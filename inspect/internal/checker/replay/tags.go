package replay

import (
	"iter"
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

// A dial is the last tag at a site. With a size, the tags go round a ring of so many from low.
type dial struct{ tag, low, size int }

func (d dial) add(tag, by int) int {
	if d.size <= 0 {
		return tag + by
	}
	return d.low + ((tag-d.low+by)%d.size+d.size)%d.size
}

// passes reports whether the dial may show the tag within so many equal steps.
func (d dial) passes(tag, step, times int) bool {
	gap := tag - d.tag
	if d.size <= 0 {
		return step != 0 && gap%step == 0 && gap/step >= 0 && gap/step < times
	}
	gap, step = d.add(d.low, gap)-d.low, d.add(d.low, step)-d.low
	grain := step
	for rest := d.size; rest != 0; {
		grain, rest = rest, grain%rest
	}
	return d.low <= tag && tag < d.low+d.size && gap%grain == 0 && gap < step*times
}

func (r *Rank) stepTag(site uint32, by int) {
	d := r.tags.get(site)
	d.tag = d.add(d.tag, by)
	r.tags.set(site, d)
}

func (r *Rank) setRing(site uint32, ring journal.Memory) {
	r.tags.set(site, dial{r.tags.get(site).tag, int(ring.First), int(ring.Bytes)})
}

// tagOf returns the tag of the event that is being played.
func (r *Rank) tagOf(e *journal.Event) (int, tagOrigin) {
	if !e.Flags.Has(journal.TagRelative) {
		return int(e.Tag), tagOrigin{}
	}
	return r.tags.get(e.Site).tag, tagOrigin{true, e.Site, r.played}
}

// tagsCollide reports whether, within so many rounds, a send would get the tag of a message or
// a receive that is older than the loop. Which message goes where would change, so that round must be played.
func (w *World) tagsCollide(before []uint64, rounds uint64) bool {
	for i, r := range w.ranks {
		if r == nil || r.played == before[i] {
			continue
		}
		period := r.tokens.at(0).distance
		steps, moved := map[uint32]int{}, map[uint32]int{}
		for back := period; back > 0; back-- {
			if e := r.back(back); e.Flags.Has(journal.TagRelative) && e.Tag != 0 {
				steps[e.Site] += int(e.Tag)
			}
		}
		for back := period; back > 0; back-- {
			e := r.back(back)
			if steps[e.Site] == 0 || !e.Flags.Has(journal.TagRelative) || e.Kind != journal.Send || r.views[e.Comm] == nil {
				continue
			}
			moved[e.Site] += int(e.Tag)
			v, d := r.views[e.Comm], r.tags.get(e.Site)
			d.tag = d.add(d.tag, moved[e.Site])
			for tag := range v.mailbox(v.translate(e.Peer)).oldTags(r.number, before) {
				if d.passes(tag, steps[e.Site], int(rounds*(r.played-before[i])/period)) {
					return true
				}
			}
		}
	}
	return false
}

// oldTags yields the tags of the sender's messages, and of the receives for them, that have been waiting for over a round.
func (m *mailbox) oldTags(sender int, before []uint64) iter.Seq[int] {
	old := func(op *operation) bool { return op.tagged.stepped && op.tagged.played <= before[op.rank.number] }
	return func(yield func(int) bool) {
		for e, q := range m.posted.all() {
			if (e.peer == sender || e.peer == journal.Any) && slices.ContainsFunc(q.all(), old) && !yield(e.tag) {
				return
			}
		}
		for e, ch := range m.channels.all() {
			if e.peer == sender && slices.ContainsFunc(ch.sends.all(), old) && !yield(e.tag) {
				return
			}
		}
	}
}

// A leap says how far a skip moves the tags of each rank's sites.
type leap struct {
	before []uint64 // by rank: what it had played when the last round began
	by     map[*Rank]map[uint32]int
}

func (w *World) leap(before []uint64, rounds uint64) (l leap, ok bool) {
	l = leap{before, map[*Rank]map[uint32]int{}}
	for i, r := range w.ranks {
		if r == nil || r.played == before[i] {
			continue
		}
		period := r.tokens.at(0).distance
		for back := uint64(1); back <= period; back++ {
			e := r.back(back)
			if e.Kind == journal.Ring {
				return l, false
			}
			if e.Flags.Has(journal.TagRelative) && e.Tag != 0 {
				if l.by[r] == nil {
					l.by[r] = map[uint32]int{}
				}
				l.by[r][e.Site] += int(e.Tag) * int(rounds*(r.played-before[i])/period)
			}
		}
	}
	return l, true
}

// tag returns an operation's tag after the skip. It is not known for one that moves and is older than a round.
func (l leap) tag(op *operation) (tag int, known bool) {
	d, by := op.rank.tags.get(op.tagged.site), l.by[op.rank][op.tagged.site]
	if !op.tagged.stepped || d.add(d.tag, by) == d.tag {
		return op.tag, true
	}
	return d.add(op.tag, by), op.tagged.played > l.before[op.rank.number]
}

// rekey returns the queues under their new envelopes, unless one would split or two would merge.
func rekey[Q any](l leap, queues *table[Q], operations func(*Q) []*operation) (moved table[Q], ok bool) {
	for e, q := range queues.all() {
		for i, op := range operations(q) {
			tag, known := l.tag(op)
			if !known || i > 0 && e.tag != journal.Any && tag != e.tag {
				return moved, false
			}
			if e.tag != journal.Any {
				e.tag = tag
			}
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
	l, ok := w.leap(before, rounds)
	if !ok || len(l.by) == 0 {
		return ok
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
			r.stepTag(site, by)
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
		if tag, known := l.tag(op); known && tag != op.tag {
			op.tag, op.tagged.played = tag, l.before[op.rank.number]
		}
	}
}
