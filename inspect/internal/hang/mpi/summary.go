package mpi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/rankset"
)

func (a *analysis) summary(r hang.Judgement) string {
	if r.Verdict == hang.Progressing {
		return a.progressSummary()
	}
	var parts []string
	inCycle := r.InCycles()
	switch n := inCycle.Len(); {
	case len(r.Cycles) > 1:
		parts = append(parts, fmt.Sprintf("%s wait in %d separate cycles", inCycle.Label(), len(r.Cycles)))
	case n == 1:
		parts = append(parts, inCycle.Label()+" waits for itself")
	case n == 2:
		one, other := a.withSameWait(rankset.Of(inCycle.First()), r.Stuck), a.withSameWait(rankset.Of(inCycle.Last()), r.Stuck)
		parts = append(parts, pair(one, other)+" wait for each other")
	case n > 2:
		parts = append(parts, inCycle.Label()+" wait for each other in a cycle")
	}
	if !r.Roots.IsZero() {
		parts = append(parts, fmt.Sprintf("%s for %s", subject(r.RootWaiters, "waits", "wait"), a.describeRoots(r.Roots)))
	}
	if len(parts) > 0 {
		return strings.Join(parts, "; ")
	}
	if stopped := r.Stuck.Intersect(a.inPhase(mpistate.Stopped)); !stopped.IsZero() {
		return subject(stopped, "is", "are") + " stopped"
	}
	return subject(r.Stuck, "stays", "stay") + " in MPI, and nothing is seen to move"
}

func pair(one, other rankset.Set) string {
	both := one.Union(other)
	switch {
	case both.Len() == 2:
		return fmt.Sprintf("ranks %d and %d", both.First(), both.Last())
	case !one.Intersect(other).IsZero():
		return both.Label()
	}
	return one.Label() + " and " + other.Label()
}

// withSameWait adds to ranks the stuck ones with the same wait: one collective,
// or any source on one communicator. The cycle could equally pass through them.
func (a *analysis) withSameWait(ranks, stuck rankset.Set) rankset.Set {
	wildcards := map[mpistate.CommID]*rankset.Builder{}
	for _, g := range a.groups {
		if len(g.Calls) == 1 && len(g.Calls[0].Waits) == 1 && g.Calls[0].Waits[0].Peer == mpistate.Any {
			addTo(wildcards, g.Calls[0].Waits[0].Comm, g.Ranks)
		}
	}
	var all rankset.Builder
	all.AddSet(ranks)
	join := func(group rankset.Set) {
		if !group.Intersect(ranks).IsZero() {
			all.AddSet(group)
		}
	}
	for _, m := range a.byKey {
		join(m.present)
	}
	for _, waiters := range wildcards {
		join(waiters.Set())
	}
	return all.Set().Intersect(stuck)
}

var rootWords = []struct {
	phase     mpistate.Phase
	one, many string
}{
	{mpistate.Dead, "has exited", "have exited"},
	{mpistate.Finished, "has finished", "have finished"},
	{mpistate.Stopped, "is stopped", "are stopped"},
	{mpistate.Unseen, "was not inspected", "were not inspected"},
}

func (a *analysis) describeRoots(roots rankset.Set) string {
	var parts []string
	for _, words := range rootWords {
		if ranks := roots.Intersect(a.inPhase(words.phase)); !ranks.IsZero() {
			parts = append(parts, ranks.Label()+", which "+verb(ranks, words.one, words.many))
		}
	}
	return strings.Join(parts, ", and ")
}

func (a *analysis) progressSummary() string {
	moving := a.where(func(g *mpistate.Group) bool { return g.Phase == mpistate.Inside && g.Progress == mpistate.Moving })
	outside := a.inPhase(mpistate.Outside)
	var parts []string
	if !moving.IsZero() {
		parts = append(parts, subject(moving, "is", "are")+" moving")
	}
	if !outside.IsZero() {
		parts = append(parts, subject(outside, "is", "are")+" outside MPI")
	}
	switch waiting := a.inPhase(mpistate.Inside).Minus(moving); {
	case len(parts) == 0 && a.unseen.IsZero():
		return "no rank is waiting"
	case len(parts) == 0:
		parts = append(parts, "no inspected rank is waiting")
	case !waiting.IsZero():
		parts = append(parts, subject(waiting, "waits", "wait")+" for what can still come")
	}
	if !a.unseen.IsZero() {
		parts = append(parts, subject(a.unseen, "was", "were")+" not inspected")
	}
	return strings.Join(parts, "; ")
}

func verb(ranks rankset.Set, one, many string) string {
	if ranks.Len() == 1 {
		return one
	}
	return many
}

func subject(ranks rankset.Set, one, many string) string {
	return ranks.Label() + " " + verb(ranks, one, many)
}

// gaps lists the evidence missing to call suspected ranks deadlocked.
func (a *analysis) gaps(stuck rankset.Set) []Gap {
	byReason := map[string]*rankset.Builder{}
	busy := a.busyComms()
	for _, g := range a.groups {
		ranks := g.Ranks.Intersect(stuck)
		switch {
		case g.Phase == mpistate.Unseen:
			addTo(byReason, "not inspected, so it may still act; inspect the whole job", g.Ranks)
		case g.Phase == mpistate.Stopped:
			addTo(byReason, "stopped by a signal or a debugger, and may be continued", g.Ranks)
		case !ranks.IsZero():
			for _, reason := range a.doubts(g, ranks.First(), busy) {
				addTo(byReason, reason, ranks)
			}
		}
	}
	var gaps []Gap
	for _, reason := range a.Doubts {
		gaps = append(gaps, Gap{Reason: reason})
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		gaps = append(gaps, Gap{byReason[reason].Set(), reason})
	}
	return gaps
}

func (a *analysis) doubts(g *mpistate.Group, rank int, busy map[mpistate.CommID]bool) []string {
	reasons := slices.Clone(g.Doubts)
	if len(reasons) == 0 && g.Progress == mpistate.Unmeasured {
		reasons = append(reasons, "there is no evidence that its call did not return")
	}
	for _, call := range g.Calls {
		if len(call.Waits) == 0 {
			reasons = append(reasons, "what "+call.Name+" waits for is unknown")
		}
		for i := range call.Waits {
			if reason := a.doubtOf(rank, &call.Waits[i], busy); reason != "" {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

func (a *analysis) doubtOf(rank int, op *mpistate.Op, busy map[mpistate.CommID]bool) string {
	switch {
	case op.Kind == mpistate.Collective && op.Comm == "":
		return "the communicator of its collective is unknown"
	case op.Kind == mpistate.Collective && (busy[op.Comm] || a.byKey[a.keyOf(op)].absent.IsZero()):
		return "its collective may just be slow; if it stays, compare the members' arguments and check the network"
	case op.Kind == mpistate.Collective:
		return ""
	case mayLeaveJob(op):
		return "its communicator cannot be read, and may lead to processes outside the job"
	case op.Kind == mpistate.Send && op.Peer < 0:
		return "the destination of its message is unknown; run the job under 'perch check'"
	case a.hasPartner(rank, op):
		return "its message may have a partner and just be slow; if it stays, check the network"
	case a.mayBeInTransfer(rank, op):
		return "its peer's queues cannot be read, so a long transfer cannot be ruled out; run the job under 'perch check'"
	}
	return ""
}
