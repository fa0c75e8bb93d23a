// Package waitfor judges the state of an MPI job: which ranks wait for what can
// never come, and why. It is a pure function, linear in ranks and operations.
//
// It starts from the ranks that can act, and releases each rank whose waits
// those could meet, until nothing changes. It does so twice. In the first pass
// everything unknown counts in the job's favour, so the ranks that remain are
// deadlocked. In the second only evidence of life counts, so the ranks that
// remain are suspected.
package waitfor

import (
	"perch/inspect/internal/hang/mpistate"
	"perch/inspect/internal/report/rankset"
)

// Verdict is the outcome for a whole job.
type Verdict string

// The verdicts.
const (
	Deadlocked  Verdict = "deadlocked"
	Suspected   Verdict = "suspected"
	Progressing Verdict = "progressing"
)

// Options change the rules.
type Options struct {
	// Strict takes every collective to wait for all members, as the standard
	// allows it to. It is for judging a program rather than one run of it.
	Strict bool
}

// Result is a verdict with its evidence.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Summary gives the cause in a few words, without the verdict.
	Summary string `json:"summary"`
	// Stuck are the ranks that the verdict is about.
	Stuck rankset.Set `json:"stuck,omitzero"`
	// Cycles are the first few of CycleCount.
	Cycles     []Cycle `json:"cycles,omitempty"`
	CycleCount int     `json:"cycle_count,omitempty"`
	// Rows cover every rank, causes first.
	Rows []Row `json:"rows"`
	// Missing is the evidence that a suspicion lacks.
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

// Analyse judges a job. Fold the job first, to get few rows.
func Analyse(job *mpistate.Job, options Options) Result {
	a := newAnalysis(job, options)
	r := Result{Verdict: Deadlocked}
	if len(job.Doubts) == 0 {
		r.Stuck = a.stuck(proving)
	}
	if r.Stuck.IsZero() {
		r.Verdict, r.Stuck = Suspected, a.stuck(suspecting)
		r.Missing = a.gaps(r.Stuck)
	}
	if r.Stuck.IsZero() {
		r.Verdict, r.Missing = Progressing, nil
	}
	causes := a.trace(r.Stuck)
	r.Cycles, r.CycleCount = causes.cycles, causes.cycleCount
	r.Rows = a.rows(r.Stuck, a.withCompany(causes.inCycle, r.Stuck))
	r.Summary = a.summary(r, causes)
	return r
}

// analysis is a job with the indexes that both passes need.
type analysis struct {
	*mpistate.Job
	options Options
	groups  []*mpistate.Group // those of Job, and one for the rest
	groupOf []*mpistate.Group // by rank
	unseen  rankset.Set
	messages
	*meetings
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
	a.meetings = newMeetings(job)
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
