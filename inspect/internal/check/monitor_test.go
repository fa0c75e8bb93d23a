package check

import (
	"testing"
	"time"

	"perch/inspect/internal/check/journal"
)

func TestAFullRankWaitsForUnreadJournalsButNotForEver(t *testing.T) {
	m := new(monitor)
	for rank := range 2 {
		m.newProcess().Record(journal.World{Rank: rank, Size: 2})
	}
	ahead, other, l, start := m.processes[0], m.processes[1], m.launches[0], time.Now()
	if l.mustCatchUp(start) {
		t.Error("no rank is full")
	}
	for ahead.HasRoom() {
		ahead.Event(new(journal.Event))
	}
	if !l.mustCatchUp(start) {
		t.Error("a rank is full, and there is nothing else to read")
	}
	if other.SetUnread(true); l.mustCatchUp(start.Add(time.Second)) {
		t.Error("the other journal may have what the full rank waits for")
	}
	if !l.mustCatchUp(start.Add(2 * maxPause)) {
		t.Error("a busy rank keeps the full one waiting")
	}
}
