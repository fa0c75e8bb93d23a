// Package hang decides whether a job hangs, from a graph of actors and the
// resources that they wait for. It knows no kind of wait itself: each kind has a
// Reader in a folder below, as MPI has in mpi. Package hangreport shows the result.
//
// It starts from the actors that can act, and releases each one whose wait those
// could meet, until nothing changes. It does so twice. In the first pass
// everything unknown counts in the job's favour, so the actors that remain are
// deadlocked. In the second only observed progress counts, so the actors that
// remain are suspected. Both passes take time linear in the size of the graph.
package hang

import "perch/inspect/internal/report/rankset"

// Actors is a set of the things that act and wait, which are numbered from 0.
type Actors = rankset.Set

// Nobody stands for no actor.
const Nobody = -1

// A Reader knows one kind of wait.
type Reader interface {
	// AddWaits tells the graph which actors can act, and what the others wait for.
	AddWaits(g *Graph)
	// Blockers returns a function that picks one actor that keeps a stuck one
	// waiting, or Nobody. Causes are traced through it.
	Blockers(stuck Actors) func(actor int) int
}

// A Standard is how a pass treats what is not known.
type Standard int

// The standards.
const (
	Proving    Standard = iota // an actor may act, and a wait may end, unless the evidence rules it out
	Suspecting                 // only an actor that was seen to make progress can act
)

// Verdict is the outcome for a whole job.
type Verdict string

// The verdicts.
const (
	Deadlocked  Verdict = "deadlocked"
	Suspected   Verdict = "suspected"
	Progressing Verdict = "progressing"
)

// Judgement is a verdict with its causes.
type Judgement struct {
	Verdict Verdict
	// Stuck are the actors that the verdict is about.
	Stuck Actors
	Causes
}

// Judge gives the verdict on a number of actors, whose waits the readers know.
func Judge(actors int, readers ...Reader) Judgement {
	stuckBy := func(standard Standard) Actors {
		g := newGraph(actors, standard)
		for _, reader := range readers {
			reader.AddWaits(g)
		}
		return g.stuck()
	}
	j := Judgement{Verdict: Deadlocked, Stuck: stuckBy(Proving)}
	if j.Stuck.IsZero() {
		j.Verdict, j.Stuck = Suspected, stuckBy(Suspecting)
	}
	if j.Stuck.IsZero() {
		return Judgement{Verdict: Progressing}
	}
	j.Causes = traceCauses(actors, j.Stuck, readers)
	return j
}
