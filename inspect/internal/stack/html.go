package stack

import (
	_ "embed"

	"perch/inspect/internal/page"
)

var (
	//go:embed stack.html
	pageTemplate string
	//go:embed stack.css
	pageStyle string
)

// HTML is the body of a report's page.
var HTML = page.Body{Template: pageTemplate, Style: pageStyle}

// What keeps a page quick to load and to search. Its size follows the number
// of different stacks, and not of ranks.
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
	if rest := ranksOf(groups).Minus(ranksOf(shown)); !rest.IsZero() {
		classes = append(classes, page.Class{Label: "elsewhere", Ranks: rest, Tone: "muted"})
	}
	return classes
}
