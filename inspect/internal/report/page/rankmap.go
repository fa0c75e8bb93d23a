package page

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"perch/inspect/internal/report/rankset"
)

// Class is the ranks that share a colour on a rank map.
type Class struct {
	Label string
	Ranks rankset.Set
	// Tone is "good", "warning", "error" or "muted". If it is empty the class
	// gets the next colour of a neutral palette.
	Tone string
}

const (
	// maxCells bounds the size of the picture. Beyond it a cell stands for
	// several ranks, and shows the rarest class among them.
	maxCells = 2048
	// maxLegend bounds the legend, which lists the classes in the order given.
	maxLegend   = 16
	paletteSize = 8
)

func (c Class) colour(index int) string {
	return template.HTMLEscapeString(cmp.Or(c.Tone, fmt.Sprintf("c%d", index%paletteSize)))
}

// Grid is the ranks of some classes as cells.
type Grid struct {
	// Cells holds each cell's rarest class as an index, or -1.
	Cells       []int
	First, Last int // the lowest and highest rank
	PerCell     int // ranks per cell
}

// Paint lays classes out on at most limit cells.
func Paint(classes []Class, limit int) Grid {
	g := Grid{First: math.MaxInt32, Last: -1, PerCell: 1}
	order, sizes := make([]int, len(classes)), make([]int, len(classes))
	for i, c := range classes {
		if order[i], sizes[i] = i, c.Ranks.Len(); sizes[i] > 0 {
			g.First, g.Last = min(g.First, c.Ranks.First()), max(g.Last, c.Ranks.Last())
		}
	}
	if g.Last < 0 {
		return Grid{}
	}
	for g.Last-g.First >= g.PerCell*limit {
		g.PerCell *= 2
	}
	g.Cells = slices.Repeat([]int{-1}, (g.Last-g.First)/g.PerCell+1)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	for _, i := range order {
		for first, last := range classes[i].Ranks.Ranges() {
			for cell := (first - g.First) / g.PerCell; cell <= (last-g.First)/g.PerCell; cell++ {
				g.Cells[cell] = i
			}
		}
	}
	return g
}

// Ranks returns the ranks of one cell.
func (g Grid) Ranks(cell int) rankset.Set {
	first := g.First + cell*g.PerCell
	return rankset.Range(first, min(g.Last, first+g.PerCell-1))
}

func rankMap(classes []Class) template.HTML {
	grid := Paint(classes, maxCells)
	if len(grid.Cells) == 0 {
		return ""
	}
	escape := template.HTMLEscapeString
	var b strings.Builder
	density := "few"
	if len(grid.Cells) > 256 {
		density = "many"
	}
	fmt.Fprintf(&b, `<figure class="rankmap %s"><div class="cells" role="img" aria-label="Map of ranks %d to %d">`, density, grid.First, grid.Last)
	for cell, i := range grid.Cells {
		ranks := grid.Ranks(cell)
		if i < 0 {
			fmt.Fprintf(&b, `<i title="%s: not inspected"></i>`, ranks.Label())
			continue
		}
		members := ranks.Intersect(classes[i].Ranks).Label()
		fmt.Fprintf(&b, `<i class="%s" title="%s: %s"></i>`, classes[i].colour(i), members, escape(fmt.Sprintf("%.80s", classes[i].Label)))
	}
	b.WriteString(`</div><figcaption><ul>`)
	for i, c := range classes[:min(len(classes), maxLegend)] {
		if !c.Ranks.IsZero() {
			fmt.Fprintf(&b, `<li><i class="%s"></i>%s <span class="muted">%s</span></li>`, c.colour(i), escape(c.Label), c.Ranks.Label())
		}
	}
	if more := len(classes) - maxLegend; more > 0 {
		fmt.Fprintf(&b, `<li class="muted">and %d more</li>`, more)
	}
	b.WriteString(`</ul>`)
	if grid.PerCell > 1 {
		fmt.Fprintf(&b, `<p class="muted">Each cell stands for %d ranks, and shows the rarest kind among them.</p>`, grid.PerCell)
	}
	b.WriteString(`</figcaption></figure>`)
	return template.HTML(b.String())
}
