package mpistate

import (
	"flag"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"perch/inspect/internal/report/rankset"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestAnOrderTranslatesBothWays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := rapid.SliceOfNDistinct(rapid.IntRange(0, 12), 1, 10, rapid.ID).Draw(t, "ranks")
		order := OrderOf(ranks)
		for world := range 14 {
			want := slices.Index(ranks, world)
			if want < 0 {
				want = Unknown
			}
			if got := order.Index(world); got != want || want >= 0 && order.World(want) != world {
				t.Fatalf("%v: Index(%d) = %d, want %d", order, world, got, want)
			}
		}
		if order.World(len(ranks)) != Unknown || !order.Set().Equal(rankset.Of(ranks...)) {
			t.Fatalf("%v is not %v", order, ranks)
		}
	})
}

func TestACommunicatorIsKnownByContextAndMembers(t *testing.T) {
	even, odd := OrderOf([]int{0, 2}), OrderOf([]int{1, 3})
	if (Comm{Context: 3, Local: even}).ID() == (Comm{Context: 3, Local: odd}).ID() {
		t.Error("the halves of a split share a context, yet differ")
	}
	if (Comm{Context: 3, Local: even}).ID() == (Comm{Context: 4, Local: even}).ID() {
		t.Error("a duplicate differs from its original")
	}
	if (Comm{Context: 3, Local: even, Remote: odd}).ID() != (Comm{Context: 3, Local: odd, Remote: even, Name: "x"}).ID() {
		t.Error("the sides of an intercommunicator are one")
	}
}

func TestFoldingKeepsEveryRanksPeer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job := NewJob(rapid.IntRange(1, 24).Draw(t, "size"))
		var peers []int
		for rank := range job.Size {
			choices := []int{(rank + 1) % job.Size, (rank + 1) % job.Size, 0, Any, rank / 2}
			peers = append(peers, rapid.SampledFrom(choices).Draw(t, "peer"))
			job.Add(rankset.Of(rank), State{Phase: Inside, Pending: Queue{Ops: []Op{Message(Receive, World, peers[rank], 1)}}})
		}
		job.Fold()
		job.Fold()
		seen := 0
		for _, g := range job.Groups {
			for rank := range g.Ranks.All() {
				if seen++; job.Peer(&g, rank, &g.Pending.Ops[0]) != peers[rank] {
					t.Fatalf("rank %d waited for %d, and is now in %+v", rank, peers[rank], g)
				}
			}
		}
		if seen != job.Size {
			t.Fatalf("%d of %d ranks are left", seen, job.Size)
		}
	})
}
