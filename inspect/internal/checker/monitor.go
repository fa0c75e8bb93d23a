package checker

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"perch/inspect/internal/checker/journal"
	"perch/inspect/internal/checker/live"
	"perch/inspect/internal/checker/replay"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/internal/text/plain"
)

const (
	// stackTime is how long a deadlocked job has to deliver its stacks.
	stackTime = 10 * time.Second
	// endTime is how long its ranks have to end themselves before the launcher is told to.
	endTime = 3 * time.Second
	// maxPause is how long a rank's journal is left unread while the others' are read. The rank gives up after 60 s.
	maxPause = 10 * time.Second
	// stalledAfter is when "perch deadlock" is told that a rank makes no progress.
	stalledAfter = time.Second
)

// A monitor reads the journals while the job runs.
type monitor struct {
	folder   folder
	options  Options
	say      func(format string, arguments ...any)
	orders   orders
	journals *journal.Folder
	places   *places
	trace    *tracer

	processes []*process
	launches  []*launch
	findings  findings
	// deadlocked is the launch that was found so, at deadlockedAt.
	deadlocked   *launch
	deadlockedAt time.Time
	endedAt      time.Time
	abortedAt    time.Time // or when a rank was last seen to go on after an abort
	trouble      error     // the first that kept the monitor from its work
}

// A launch is one MPI_COMM_WORLD. A script may make several.
type launch struct {
	replay.Watch
	name      string
	processes []*process
	suspected bool
	// confused is set if another launch could not be told from it.
	confused bool
}

func newMonitor(dir folder, options Options, say func(string, ...any)) (*monitor, error) {
	m := &monitor{folder: dir, options: options, say: say, places: newPlaces()}
	m.orders = orders{trace: options.Trace != nil, scale: options.Scale}
	m.journals = journal.NewFolder(dir.path(journalFolder), m.newProcess)
	if options.Trace != nil {
		var err error
		if m.trace, err = newTracer(dir.path(traceFile), options.Trace, options.TraceLimit); err != nil {
			return nil, err
		}
	}
	return m, dir.give(m.orders)
}

func (m *monitor) close() {
	m.places.close()
	if m.trace != nil {
		m.trace.close()
	}
}

func (m *monitor) note(err error) { m.trouble = cmp.Or(m.trouble, err) }

// period is how often the ranks write: see courier.c.
func (m *monitor) period() time.Duration {
	size := 0
	for _, l := range m.launches {
		size = max(size, l.World.Size())
	}
	return min(40*time.Millisecond+time.Duration(size)*time.Millisecond/2, 2*time.Second)
}

// follow returns when the job has ended and all that it wrote has been read.
func (m *monitor) follow(ended <-chan struct{}, endJob func()) {
	for {
		pause := m.period()
		if m.poll() {
			pause = 0
		}
		m.watch(endJob)
		m.note(live.Answer(string(m.folder), m.snapshot))
		select {
		case <-ended:
			for m.poll() {
			}
			if m.trace != nil {
				m.trace.flush(math.MaxInt64)
			}
			return
		case <-time.After(pause):
		}
	}
}

// poll reads and replays what is new, and reports whether more is waiting.
func (m *monitor) poll() bool {
	began := time.Now()
	more, err := m.journals.Poll()
	m.note(err)
	for _, l := range m.launches {
		l.World.Advance()
		if l.mustCatchUp(time.Now()) {
			l.World.CatchUp()
		}
	}
	if m.trace != nil {
		m.trace.flush(m.traceHorizon(began))
	}
	if m.orders.trace && m.trace.full {
		m.orders.trace = false
		m.note(m.folder.give(m.orders))
	}
	return more
}

// mustCatchUp reports whether a rank with a full backlog can wait for its partners no longer.
// Catching up can miss a potential deadlock, so what the others have written is read first.
func (l *launch) mustCatchUp(now time.Time) bool {
	var full, overdue, othersUnread bool
	for _, p := range l.processes {
		if p.Hungry() || p.Replayed() != p.replayed {
			p.advancedAt, p.replayed = now, p.Replayed()
		}
		full = full || !p.Hungry()
		overdue = overdue || now.Sub(p.advancedAt) > maxPause
		othersUnread = othersUnread || p.Hungry() && p.unread
	}
	return overdue || full && !othersUnread
}

// traceHorizon returns the time, in nanoseconds, before which the calls of all ranks have been read.
func (m *monitor) traceHorizon(pollBegan time.Time) int64 {
	horizon := pollBegan.Add(-3 * m.period()).UnixNano()
	for _, p := range m.processes {
		if p.unread {
			horizon = min(horizon, p.trace.latest)
		}
	}
	return horizon
}

// watch takes a deadlocked job through its end: stacks first, then the ranks, then the launcher.
func (m *monitor) watch(endJob func()) {
	switch {
	case m.launcherHangs():
		endJob()
	case m.deadlocked == nil:
		m.seekDeadlock()
	case m.options.KeepDeadlocked:
	case m.orders.end:
		if time.Since(m.endedAt) > endTime+m.period() {
			endJob()
		}
	case m.deadlocked.hasStacks() || time.Since(m.deadlockedAt) > stackTime:
		m.orders.end, m.endedAt = true, time.Now()
		m.note(m.folder.give(m.orders))
	}
}

func (m *monitor) seekDeadlock() {
	m.buryFallen()
	for _, l := range m.launches {
		if l.confused {
			continue
		}
		if l.Deadlocked() {
			m.deadlocked, m.deadlockedAt, m.orders.stacks = l, time.Now(), true
			m.note(m.folder.give(m.orders))
			if m.options.KeepDeadlocked {
				m.say("the job is deadlocked, and is left running")
			} else {
				m.say("the job is deadlocked; saving its stacks and ending it")
			}
			return
		}
		if suspicion := l.Suspicion(); suspicion != "" && !l.suspected {
			l.suspected = true
			m.say("the job is left running, but seems deadlocked, %s", plain.Line(suspicion))
		}
	}
}

func (l *launch) hasStacks() bool {
	return !slices.ContainsFunc(l.processes, func(p *process) bool { return len(p.stacks) == 0 && p.running() })
}

// join finds a process its launch: the first of that name and size that lacks
// its rank. Launchers that give no name can be told apart only by running in turn.
func (m *monitor) join(p *process, info journal.World) {
	var twin *launch
	for _, l := range m.launches {
		if l.name != info.Launch || l.World.Size() != info.Size {
			continue
		}
		if l.World.Vacant(info.Rank) {
			p.launch = l
			break
		}
		twin = l
	}
	if p.launch == nil {
		p.launch = &launch{Watch: replay.Watch{World: replay.NewWorld(info.Size), Patience: m.options.Patience}, name: info.Launch}
		m.launches = append(m.launches, p.launch)
	}
	if twin != nil && info.Size > 1 && slices.ContainsFunc(twin.processes, (*process).unfinished) {
		twin.confused, p.launch.confused = true, true
	}
	p.launch.processes = append(p.launch.processes, p)
	p.launch.World.Join(p.Rank, info)
}

func (m *monitor) snapshot() *live.Snapshot {
	snapshot := &live.Snapshot{Comms: mpistate.Comms{}}
	for _, l := range m.launches {
		if l.confused {
			continue
		}
		l.World.CatchUp()
		for _, p := range l.processes {
			state, calls := p.State(stalledAfter, snapshot.Comms)
			snapshot.Processes = append(snapshot.Processes, live.Process{Rank: p.number, PID: p.pid, State: state, Calls: calls})
		}
	}
	return snapshot
}

func (m *monitor) remarks() (remarks []string) {
	if m.trouble != nil {
		remarks = append(remarks, fmt.Sprintf("the check may be incomplete: %v", m.trouble))
	}
	if m.trace != nil && m.trace.full {
		remarks = append(remarks, "the trace reached its limit and stopped; --trace-limit raises that")
	}
	if m.places.lacking() {
		remarks = append(remarks, "no source lines were found: compile with -g")
	}
	return remarks
}
