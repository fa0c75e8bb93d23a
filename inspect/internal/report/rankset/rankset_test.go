package rankset

import (
	"flag"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSetsAgreeWithAMapOfRanks(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	ranks := rapid.SliceOf(rapid.OneOf(rapid.IntRange(0, 60), rapid.IntRange(math.MaxInt32-2, math.MaxInt32)))
	rapid.Check(t, func(t *rapid.T) {
		x, y := ranks.Draw(t, "x"), ranks.Draw(t, "y")
		expect := func(name string, got Set, member func(inX, inY bool) bool) {
			want := map[int]bool{}
			for _, rank := range slices.Concat(x, y) {
				if member(slices.Contains(x, rank), slices.Contains(y, rank)) {
					want[rank] = true
				}
				if got.Contains(rank) != want[rank] {
					t.Fatalf("%s %v is wrong about %d", name, got, rank)
				}
			}
			again, err := Parse(got.String())
			if !slices.Equal(slices.Collect(got.All()), slices.Sorted(maps.Keys(want))) || got.Len() != len(want) || err != nil || !again.Equal(got) {
				t.Fatalf("%s is %v, and reads back as %v, %v", name, got, again, err)
			}
		}
		expect("union", Of(x...).Union(Of(y...)), func(a, b bool) bool { return a || b })
		expect("intersection", Of(x...).Intersect(Of(y...)), func(a, b bool) bool { return a && b })
		expect("difference", Of(x...).Minus(Of(y...)), func(a, b bool) bool { return a && !b })
	})
}

func TestRanksDealtRoundTheNodesJoinIntoOneRange(t *testing.T) {
	const nodes, each = 8192, 128
	var all Builder
	for node := range nodes {
		for i := range each {
			all.Add(i*nodes + node)
		}
	}
	if got := all.Set().String(); got != "0-1048575" || cap(all.spans) > 4096 {
		t.Errorf("got %.40s, in room for %d ranges", got, cap(all.spans))
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{"[7, 0-3,4]": "ranks 0-4,7", " 5 ": "rank 5", "": "no ranks", "0,2,4,6,8,10,12": "ranks 0,2,4,6,… (7 in all)"} {
		if got, err := Parse(text); err != nil || got.Label() != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, got.Label(), err, want)
		}
	}
	for _, text := range []string{"3-1", "-1", "1,,2", "1-", "a", "1 2", "0-99999999999"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0-3,7")
	f.Add("[2147483647,0]")
	f.Fuzz(func(t *testing.T, text string) {
		set, _ := Parse(text)
		if again, err := Parse(set.String()); err != nil || !again.Equal(set) {
			t.Errorf("%v reads back as %v, %v", set, again, err)
		}
	})
}
