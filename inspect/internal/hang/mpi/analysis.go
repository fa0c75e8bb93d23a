// Package mpi is the wait graph's reader of MPI. Its actors are ranks, and its
// resources are messages and collectives. It also puts the verdict into words.
// It is a pure function of an mpistate.Job, which mpireader takes from the
// ranks' processes with the help of mpilib.
package mpi

import (
	"slices"

	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/rankset"
)

// Options change the rules.
type Options struct {
	// Strict takes every collective to wait for all members, as the standard
	// allows it to. It is for judging a program rather than one run of it.
	Strict bool
}

// Result is a verdict with its evidence.
type Result struct {
	Verdict hang.Verdict `json:"verdict"`
	// Summary gives the cause in a few words, without the verdict.
	Summary string `json:"summary"`
	// Stuck are the ranks that the verdict is about.
	Stuck rankset.Set `json:"stuck,omitzero"`
	// Cycles are the first few of CycleCount.
	Cycles     []Cycle `json:"cycles,omitempty"`
	CycleCount int     `json:"cycle_count,omitempty"`
	// Rows cover every rank, causes first.
	Rows []Row `json:"rows"`
	// Missing is the evidence that would be needed to prove a deadlock.
	Missing []Gap `json:"missing,omitempty"`
}

// Cycle is ranks that wait for each other.
type Cycle struct {
	Ranks rankset.Set `json:"ranks"`
	// Order lists the first few, each waiting for the next.
	Order []int `json:"order"`
}

// Gap is one piece of missing evidence.
type Gap struct {
	Ranks  rankset.Set `json:"ranks,omitzero"`
	Reason string      `json:"reason"`
}

// Limits that keep a report short.
const (
	maxCycles = 8
	maxOrder  = 12
)

// Analyse judges a job. Fold the job first, to get few rows.
func Analyse(job *mpistate.Job, options Options) Result {
	a := newAnalysis(job, options)
	j := hang.Judge(job.Size, a)
	r := Result{Verdict: j.Verdict, Summary: a.summary(j), Stuck: j.Stuck, CycleCount: len(j.Cycles)}
	for _, order := range j.Cycles[:min(len(j.Cycles), maxCycles)] {
		r.Cycles = append(r.Cycles, Cycle{rankset.Of(order...), slices.Clone(order[:min(len(order), maxOrder)])})
	}
	if j.Verdict == hang.Suspected {
		r.Missing = a.gaps(j.Stuck)
	}
	r.Rows = a.rows(j.Stuck, a.withSameWait(j.InCycles(), j.Stuck))
	return r
}

// analysis is a job with the indexes that both passes need. It is a hang.Reader.
type analysis struct {
	*mpistate.Job
	options Options
	groups  []*mpistate.Group // Job's groups, plus one for all other ranks
	groupOf []*mpistate.Group // by rank
	unseen  rankset.Set
	messages
	*collectiveIndex
}

func newAnalysis(job *mpistate.Job, options Options) *analysis {
	a := &analysis{Job: job, options: options, groupOf: make([]*mpistate.Group, job.Size)}
	a.unseen = rankset.Range(0, job.Size-1).Minus(job.Seen())
	for i := range job.Groups {
		if job.Groups[i].Phase != mpistate.Unseen {
			a.groups = append(a.groups, &job.Groups[i])
		}
	}
	if !a.unseen.IsZero() {
		a.groups = append(a.groups, &mpistate.Group{Ranks: a.unseen})
	}
	for _, g := range a.groups {
		for rank := range g.Ranks.All() {
			a.groupOf[rank] = g
		}
	}
	a.indexMessages()
	a.collectiveIndex = indexCollectives(job)
	return a
}

// peer returns an operation's peer, or a negative number if it is not one rank of the job.
func (a *analysis) peer(rank int, op *mpistate.Op) int {
	if peer := a.Peer(a.groupOf[rank], rank, op); peer < a.Size {
		return peer
	}
	return mpistate.Unknown
}

// where returns the ranks whose group passes a test.
func (a *analysis) where(test func(*mpistate.Group) bool) rankset.Set {
	var ranks rankset.Builder
	for _, g := range a.groups {
		if test(g) {
			ranks.AddSet(g.Ranks)
		}
	}
	return ranks.Set()
}

func (a *analysis) inPhase(phase mpistate.Phase) rankset.Set {
	return a.where(func(g *mpistate.Group) bool { return g.Phase == phase })
}
