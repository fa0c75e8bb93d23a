package page

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"perch/inspect/internal/rankset"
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

// paint returns for each cell the index of its class, or -1.
func paint(classes []Class) (cells []int, perCell, total int) {
	order, sizes := make([]int, len(classes)), make([]int, len(classes))
	for i, c := range classes {
		order[i], sizes[i] = i, c.Ranks.Len()
		total = max(total, c.Ranks.Last()+1)
	}
	perCell = 1
	for total > perCell*maxCells {
		perCell *= 2
	}
	cells = slices.Repeat([]int{-1}, (total+perCell-1)/perCell)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	for _, i := range order {
		for first, last := range classes[i].Ranks.Ranges() {
			for cell := first / perCell; cell <= last/perCell; cell++ {
				cells[cell] = i
			}
		}
	}
	return cells, perCell, total
}

func rankMap(classes []Class) template.HTML {
	cells, perCell, total := paint(classes)
	if len(cells) == 0 {
		return ""
	}
	escape := template.HTMLEscapeString
	var b strings.Builder
	density := "few"
	if len(cells) > 256 {
		density = "many"
	}
	fmt.Fprintf(&b, `<figure class="rankmap %s"><div class="cells" role="img" aria-label="Map of %d ranks">`, density, total)
	for cell, i := range cells {
		ranks := rankset.Range(cell*perCell, min(total, (cell+1)*perCell)-1)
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
	if perCell > 1 {
		fmt.Fprintf(&b, `<p class="muted">Each cell stands for %d ranks, and shows the rarest kind among them.</p>`, perCell)
	}
	b.WriteString(`</figcaption></figure>`)
	return template.HTML(b.String())
}
