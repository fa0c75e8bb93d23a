// Package finding is the one shape in which every tool says that something is
// wrong, and what to do about it.
package finding

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"perch/inspect/internal/report/rankset"
	"perch/internal/text/plain"
)

// Severity is how much a finding matters.
type Severity string

// The severities, most severe first.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

var gravestFirst = []Severity{Error, Warning, Note}

// Finding is one thing that is wrong or worth knowing.
type Finding struct {
	Severity Severity    `json:"severity"`
	Code     string      `json:"code"` // stable, in snake_case
	Message  string      `json:"message"`
	Advice   string      `json:"advice,omitempty"` // what to do
	Ranks    rankset.Set `json:"ranks,omitzero"`
	Nodes    string      `json:"nodes,omitempty"` // folded by nodeset.Fold
}

// Where names the ranks and nodes concerned, if any.
func (f Finding) Where() string {
	var parts []string
	if !f.Ranks.IsZero() {
		parts = append(parts, f.Ranks.Label())
	}
	if f.Nodes != "" {
		parts = append(parts, f.Nodes)
	}
	return strings.Join(parts, " on ")
}

// Sort puts the most severe findings first, and otherwise keeps their order.
func Sort(list []Finding) { slices.SortStableFunc(list, Compare) }

// Compare orders findings by severity, the most severe first.
func Compare(a, b Finding) int {
	return cmp.Compare(slices.Index(gravestFirst, a.Severity), slices.Index(gravestFirst, b.Severity))
}

// Count returns how many findings have this severity.
func Count(list []Finding, severity Severity) int {
	n := 0
	for _, f := range list {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Serious reports whether there is an error or a warning.
func Serious(list []Finding) bool { return Count(list, Note) < len(list) }

// Tally counts findings in words, as in "1 error, 2 notes".
func Tally(list []Finding) string {
	var parts []string
	for _, severity := range gravestFirst {
		if n := Count(list, severity); n == 1 {
			parts = append(parts, "1 "+string(severity))
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, severity))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

// WriteText prints each finding with its advice beneath it.
func WriteText(w io.Writer, list []Finding) {
	for _, f := range list {
		message := f.Message
		if where := f.Where(); where != "" {
			message = where + ": " + message
		}
		fmt.Fprintf(w, "  %-8s %s [%s]\n", f.Severity+":", plain.Line(message), plain.Line(f.Code))
		if f.Advice != "" {
			fmt.Fprintf(w, "           → %s\n", plain.Line(f.Advice))
		}
	}
}
