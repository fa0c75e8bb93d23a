package probe

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"perch/inspect/internal/report/rankset"
)

// Oddity is how a value stands out. It is empty for a normal value.
type Oddity string

// The oddities.
const (
	Differs Oddity = "differs" // most ranks agree on another value
	Far     Oddity = "far"     // from the others, or from their trend over the ranks
	// AllNaN is what a reduction produces from one rank's NaN. Infinity on all ranks is often intended, as the initial
	// value of a minimum.
	AllNaN    Oddity = "all_nan"
	NotFinite Oddity = "not_finite" // NaN or infinite, where others are not
)

func (o Oddity) weight() int { return slices.Index([]Oddity{Differs, Far, AllNaN, NotFinite}, o) + 1 }

// Comparison is one expression of one probe across the ranks.
type Comparison struct {
	Probe      string `json:"probe"`
	Expression string `json:"expression"`
	// Hit is the one compared, from 1: the first at which ranks stand out the
	// most or, if none does, the last that the most ranks reached.
	Hit      int         `json:"hit"`
	Oddity   Oddity      `json:"oddity,omitempty"`
	Outliers rankset.Set `json:"outliers,omitzero"`
	// Groups has the values at that hit, the outliers first. Rest has the ranks of those left out.
	Groups []Group     `json:"groups"`
	Rest   rankset.Set `json:"rest,omitzero"`
	// Usual is the value or range of the ranks that do not stand out.
	Usual string `json:"usual"`
	// Unread is set if no rank had a value at any hit. Usual is then the reason.
	Unread bool `json:"unread,omitempty"`
	// Across has a point for each rank at that hit; Series has one for each hit, of some ranks.
	Across []Point  `json:"across,omitempty"`
	Series []Series `json:"series,omitempty"`
}

// Group is the ranks that have one value.
type Group struct {
	Value   string      `json:"value"`
	Ranks   rankset.Set `json:"ranks"`
	Outlier bool        `json:"outlier,omitempty"`
}

// Point is a finite value at a rank or a hit.
type Point struct {
	X int     `json:"x"`
	Y float64 `json:"y"`
}

// Series is one rank's values over its hits.
type Series struct {
	Rank   int     `json:"rank"`
	Points []Point `json:"points"`
}

// The bounds of a Comparison.
const (
	maxGroups  = 12
	maxSeries  = 12
	maxPoints  = 128
	maxExample = 60 // bytes
)

// outlierDistance is the distance from the median, in median deviations, beyond which a
// value stands out: about 5 standard deviations, so that noise on thousands of ranks does not.
const outlierDistance = 8

// A sample is one rank's value at one hit.
type sample struct {
	rank    int
	text    string
	failed  bool
	numeric bool
	number  float64
	// nonFinite is set for NaN or infinity, also within an array or structure.
	nonFinite bool
	oddity    Oddity
}

var notFinite = regexp.MustCompile(`(^|[{(,=] ?)-?(nan\(0x[0-9a-f]+\)|inf)($|[,)}]| <repeats| \))`)

var address = regexp.MustCompile(`\b0x[0-9a-f]{5,}\b`)

// hideAddresses masks addresses, which differ between processes. Only whether a pointer is null can be
// compared.
func hideAddresses(value string) string { return address.ReplaceAllString(value, "0x…") }

func newSample(rank int, r Reading) sample {
	s := sample{rank: rank, text: r.Value, failed: r.Failed}
	s.nonFinite = !r.Failed && (strings.Contains(r.Value, "nan(0x") || strings.Contains(r.Value, "inf")) && notFinite.MatchString(r.Value)
	word, _, _ := strings.Cut(r.Value, " '") // a char is printed as 65 'A'
	switch number, err := strconv.ParseFloat(word, 64); {
	case r.Failed:
	case strings.HasPrefix(strings.TrimPrefix(word, "-"), "nan(0x"):
		s.text, s.numeric, s.number = "nan", true, math.NaN()
	case err == nil:
		s.numeric, s.number = true, number
	case strings.Contains(s.text, "0x"):
		s.text = hideAddresses(s.text)
	}
	return s
}

func (s sample) finite() bool { return s.numeric && !math.IsNaN(s.number) && !math.IsInf(s.number, 0) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2
}

// distances returns how far each value is from the median, and how far the typical one is.
func distances(values []float64) (each []float64, typical float64) {
	middle := median(values)
	for _, v := range values {
		each = append(each, math.Abs(v-middle))
	}
	return each, median(each)
}

// detrend subtracts a straight line over the ranks, fitted so that a few outliers do not tilt it.
func detrend(finite []*sample) []float64 {
	lag := max(len(finite)/4, 1)
	var slopes, residues []float64
	for i, s := range finite[lag:] {
		slopes = append(slopes, (s.number-finite[i].number)/float64(s.rank-finite[i].rank))
	}
	slope := median(slopes)
	for _, s := range finite {
		residues = append(residues, s.number-slope*float64(s.rank))
	}
	return residues
}

// markFar marks outliers. If the numbers grow linearly with the rank, as offsets do, an outlier
// is one that is far from that line.
func markFar(finite []*sample) {
	const fewest = 4
	if len(finite) < fewest {
		return
	}
	var values []float64
	for _, s := range finite {
		values = append(values, s.number)
	}
	each, typical := distances(values)
	if offLine, spread := distances(detrend(finite)); spread < typical/outlierDistance {
		each, typical = offLine, spread
	}
	// A difference of up to a tenth is never an outlier, however closely the others agree.
	limit := max(outlierDistance*typical, math.Abs(median(values))/10)
	for i, distance := range each {
		if distance > limit {
			finite[i].oddity = Far
		}
	}
}

// judge marks the samples of one hit, which are in the order of their ranks, and returns the most severe mark.
func judge(samples []sample) (gravest Oddity) {
	var finite []*sample
	counts, valid, nonFinite, commonest := map[string]int{}, 0, 0, 0
	for i, s := range samples {
		if s.finite() {
			finite = append(finite, &samples[i])
		}
		if s.nonFinite {
			nonFinite++
		}
		if !s.failed {
			valid++
			counts[s.text]++
			commonest = max(commonest, counts[s.text])
		}
	}
	markFar(finite)
	anyNaN := slices.ContainsFunc(samples, func(s sample) bool { return s.nonFinite && strings.Contains(s.text, "nan") })
	for i := range samples {
		s := &samples[i]
		switch {
		case s.nonFinite && nonFinite < valid:
			s.oddity = NotFinite
		case s.nonFinite && anyNaN:
			s.oddity = AllNaN
		case nonFinite > 0, s.finite() && len(finite) < valid:
			// Beside a majority of NaNs, a finite value does not stand out.
		case !s.failed && s.oddity == "" && 2*commonest > valid && counts[s.text] < commonest:
			s.oddity = Differs
		}
		if s.oddity.weight() > gravest.weight() {
			gravest = s.oddity
		}
	}
	return gravest
}

// compare compares the ranks' first hits with each other, their second ones, and so on. It returns nil if there are none.
func compare(probe, expression string, histories []*history) *Comparison {
	var byHit [][]sample
	for _, h := range histories {
		for n, e := range h.hits[probe] {
			if n == len(byHit) {
				byHit = append(byHit, nil)
			}
			if i := slices.IndexFunc(e.Values, func(r Reading) bool { return r.Expression == expression }); i >= 0 {
				byHit[n] = append(byHit[n], newSample(h.rank, e.Values[i]))
			}
		}
	}
	c := &Comparison{Probe: probe, Expression: expression, Unread: true}
	for n, samples := range byHit {
		oddity, read := judge(samples), slices.ContainsFunc(samples, func(s sample) bool { return !s.failed })
		switch {
		case len(samples) == 0, !read && !c.Unread:
		case c.Unread, oddity.weight() > c.Oddity.weight(), c.Oddity == "" && len(samples) >= len(byHit[0]):
			c.Hit, c.Oddity, c.Unread = n+1, oddity, !read
		}
	}
	if c.Hit == 0 {
		return nil
	}
	c.summarise(byHit[c.Hit-1])
	c.trace(byHit)
	return c
}

func (c *Comparison) summarise(samples []sample) {
	var outliers, rest rankset.Builder
	var usual []sample
	byValue, odd := map[string]*rankset.Builder{}, map[string]bool{}
	for _, s := range samples {
		if byValue[s.text] == nil {
			byValue[s.text] = new(rankset.Builder)
		}
		byValue[s.text].Add(s.rank)
		if s.oddity != "" {
			outliers.Add(s.rank)
			odd[s.text] = true
		} else {
			usual = append(usual, s)
		}
		if s.finite() {
			c.Across = append(c.Across, Point{s.rank, s.number})
		}
	}
	for value, ranks := range byValue {
		c.Groups = append(c.Groups, Group{Value: value, Ranks: ranks.Set(), Outlier: odd[value]})
	}
	place := map[bool]int{true: 0, false: 1}
	slices.SortFunc(c.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(place[a.Outlier], place[b.Outlier]), cmp.Compare(b.Ranks.Len(), a.Ranks.Len()), cmp.Compare(a.Ranks.First(), b.Ranks.First()))
	})
	shown := min(len(c.Groups), maxGroups)
	for _, g := range c.Groups[shown:] {
		rest.AddSet(g.Ranks)
	}
	c.Groups, c.Rest, c.Outliers, c.Usual, c.Across = c.Groups[:shown], rest.Set(), outliers.Set(), span(usual), thin(c.Across)
}

// span summarizes samples in a few words.
func span(samples []sample) string {
	if read := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.failed }); len(read) > 0 {
		samples = read
	}
	finite := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !s.finite() })
	byNumber := func(a, b sample) int { return cmp.Compare(a.number, b.number) }
	switch {
	case len(samples) == 0:
		return ""
	case !slices.ContainsFunc(samples, func(s sample) bool { return s.text != samples[0].text }):
		return samples[0].text
	case len(finite) == 0:
		return "various values, such as " + shorten(samples[0].text, maxExample)
	}
	return slices.MinFunc(finite, byNumber).text + " to " + slices.MaxFunc(finite, byNumber).text
}

// trace keeps the values over time of some outliers, and of an even choice of the other ranks.
func (c *Comparison) trace(byHit [][]sample) {
	var chosen, others []int
	for _, s := range byHit[c.Hit-1] {
		if s.oddity == "" {
			others = append(others, s.rank)
		} else if len(chosen) < maxSeries/2 {
			chosen = append(chosen, s.rank)
		}
	}
	for i, n := 0, min(len(others), maxSeries-len(chosen)); i < n; i++ {
		chosen = append(chosen, others[i*(len(others)-1)/max(n-1, 1)])
	}
	for _, rank := range chosen {
		var points []Point
		for n, samples := range byHit {
			i, found := slices.BinarySearchFunc(samples, rank, func(s sample, rank int) int { return cmp.Compare(s.rank, rank) })
			if found && samples[i].finite() {
				points = append(points, Point{n + 1, samples[i].number})
			}
		}
		if len(points) > 1 {
			c.Series = append(c.Series, Series{rank, thin(points)})
		}
	}
}

// thin keeps the lowest and highest point of each stretch, so that no spike is lost.
func thin(points []Point) (kept []Point) {
	if len(points) <= maxPoints {
		return points
	}
	byY := func(a, b Point) int { return cmp.Compare(a.Y, b.Y) }
	for stretch := range slices.Chunk(points, (2*len(points)+maxPoints-1)/maxPoints) {
		kept = append(kept, slices.MinFunc(stretch, byY), slices.MaxFunc(stretch, byY))
	}
	slices.SortFunc(kept, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return slices.Compact(kept)
}
