package hang

import (
	"slices"

	"perch/inspect/internal/report/rankset"
)

// Causes are where the chains of waiting end.
type Causes struct {
	// Cycles lists the actors of each cycle, each waiting for the next.
	Cycles [][]int
	// Roots are waited for and do not wait, such as exited actors. RootWaiters wait
	// for them directly.
	Roots, RootWaiters Actors
}

// InCycles returns the actors of all cycles.
func (c Causes) InCycles() Actors { return rankset.Of(slices.Concat(c.Cycles...)...) }

// traceCauses follows each stuck actor to its blocker, and so on.
func traceCauses(actors int, stuck Actors, readers []Reader) (c Causes) {
	blocker := firstBlocker(stuck, readers)
	var roots, rootWaiters rankset.Builder
	walkOf := make([]int32, actors) // 1 + the start of the walk that visited the actor
	for start := range stuck.All() {
		var path []int
		actor := start
		for actor != Nobody && walkOf[actor] == 0 && stuck.Contains(actor) {
			walkOf[actor] = int32(start + 1)
			path = append(path, actor)
			actor = blocker(actor)
		}
		switch {
		case actor == Nobody:
		case !stuck.Contains(actor):
			roots.Add(actor)
			rootWaiters.Add(path[len(path)-1])
		case walkOf[actor] == int32(start+1) && len(path) > 0:
			c.Cycles = append(c.Cycles, path[slices.Index(path, actor):])
		}
	}
	c.Roots, c.RootWaiters = roots.Set(), rootWaiters.Set()
	return c
}

// firstBlocker returns a function that asks each reader in turn.
func firstBlocker(stuck Actors, readers []Reader) func(actor int) int {
	var blockers []func(int) int
	for _, reader := range readers {
		blockers = append(blockers, reader.Blockers(stuck))
	}
	return func(actor int) int {
		for _, blocker := range blockers {
			if other := blocker(actor); other != Nobody {
				return other
			}
		}
		return Nobody
	}
}
