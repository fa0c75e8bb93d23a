package stack

import (
	_ "embed"

	"perch/inspect/internal/report/page"
)

var (
	//go:embed stack.html
	pageTemplate string
	//go:embed stack.css
	pageStyle string
)

// HTML is the body of a report's page.
var HTML = page.Body{Template: pageTemplate, Style: pageStyle}

// Limits that keep a page quick to load and search. Its size depends on the
// number of distinct stacks, not of ranks.
const (
	pageStacks  = 1000
	pageClasses = 8 // the colours of a rank map
)

// PageTrees returns the trees that the page shows.
func (r *Result) PageTrees() []Tree { return r.Trees(pageStacks) }

// Classes colours the rank map by the main thread's stack.
func (r *Result) Classes() []page.Class {
	groups := r.mainGroups()
	shown := rarestAndCommonest(groups, pageClasses)
	var classes []page.Class
	for _, g := range shown {
		classes = append(classes, page.Class{Label: g.Summary(), Ranks: g.Ranks})
	}
	// A cell of many ranks shows its rarest class, so odd ranks need a class of their own.
	rest := ranksOf(groups).Minus(ranksOf(shown))
	usual := rest.Minus(oddRanks(groups))
	if odd := rest.Minus(usual); !odd.IsZero() {
		classes = append(classes, page.Class{Label: "in other rare places", Ranks: odd, Tone: "error"})
	}
	if !usual.IsZero() {
		classes = append(classes, page.Class{Label: "elsewhere", Ranks: usual, Tone: "muted"})
	}
	return classes
}
