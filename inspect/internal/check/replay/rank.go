package replay

import (
	"perch/inspect/internal/check/journal"
)

// maxBacklog is how many events a rank may have waiting before its journal is left unread.
const maxBacklog = 1 << 16

// Rank replays one rank's journal.
type Rank struct {
	events queue[*journal.Event] // read, and not yet replayed
	read   uint64                // how many events have been read

	world  *World
	number int
	sites  numbered[*Site]
	views  map[uint64]*view
	slots  numbered[*operation]

	stall   *stall // nil, or stalled
	stalled stall
	queued  bool
	// inSenders is set while the rank is in a mailbox's senders.
	inSenders  bool
	catchingUp bool // its replay does not wait for partners
	// orderDependent is set once its calls are known to depend on the order in which messages
	// arrive. With less buffering it would have made other calls.
	orderDependent bool

	phase       uint64 // the number of the last blocking collective of all ranks, or 0
	completions []completion
	locks       []*operation
	filling     map[uint32]*int64 // by slot: see access.filled

	concurrent bool // it runs at MPI_THREAD_MULTIPLE
	threads    threads

	status      journal.Status
	statusCount int // how many statuses it has sent
	finalized   bool
	exited      bool
	deadlocked  bool
}

// An operation is a send, a receive, a probe, a lock or one rank's part in a collective.
type operation struct {
	*journal.Event
	rank *Rank
	view *view
	site *Site
	// envelope has the peer's world rank. A wildcard stays until it is resolved.
	envelope
	serial     int // its place in its queue
	received   journal.Amount
	done       bool
	paired     bool
	collective *collective
	mismatched bool
	sequence   uint64
	epoch      *epoch // of MPI_Win_post or MPI_Win_start
	filled     *int64 // of a receive into a window: see access.filled
}

// NewRank returns a rank that belongs to no world yet.
func NewRank() *Rank {
	return &Rank{views: map[uint64]*view{}, filling: map[uint32]*int64{}}
}

// AddSite defines a site's number for this rank.
func (r *Rank) AddSite(number uint32, site *Site) { r.sites.set(number, site) }

// Site returns the site with that number.
func (r *Rank) Site(number uint32) *Site {
	if site := r.sites.get(number); site != nil {
		return site
	}
	return unknownSite
}

// AddSignature defines a signature. The rank must have joined a world.
func (r *Rank) AddSignature(s journal.Signature) { r.world.signatures[s.ID] = s.Runs }

// SetStatus says what the rank was doing after its latest event.
func (r *Rank) SetStatus(status journal.Status) {
	r.status = status
	r.statusCount++
}

// Blocked returns the call that the rank was last seen waiting in, or nil.
func (r *Rank) Blocked() *Site {
	if len(r.status.Waits) == 0 {
		return nil
	}
	return r.Site(r.status.Waits[0].Site)
}

// SetFinalized says that MPI_Finalize has returned.
func (r *Rank) SetFinalized() { r.finalized, r.status = true, journal.Status{} }

// SetExited says that the process has gone.
func (r *Rank) SetExited() { r.exited, r.status = true, journal.Status{} }

// Event implements journal.Handler.
func (r *Rank) Event(e *journal.Event) {
	if e.Kind == journal.Window {
		if v := r.views[e.Comm]; v != nil && v.window != nil {
			v.expose(r.number, e.Memory())
		}
	}
	if r.concurrent {
		r.threads.note(e)
	}
	r.events.push(e)
	r.read++
}

// HasRoom reports whether the rank has room for more events.
func (r *Rank) HasRoom() bool { return r.events.len() < maxBacklog }

// Replayed returns how many of the rank's events have been replayed.
func (r *Rank) Replayed() uint64 { return r.read - uint64(r.events.len()) }

// play replays events until the rank must wait for a partner, has none left, or has had its turn.
func (r *Rank) play() {
	// A rank that never waits would otherwise fill the other ranks' mailboxes.
	const eventsPerTurn = 120
	for range eventsPerTurn {
		if r.stall != nil && !r.stall.over() {
			return
		}
		r.stall = nil
		if !r.behind() {
			return
		}
		r.apply(r.events.pop())
	}
	r.world.wake(r)
}

func (r *Rank) apply(e *journal.Event) {
	switch e.Kind {
	case journal.Done, journal.Part, journal.Balance:
		if op := r.slots.get(e.Slot); op != nil {
			op.follow(e)
		}
	case journal.Pair:
		r.compareTransfer(e)
	default:
		if v := r.views[e.Comm]; v != nil {
			r.applyTo(v, e)
		}
	}
}

func (r *Rank) applyTo(v *view, e *journal.Event) {
	switch e.Kind {
	case journal.Send, journal.Receive, journal.Probe, journal.Collective, journal.Lock:
		r.start(v, e)
	case journal.Access:
		v.access(r, e)
	case journal.Flush:
		v.flush(r, e)
	case journal.CommFree:
		delete(r.views, e.Comm)
		v.release()
	case journal.Unfollow:
		v.unfollow(e.Flags.Has(journal.UnfollowAfterError))
	default:
	}
}

func (r *Rank) start(v *view, e *journal.Event) {
	op := &operation{Event: e, rank: r, view: v, site: r.Site(e.Site), received: e.Received}
	op.envelope = envelope{v.translate(e.Peer), int(e.Tag)}
	r.slots.set(e.Slot, op)
	if v.window != nil && (e.Kind == journal.Send || e.Kind == journal.Receive) {
		v.noteEpochMessage(op)
	}
	switch {
	case e.Kind == journal.Collective:
		if v.enterCollective(op); e.Flags.Has(journal.CollectivePhase) {
			r.enterPhase(op)
		}
	case e.Kind == journal.Lock:
		r.lock(op)
	case v.unfollowed:
	case e.Kind == journal.Send:
		v.mailbox(op.peer).send(op)
	case e.Kind == journal.Receive:
		v.mailbox(r.number).post(op)
	}
}

func (op *operation) follow(e *journal.Event) {
	switch {
	case e.Kind == journal.Done:
		op.complete(e)
	case op.Kind == journal.Receive: // a matched probe's datatype is now known
		op.site, op.received = op.rank.Site(e.Site), e.Received
	case op.collective == nil || op.view.unfollowed:
	case e.Kind == journal.Part:
		op.collective.addPart(op, e)
	default:
		op.collective.addBalance(op, e.Checksum())
	}
}

func (op *operation) complete(e *journal.Event) {
	r := op.rank
	r.slots.set(e.Slot, nil)
	if len(r.filling) > 0 {
		op.filled = r.filling[e.Slot]
		delete(r.filling, e.Slot)
	}
	failed := e.Flags.Has(journal.DoneFailed)
	if op.view.window != nil && op.Kind == journal.Receive && op.tag == journal.TagComplete {
		op.view.exposure = nil
	}
	switch {
	case op.Kind == journal.Lock:
		r.unlock(op)
		return
	case op.view.unfollowed:
		return
	case failed && e.Flags.Has(journal.DoneAbandoned):
		// It was cancelled and freed, so it is not known whether it took place.
		op.view.unreliable = op.view.unreliable || op.Kind == journal.Send
		op.view.unfollow(false)
	case op.Kind == journal.Receive:
		op.view.mailbox(r.number).complete(op, e)
	case failed && op.Kind == journal.Send:
		op.view.unreliable = true
		op.view.unfollow(true)
	case op.Kind == journal.Send && e.Flags.Has(journal.DoneCancelled):
		op.view.mailbox(op.peer).withdraw(op)
	}
	if !e.Flags.Has(journal.DoneFailed | journal.DoneCancelled | journal.DoneAbandoned) {
		r.await(op, e)
	}
}
