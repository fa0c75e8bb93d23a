package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"perch/inspect/internal/check/journal"
	"perch/inspect/internal/report/finding"
)

// An envelope addresses a message. In a mailbox, its peer is the sender.
type envelope struct{ peer, tag int }

func (e envelope) wildcard() bool { return e.peer == journal.Any || e.tag == journal.Any }

// patterns are the envelopes of the receives that accept a message.
func (e envelope) patterns() [4]envelope {
	return [4]envelope{e, {journal.Any, e.tag}, {e.peer, journal.Any}, {journal.Any, journal.Any}}
}

func (e envelope) accepts(message envelope) bool {
	patterns := message.patterns()
	return slices.Contains(patterns[:], e)
}

// A mailbox matches the messages for one rank of one communicator.
//
// A pending receive may be cancelled or be a wildcard. So a receive claims the next message of its
// channel only once it has completed, and so has every earlier receive that could have taken the same
// message.
type mailbox struct {
	*comm
	owner    int
	posted   table[queue[*operation]] // by the envelope that was asked for
	channels table[channel]
	serial   int
	held     int     // completed receives that are still posted
	senders  []*Rank // ranks waiting for a receive here
}

// A channel is the messages with one envelope, which arrive in order.
type channel struct {
	sends, claims queue[*operation] // one of the two is empty
	sent          int               // the serial of the first of sends
}

func (c *comm) mailbox(owner int) *mailbox {
	m := c.mailboxes[owner]
	if m == nil {
		m = &mailbox{comm: c, owner: owner}
		c.mailboxes[owner] = m
	}
	return m
}

// mailbox caches the last lookup, since ranks often use the same peer again.
func (v *view) mailbox(owner int) *mailbox {
	if v.unfollowed {
		return v.comm.mailbox(owner)
	}
	last := &v.peerMailbox
	if owner == v.member {
		last = &v.ownMailbox
	}
	if *last == nil || (*last).owner != owner {
		*last = v.comm.mailbox(owner)
	}
	return *last
}

// message is the envelope of a send as its receiver sees it.
func (op *operation) message() envelope { return envelope{op.rank.number, op.tag} }

func (m *mailbox) send(op *operation) {
	ch := m.channels.open(op.message())
	op.serial = ch.sent + ch.sends.len()
	m.queued++
	ch.sends.push(op)
	m.pair(op.message(), ch)
	m.world.wake(m.world.rank(m.owner))
	m.limit(op)
}

// withdraw takes back a send that was cancelled.
func (m *mailbox) withdraw(op *operation) {
	ch := m.channels.open(op.message())
	i := slices.Index(ch.sends.all(), op)
	if i < 0 {
		m.unreliable = true
		m.unfollow(false)
		return
	}
	ch.sends = queue[*operation]{items: slices.Delete(ch.sends.all(), i, i+1)}
	for _, later := range ch.sends.all()[i:] {
		later.serial--
	}
	m.queued--
	m.pair(op.message(), ch)
}

func (m *mailbox) post(op *operation) {
	m.serial++
	op.serial = m.serial
	m.queued++
	m.posted.open(op.envelope).push(op)
	m.world.wake(m.world.rank(op.peer))
	if op.peer == journal.Any {
		for _, sender := range m.senders {
			sender.inSenders = false
			m.world.wake(sender)
		}
		m.senders = m.senders[:0]
	}
	m.limit(op)
}

func (m *mailbox) complete(op *operation, done *journal.Event) {
	asked, got := op.envelope, envelope{op.view.translate(done.Peer), op.tag}
	if op.tag == journal.Any {
		got.tag = int(done.Tag)
	}
	switch {
	case done.Flags.Has(journal.DoneCancelled):
		op.paired = true
		if op.filled != nil {
			*op.filled = 0
		}
	case got.wildcard():
		m.unfollow(done.Flags.Has(journal.DoneFailed))
		return
	default:
		op.envelope, op.received = got, done.Received
	}
	op.done = true
	m.held++
	if !m.claimCompleted(asked) {
		return
	}
	for progress := true; progress && m.held > 0; {
		progress = false
		for pattern := range m.posted.all() {
			progress = m.claimCompleted(pattern) || progress
		}
	}
}

// claimCompleted lets the completed receives at the head of a queue claim their messages.
func (m *mailbox) claimCompleted(pattern envelope) (progress bool) {
	for q := m.posted.get(pattern); q != nil && q.len() > 0; progress = true {
		op := *q.at(0)
		if !op.done || !op.paired && m.preceded(op) {
			break
		}
		if q.pop(); q.len() == 0 {
			m.posted.remove(pattern)
		}
		m.held--
		m.claim(op)
	}
	return progress
}

func (m *mailbox) preceded(op *operation) bool {
	for _, pattern := range op.patterns() {
		if q := m.posted.get(pattern); q != nil && (*q.at(0)).serial < op.serial {
			return true
		}
	}
	return false
}

func (m *mailbox) claim(op *operation) {
	if op.paired { // cancelled
		m.queued--
		return
	}
	ch := m.channels.open(op.envelope)
	ch.claims.push(op)
	m.pair(op.envelope, ch)
}

func (m *mailbox) pair(e envelope, ch *channel) {
	for ch.sends.len() > 0 && ch.claims.len() > 0 {
		send, receive := ch.sends.pop(), ch.claims.pop()
		ch.sent++
		send.paired, receive.paired = true, true
		m.queued -= 2
		m.world.wake(send.rank)
		m.compareMessage(send, receive)
		if send.epoch != nil && receive.epoch != nil {
			m.pairEpochs(send, receive)
		}
		if receive.filled != nil {
			*receive.filled = m.world.data(send.Sent).bytes()
		}
	}
	if ch.sends.len() == 0 && ch.claims.len() == 0 {
		m.channels.remove(e)
	}
}

// hasReceive reports whether a receive has been posted that may take the message.
func (m *mailbox) hasReceive(send *operation) bool {
	ch := m.channels.get(send.message())
	if send.paired || ch == nil {
		return true
	}
	receives := 0
	for _, pattern := range send.message().patterns() {
		if q := m.posted.get(pattern); q != nil {
			receives += q.len()
		}
	}
	return send.serial-ch.sent < receives
}

// hasMessage reports whether a message has been sent that a receive or a probe may take.
func (m *mailbox) hasMessage(op *operation) bool {
	if op.paired {
		return true
	}
	ahead := 0
	if q := m.posted.get(op.envelope); q != nil && !op.done {
		if op.Kind == journal.Probe {
			ahead = q.len()
		} else {
			ahead, _ = slices.BinarySearchFunc(q.all(), op.serial, func(other *operation, serial int) int { return other.serial - serial })
			ahead = max(ahead-m.held, 0)
		}
	}
	return m.available(op.envelope) > ahead
}

func (m *mailbox) available(pattern envelope) (n int) {
	if !pattern.wildcard() {
		if ch := m.channels.get(pattern); ch != nil {
			n = ch.sends.len()
		}
		return n
	}
	for e, ch := range m.channels.all() {
		if pattern.accepts(e) {
			n += ch.sends.len()
		}
	}
	return n
}

func (c *comm) matchRemaining() {
	for _, owner := range slices.Sorted(maps.Keys(c.mailboxes)) {
		c.mailboxes[owner].matchRemaining()
	}
}

// matchRemaining matches the receives that never completed. This finds a message that is too long for
// its receive, since MPI ends the job in that call.
func (m *mailbox) matchRemaining() {
	var receives []*operation
	for _, q := range m.posted.all() {
		receives = append(receives, q.all()...)
	}
	slices.SortFunc(receives, func(a, b *operation) int { return a.serial - b.serial })
	m.posted = table[queue[*operation]]{}
	m.held = 0
	for _, op := range receives {
		if op.wildcard() && !op.paired {
			candidates := m.candidates(op.envelope)
			if len(candidates) == 0 {
				continue
			}
			if len(candidates) > 1 {
				m.channels = table[channel]{}
				return
			}
			op.envelope = candidates[0]
		}
		m.claim(op)
	}
}

func (m *mailbox) candidates(pattern envelope) (list []envelope) {
	for e, ch := range m.channels.all() {
		if pattern.accepts(e) && ch.sends.len() > 0 {
			list = append(list, e)
		}
	}
	return list
}

// unmatched returns the sends that no posted receive can take, in a fixed order.
func (m *mailbox) unmatched() (sends []*operation) {
	for _, ch := range m.channels.all() {
		for _, send := range ch.sends.all() {
			if !m.hasReceive(send) {
				sends = append(sends, send)
			}
		}
	}
	slices.SortStableFunc(sends, func(a, b *operation) int { return cmp.Or(a.rank.number-b.rank.number, a.tag-b.tag) })
	return sends
}

func (c *comm) reportUnreceived() {
	for _, owner := range slices.Sorted(maps.Keys(c.mailboxes)) {
		for _, send := range c.mailboxes[owner].unmatched() {
			c.reportUnmatched(send, owner)
		}
	}
}

func (c *comm) reportUnmatched(send *operation, owner int) {
	const format = "the message to rank %d with tag %d on %s %s"
	f := Fault{Code: "unreceived_message", Site: send.site, retracted: func() bool { return c.unreliable }}
	switch receiver := c.world.rank(owner); {
	case c.world.finalized(owner) && send.Flags.Has(journal.SendEpoch):
		f.Code, f.Message = "epoch", fmt.Sprintf("rank %d never made the matching call on %s", owner, c)
	case send.Sent.Signature == 0 && !send.Flags.Has(journal.SendEpoch): // see handshake.c
		return
	case c.world.finalized(owner):
		f.Message = fmt.Sprintf(format, owner, send.tag, c, "was never received")
	case receiver != nil && receiver.deadlocked && !send.Flags.Has(journal.SendEpoch) && send.rank.slots.get(send.Slot) != send:
		f.Severity, f.Message = finding.Note, fmt.Sprintf(format, owner, send.tag, c, "was sent, but matches no receive that the deadlocked rank has posted")
	default:
		return
	}
	c.world.report(send.rank.number, f)
}
