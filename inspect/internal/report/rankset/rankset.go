// Package rankset holds sets of ranks as ranges, so that a million
// consecutive ranks cost as much as one.
package rankset

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Set is an immutable set of ranks. The zero value is empty. As text and in
// JSON it reads "0-3,7".
type Set struct {
	spans []span // sorted, and neither overlapping nor adjacent
}

type span struct{ first, last int32 }

// Of returns the set of the given ranks.
func Of(ranks ...int) Set {
	var b Builder
	for _, rank := range ranks {
		b.Add(rank)
	}
	return b.Set()
}

// Range returns the ranks from first to last, both included.
func Range(first, last int) Set {
	if last < first {
		return Set{}
	}
	return Set{[]span{{int32(first), int32(last)}}}
}

// Parse reads a list such as "0-3,7", with or without square brackets.
func Parse(text string) (Set, error) {
	list := strings.Trim(text, "[] ")
	if list == "" {
		return Set{}, nil
	}
	var b Builder
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
		if errFirst != nil || errLast != nil || last < first {
			return Set{}, fmt.Errorf("%.40q is not a rank or a rising range of ranks; write them as in 0-3,7", item)
		}
		b.add(span{int32(first), int32(last)})
	}
	return b.Set(), nil
}

// Len returns the number of ranks.
func (s Set) Len() int {
	n := 0
	for _, r := range s.spans {
		n += int(r.last) - int(r.first) + 1
	}
	return n
}

// IsZero reports whether the set is empty.
func (s Set) IsZero() bool { return len(s.spans) == 0 }

// First returns the lowest rank, or -1 if there is none.
func (s Set) First() int {
	if s.IsZero() {
		return -1
	}
	return int(s.spans[0].first)
}

// Last returns the highest rank, or -1 if there is none.
func (s Set) Last() int {
	if s.IsZero() {
		return -1
	}
	return int(s.spans[len(s.spans)-1].last)
}

// Contains reports whether rank is in the set.
func (s Set) Contains(rank int) bool {
	i, _ := slices.BinarySearchFunc(s.spans, rank, func(r span, rank int) int { return cmp.Compare(int(r.last), rank) })
	return i < len(s.spans) && int(s.spans[i].first) <= rank
}

// Equal reports whether both sets hold the same ranks.
func (s Set) Equal(other Set) bool { return slices.Equal(s.spans, other.spans) }

// Ranges yields the first and last rank of each range, in order.
func (s Set) Ranges() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for _, r := range s.spans {
			if !yield(int(r.first), int(r.last)) {
				return
			}
		}
	}
}

// All yields each rank, in order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for first, last := range s.Ranges() {
			for rank := first; rank <= last; rank++ {
				if !yield(rank) {
					return
				}
			}
		}
	}
}

// Union returns the ranks that are in either set. To join many, use a Builder.
func (s Set) Union(other Set) Set {
	b := Builder{spans: slices.Concat(s.spans, other.spans)}
	return b.Set()
}

// Intersect returns the ranks that are in both sets.
func (s Set) Intersect(other Set) Set {
	var both []span
	for a, b := s.spans, other.spans; len(a) > 0 && len(b) > 0; {
		if r := (span{max(a[0].first, b[0].first), min(a[0].last, b[0].last)}); r.first <= r.last {
			both = append(both, r)
		}
		if a[0].last < b[0].last {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return Set{both}
}

// Minus returns the ranks of s that are not in other.
func (s Set) Minus(other Set) Set {
	var gaps []span
	next := 0
	for first, last := range other.Ranges() {
		if next < first {
			gaps = append(gaps, span{int32(next), int32(first - 1)})
		}
		next = last + 1
	}
	if next <= math.MaxInt32 {
		gaps = append(gaps, span{int32(next), math.MaxInt32})
	}
	return s.Intersect(Set{gaps})
}

func (s Set) String() string {
	var text []byte
	for i, r := range s.spans {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(r.first), 10)
		if r.last > r.first {
			text = strconv.AppendInt(append(text, '-'), int64(r.last), 10)
		}
	}
	return string(text)
}

// briefSpans is as many ranges as fit a column of a report.
const briefSpans = 6

// Brief is String for people: a long list is cut short, and gives its size.
func (s Set) Brief() string {
	if len(s.spans) <= briefSpans {
		return s.String()
	}
	return fmt.Sprintf("%s,… (%d in all)", Set{s.spans[:briefSpans-2]}, s.Len())
}

// Label is Brief with its noun: "rank 3" or "ranks 0-2".
func (s Set) Label() string {
	switch {
	case s.IsZero():
		return "no ranks"
	case s.First() == s.Last():
		return "rank " + s.Brief()
	}
	return "ranks " + s.Brief()
}

// MarshalText gives the whole list.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is Parse.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}

// Builder gathers ranks in any order, in O(n log n) overall and in memory
// proportional to the number of ranges. The zero value is ready; do not copy it.
type Builder struct {
	spans  []span
	tidied int // len(spans) after the last tidy
}

// Add adds one rank.
func (b *Builder) Add(rank int) { b.add(span{int32(rank), int32(rank)}) }

// AddSet adds every rank of s.
func (b *Builder) AddSet(s Set) {
	for _, r := range s.spans {
		b.add(r)
	}
}

// Set returns the ranks added so far.
func (b *Builder) Set() Set {
	b.tidy()
	return Set{append([]span(nil), b.spans...)}
}

func (b *Builder) add(r span) {
	if n := len(b.spans); n > 0 && b.spans[n-1].last == r.first-1 {
		b.spans[n-1].last = r.last
		return
	}
	b.spans = append(b.spans, r)
	if len(b.spans) > 2*b.tidied+16 {
		b.tidy()
	}
}

func (b *Builder) tidy() {
	slices.SortFunc(b.spans, func(x, y span) int { return cmp.Compare(x.first, y.first) })
	joined := b.spans[:0]
	for _, r := range b.spans {
		if n := len(joined); n > 0 && r.first-1 <= joined[n-1].last {
			joined[n-1].last = max(joined[n-1].last, r.last)
		} else {
			joined = append(joined, r)
		}
	}
	b.spans, b.tidied = joined, len(joined)
}
