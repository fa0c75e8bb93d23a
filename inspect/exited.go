package inspect

import (
	"context"
	"slices"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/report/rankset"
	"perch/inspect/internal/target/live"
)

// exited returns those of the missing ranks that are shown to have exited; the
// others are unknown. The caller must have seen that all of them had started.
// It looks again, since a rank may have started after the last look.
func (in *inspection) exited(ctx context.Context, missing rankset.Set) rankset.Set {
	if missing.IsZero() {
		return missing
	}
	var gone rankset.Builder
	if in.local != nil {
		for _, r := range in.local.Ranks {
			if live.Dead(r.PID) {
				gone.Add(r.Rank)
			}
		}
		return missing.Intersect(gone.Set())
	}
	found, err := in.survey(ctx)
	if err != nil || in.launch == node.Unnumbered { // those are numbered by their order, which an exit changes
		return rankset.Set{}
	}
	if found.complete(in) {
		gone.AddSet(missing)
	}
	for name, ranks := range in.placed {
		if doubts, answered := found.doubts[name]; answered && doubts == 0 {
			gone.AddSet(ranks)
		}
	}
	return missing.Intersect(gone.Set()).Minus(found.launches[in.launch].ranks())
}

// complete reports whether every rank of the chosen launch that runs was seen:
// by the launcher's own account each was put on a node that answered, and every
// process there could be told. A scheduler need not know of all that a job starts.
func (s surveys) complete(in *inspection) bool {
	l := s.launches[in.launch]
	if l == nil || l.Size == 0 || s.unidentified() > 0 {
		return false
	}
	silent := func(name string) bool { _, answered := s.doubts[name]; return !answered }
	return l.expected >= l.Size || l.Nodes > 0 && len(s.doubts) >= l.Nodes && !slices.ContainsFunc(in.nodes, silent)
}

func (s surveys) unidentified() (n int) {
	for _, doubts := range s.doubts {
		n += doubts
	}
	return n
}

// ranks are those found on all nodes. A nil launch has none.
func (l *launch) ranks() rankset.Set {
	var found rankset.Builder
	if l != nil {
		for _, ranks := range l.placed {
			found.AddSet(ranks)
		}
	}
	return found.Set()
}
