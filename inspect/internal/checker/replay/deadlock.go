package replay

import (
	"maps"
	"slices"
	"time"

	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/mpi"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/finding"
	"perch/inspect/internal/report/rankset"
)

const (
	// confirmations is how many more times each rank must say that it still
	// waits. Journals arrive late, so at first the waits need not have overlapped.
	confirmations = 2
	// A replay is held up by a rank that computes. After this long a blocked
	// rank's true state matters more than a deadlock that buffering might hide.
	maxHoldUp = 30 * time.Second
	// suspicionFactor is how much longer ranks with free threads are given.
	suspicionFactor = 6
)

// Watch looks for real deadlocks in a world.
type Watch struct {
	World *World
	// Patience is how long a rank must have been in one call.
	Patience time.Duration

	witnesses map[*Rank]testimony
	suspected *suspicion
}

type testimony struct {
	progress uint64
	events   uint64 // a journal that is read in part can end between these and the next status
	beats    int
}

// Deadlocked reports whether some ranks are certain never to return, and
// records the fault. Call it whenever the world has advanced.
func (watch *Watch) Deadlocked() bool {
	w := watch.World
	if s := watch.suspected; s != nil {
		if s.review(); s.withdrawn {
			watch.suspected = nil
			maps.DeleteFunc(w.reported, func(key faultKey, _ bool) bool { return key.code == "suspected_deadlock" })
		}
	}
	if !slices.ContainsFunc(w.ranks, watch.blocked) {
		watch.witnesses = nil
		return false
	}
	if watch.mustCatchUp() {
		w.CatchUp()
	}
	job := watch.job(watch.Patience, false)
	result := mpi.Analyse(job, mpi.Options{})
	if result.Verdict != hang.Deadlocked {
		watch.witnesses = nil
		watch.suspect()
		return false
	}
	if !watch.confirmed(w.ranksOf(result.Stuck)) {
		return false
	}
	for _, r := range w.ranksOf(result.Stuck) {
		r.deadlocked = true
	}
	w.reportStuck(job, Fault{Code: "deadlock", Message: "deadlock: "})
	return true
}

func (watch *Watch) blocked(r *Rank) bool {
	return r != nil && len(r.status.Waits) > 0 && r.status.Still >= watch.Patience
}

func (watch *Watch) mustCatchUp() bool {
	quiet, behind := true, false
	for _, r := range watch.World.ranks {
		if watch.blocked(r) && r.behind() && r.status.Still >= maxHoldUp {
			return true
		}
		quiet = quiet && (r == nil || r.finalized || r.exited || watch.blocked(r))
		behind = behind || r != nil && r.behind()
	}
	return quiet && behind
}

func (watch *Watch) job(patience time.Duration, withoutDoubts bool) *mpistate.Job {
	job := mpistate.NewJob(len(watch.World.ranks))
	for number, r := range watch.World.ranks {
		if r == nil {
			continue
		}
		state := r.state(patience, job.Comms)
		if withoutDoubts {
			state.Doubts = nil
		}
		job.Add(rankset.Of(number), state)
	}
	return job
}

func (watch *Watch) confirmed(stuck []*Rank) bool {
	changed := func(r *Rank) bool {
		before, known := watch.witnesses[r]
		return !known || before.progress != r.status.Progress || before.events != r.read
	}
	if slices.ContainsFunc(stuck, changed) {
		watch.witnesses = map[*Rank]testimony{}
		for _, r := range stuck {
			watch.witnesses[r] = testimony{r.status.Progress, r.read, r.beats}
		}
	}
	return !slices.ContainsFunc(stuck, func(r *Rank) bool { return r.beats < watch.witnesses[r].beats+confirmations })
}

// A suspicion is that some ranks are deadlocked, unless a thread outside MPI releases them.
type suspicion struct {
	summary   string
	progress  map[*Rank]uint64
	withdrawn bool
}

// review withdraws the suspicion once one of its ranks has gone on. One that has died has no status.
func (s *suspicion) review() {
	for r, progress := range s.progress {
		s.withdrawn = s.withdrawn || r.finalized || r.status.Progress != progress && r.status.Progress != 0
	}
}

// suspect warns of ranks that only an idle thread could release, or the end of
// a polling loop. The warning is withdrawn if they go on after all.
func (watch *Watch) suspect() {
	w, patience := watch.World, suspicionFactor*watch.Patience
	doubtful := func(r *Rank) bool {
		return r != nil && (r.status.FreeThreads > 0 || r.polls() || r.inSpoiledFile()) && r.status.Still >= patience
	}
	if watch.suspected != nil || !slices.ContainsFunc(w.ranks, doubtful) {
		return
	}
	job := watch.job(patience, true)
	result := mpi.Analyse(job, mpi.Options{})
	if result.Verdict != hang.Deadlocked {
		return
	}
	stuck := w.ranksOf(result.Stuck)
	if !slices.ContainsFunc(stuck, doubtful) {
		return // it is a real one, which is about to be confirmed
	}
	s := &suspicion{progress: map[*Rank]uint64{}}
	for _, r := range stuck {
		s.progress[r] = r.status.Progress
	}
	unless := "unless an idle thread calls MPI: "
	if slices.ContainsFunc(stuck, (*Rank).polls) {
		unless = "unless a polling loop gives up: "
	} else if slices.ContainsFunc(stuck, (*Rank).inSpoiledFile) {
		unless = "unless the file is only slow: "
	}
	s.summary, watch.suspected = unless+result.Summary, s
	w.reportStuck(job, Fault{
		Severity: finding.Warning, Code: "suspected_deadlock", Message: "deadlock, " + unless,
		void: func() bool { s.review(); return s.withdrawn },
	})
}

// Suspicion says which ranks seem deadlocked and what could release them, or nothing.
func (watch *Watch) Suspicion() string {
	if watch.suspected == nil {
		return ""
	}
	return watch.suspected.summary
}

func (w *World) reportStuck(job *mpistate.Job, f Fault) {
	job.Fold()
	graph := mpi.Analyse(job, mpi.Options{})
	// The fault is that of the ranks at the cause's call. The graph has those that they hold up.
	var ranks rankset.Builder
	first := graph.Stuck.First()
	if len(graph.Cycles) > 0 {
		first = graph.Cycles[0].Ranks.First()
		ranks.AddSet(graph.Cycles[0].Ranks)
	}
	f.Site, f.Graph = w.ranks[first].Blocked(), &graph
	for _, r := range w.ranksOf(graph.Stuck) {
		if r.Blocked() == f.Site {
			ranks.Add(r.number)
		}
	}
	f.Ranks = ranks.Set()
	f.Message += graph.Summary
	w.report(first, f)
}
