package triage

import (
	"cmp"
	"slices"
)

// How many lines may lie between a fault and the failure that it is taken to cause.
const (
	// errorReach is for a line that calls the fault an error: a back-trace may follow.
	errorReach = 25
	mildReach  = 6
	// adjacent is for a fault that must be the last thing that happened.
	adjacent = 2
	// survivalLines is how many lines without a failure show that a job survived a fault.
	survivalLines = 12
	// endingReach is how near the end a closing message must be.
	endingReach = 12
)

// ranking picks the root cause among the events. It prefers, in order:
//
//  1. the earliest line that proves a cause, or a line that explains that one;
//  2. a fault that jobs can survive, if this one failed right after it;
//  3. the usual cause of the way in which the job died, unless a clue in its last lines suggests another.
type ranking struct {
	causes  map[string]cause
	sources []source
	seen    []*event // by source and line
}

// newRanking orders copies of the events, and marks the faults that the job survived as warnings.
func newRanking(causes map[string]cause, sources []source, events []*event) *ranking {
	k := &ranking{causes: causes, sources: sources}
	for _, s := range events {
		k.seen = append(k.seen, new(*s))
	}
	slices.SortStableFunc(k.seen, func(a, b *event) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.line(), b.line()))
	})
	for _, s := range k.all(k.survived) {
		s.warning = true
	}
	return k
}

func (k *ranking) survived(s *event) bool {
	if s.is(roleComplaint) {
		return k.gap(s) > survivalLines
	}
	if k.helpersEnded(s) {
		return true
	}
	return (s.is(roleCause) || s.is(roleSymptom)) && k.gap(s) > survivalLines && !k.any((*event).died) &&
		k.any(func(o *event) bool {
			return o.is(roleSuccess) && o.source == s.source && o.lastLine > s.lastLine+survivalLines
		})
}

// helpersEnded reports whether s only shows background helpers being killed
// just after the program succeeded.
func (k *ranking) helpersEnded(s *event) bool {
	ended := s.died() && s.status.signal == sigTerm || s.is(roleSymptom) && k.endsJob(s) || s.is(roleCleanup) && !s.rule.Remote
	return ended && !k.any((*event).fatal) && k.any(func(o *event) bool {
		return o.is(roleSuccess) && o.source == s.source && o.lastLine < s.line() && s.lastLine-o.lastLine <= mildReach
	})
}

func (k *ranking) all(keep func(*event) bool) []*event {
	return slices.DeleteFunc(slices.Clone(k.seen), func(s *event) bool { return !keep(s) })
}

func (k *ranking) first(keep func(*event) bool) *event {
	if i := slices.IndexFunc(k.seen, keep); i >= 0 {
		return k.seen[i]
	}
	return nil
}

func (k *ranking) any(keep func(*event) bool) bool { return k.first(keep) != nil }

// root returns the event that names the root cause, and the one that it
// explains, if any.
func (k *ranking) root() (root, effect *event) {
	root = k.proven()
	if root == nil {
		root = k.suspected()
	}
	if root == nil {
		root = k.usual()
	}
	if clue := k.betterClue(root); clue != nil {
		return clue, root
	}
	if root == nil {
		return nil, nil
	}
	if deeper := k.explanation(root); deeper != nil {
		return deeper, root
	}
	return root, nil
}

func (k *ranking) vetoed(s *event) bool {
	return len(s.rule.Unless) > 0 && k.any(func(o *event) bool { return slices.Contains(s.rule.Unless, o.rule.ID) })
}

// afterDeath reports whether s comes just after the report of a program's end,
// and so from the script's next commands.
func (k *ranking) afterDeath(s *event) bool {
	return k.any(func(o *event) bool {
		ended := o.died() || o.is(roleSymptom) && s.line()-o.lastLine > adjacent
		return ended && o.before(s) && (o.cause() != "" || k.gap(o) <= survivalLines)
	})
}

// gap counts the lines from s to the next sign of failure, or to the end.
func (k *ranking) gap(s *event) int {
	gap := k.sources[s.source].lines - s.lastLine
	for _, o := range k.seen {
		if o != s && o.source == s.source && o.failed() && o.lastLine >= s.line()-adjacent {
			gap = min(gap, max(0, o.line()-s.lastLine))
		}
	}
	return gap
}

func (k *ranking) proven() *event {
	proofs := k.all(func(s *event) bool {
		return s.fatal() && !k.vetoed(s) && (!k.causes[s.cause()].Aftermath || !k.afterDeath(s))
	})
	if len(proofs) == 0 {
		return nil
	}
	// Across files, an event that ends the whole job counts as last.
	lateness := func(s *event) int {
		switch {
		case !s.died() && !k.endsJob(s) && k.gap(s) > survivalLines:
			return 2
		case k.endsJob(s) && slices.ContainsFunc(proofs, func(o *event) bool {
			return o.source != s.source && !k.endsJob(o) && !k.follows(o, s)
		}):
			return 1
		}
		return 0
	}
	return slices.MinFunc(proofs, func(a, b *event) int { return cmp.Compare(lateness(a), lateness(b)) })
}

// endsJob reports whether s tells that the job was ended from outside.
func (k *ranking) endsJob(s *event) bool {
	c := k.causes[s.cause()]
	return c.WholeJob && c.Secondary
}

// follows reports whether s comes after a fatal line of its file with the same cause as end.
func (k *ranking) follows(s, end *event) bool {
	return k.any(func(o *event) bool { return o.fatal() && o.cause() == end.cause() && o.before(s) })
}

func (k *ranking) suspected() *event {
	failed := k.any((*event).failed)
	killed := k.usual()
	suspects := k.all(func(s *event) bool {
		if !s.suspect() || k.vetoed(s) || k.afterDeath(s) {
			return false
		}
		switch gap := k.gap(s); {
		case !failed:
			return !s.warning && gap <= k.reach(s) && !k.succeededAfter(s)
		case s.warning:
			return killed == nil && gap <= 1 && !k.any(func(o *event) bool { return o.gaveUp() })
		case killed != nil && !s.isError:
			return gap <= adjacent && (s.source == killed.source || killed.cause() == s.cause())
		default:
			return gap <= k.reach(s)
		}
	})
	if len(suspects) == 0 {
		return nil
	}
	// Faults in a row are one chain, which starts with the cause. Of several
	// chains, the last is the one that the job did not survive.
	last := len(suspects) - 1
	for last > 0 && k.chained(suspects[last-1], suspects[last]) {
		last--
	}
	return suspects[last]
}

func (k *ranking) chained(a, b *event) bool {
	if a.source != b.source {
		return a.isError || !b.isError
	}
	if a.warning {
		return false
	}
	if a.isError != b.isError {
		return a.isError || k.failedBetween(a, b)
	}
	return b.line()-a.lastLine <= adjacent || k.gap(a) == 0 || k.failedBetween(a, b)
}

func (k *ranking) failedBetween(a, b *event) bool {
	return k.any(func(o *event) bool { return o.failed() && a.before(o) && o.before(b) })
}

func (k *ranking) reach(s *event) int {
	if s.isError {
		return errorReach
	}
	return mildReach
}

// succeededAfter ignores a claim of success on the very next line: scripts echo
// those whatever happened. A closing message counts only after more output.
func (k *ranking) succeededAfter(s *event) bool {
	return k.any(func(o *event) bool {
		if o.is(roleEnding) {
			return o.source == s.source && o.lastLine > s.lastLine+survivalLines
		}
		return (o.is(roleSuccess) || o.status.success) && (o.source != s.source && !k.sources[o.source].record || o.source == s.source && o.lastLine > s.lastLine+1)
	})
}

func (k *ranking) usual() *event {
	symptoms := k.all(func(s *event) bool {
		return (s.is(roleSymptom) || s.died()) && s.cause() != "" && !k.vetoed(s) && !k.killedByLauncher(s)
	})
	if len(symptoms) == 0 {
		return nil
	}
	// A launcher lists its ranks by number, so the order does not show which were killed.
	vagueness := func(s *event) int {
		switch {
		case k.causes[s.cause()].WholeJob:
			return 2
		case s.status.sent():
			return 1
		}
		return 0
	}
	return slices.MinFunc(symptoms, func(a, b *event) int { return cmp.Compare(vagueness(a), vagueness(b)) })
}

// killedByLauncher reports whether s only shows the launcher ending a job in which
// something else had failed.
func (k *ranking) killedByLauncher(s *event) bool {
	byLauncher := s.status.sent() || k.causes[s.cause()].WholeJob
	if !byLauncher && s.status.signal != sigAbrt {
		return false
	}
	return k.any(func(o *event) bool {
		gaveUp := o.gaveUp() && !s.before(o) && k.gap(o) <= errorReach
		exited := byLauncher && o.died() && o.status.Name != "" && !o.status.sent() && o != s && !k.sources[o.source].record && (!s.before(o) || o.rule == s.rule)
		return (gaveUp || exited) && !k.followsLostPeer(o)
	})
}

// followsLostPeer reports whether s comes after a line that says that a peer had gone.
func (k *ranking) followsLostPeer(s *event) bool {
	return k.any(func(o *event) bool { return o.is(roleCleanup) && o.rule.Remote && o.before(s) })
}

// explanation returns the event, if any, of which effect is a consequence.
func (k *ranking) explanation(effect *event) *event {
	explains := func(s *event) bool { return slices.Contains(s.rule.Explains, effect.cause()) }
	candidates := k.all(func(s *event) bool {
		if s.cause() == effect.cause() || k.vetoed(s) {
			return false
		}
		if !s.is(roleSuspect) {
			// A warning counts only beside a failure that has no proof of its own.
			return explains(s) && (!s.warning || !effect.fatal())
		}
		if effect.before(s) && (k.afterDeath(s) || s.line()-effect.lastLine > adjacent) {
			return false
		}
		distance := k.gap(s)
		if s.source == effect.source {
			distance = effect.line() - s.lastLine
		}
		switch c := k.causes[effect.cause()]; {
		case explains(s):
			return distance <= k.reach(s)
		case c.Aftermath:
			return s.before(effect) && k.gap(s) <= 1 && distance <= errorReach
		case k.endsJob(effect):
			return s.isError && distance <= 1
		default:
			return s.isError && c.Secondary && distance <= adjacent
		}
	})
	if len(candidates) == 0 {
		return nil
	}
	if i := slices.IndexFunc(candidates, (*event).fatal); i >= 0 {
		return candidates[i]
	}
	return candidates[0]
}

// succeeded reports whether the output ends as that of a job which ran to its end.
func (k *ranking) succeeded() bool {
	success := k.all(func(s *event) bool {
		return s.is(roleSuccess) || s.status.success ||
			s.is(roleEnding) && !s.routine && k.sources[s.source].lines-s.lastLine < endingReach
	})
	return len(success) > 0 && !k.any(func(s *event) bool {
		// A program may print "error" and go on, but a reported death is final.
		return s.died() || s.failed() && !slices.ContainsFunc(success, func(o *event) bool {
			return !o.is(roleEnding) && (o.source != s.source || o.lastLine > s.lastLine+1)
		})
	})
}
