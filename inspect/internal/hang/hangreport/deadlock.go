// Package hangreport holds the reports on a job that may be hung: who waits for
// whom, the message queues, and the collectives in progress.
package hangreport

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strconv"

	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/mpi"
	"perch/inspect/internal/report/page"
	"perch/internal/text/table"
)

var (
	//go:embed deadlock.html
	deadlockHTML string
	//go:embed deadlock.css
	deadlockStyle string
)

// DeadlockPage shows a *Deadlock.
var DeadlockPage = page.Body{Template: deadlockHTML, Style: deadlockStyle, Funcs: template.FuncMap{"tone": toneOf}}

// Deadlock is a verdict on a job.
type Deadlock struct {
	mpi.Result
	// Seconds is how long the job was watched.
	Seconds float64 `json:"window_seconds"`
}

// Headline gives the verdict, its cause and its evidence.
func (d *Deadlock) Headline() string {
	line := string(d.Verdict) + ": " + d.Summary
	if d.Verdict == hang.Deadlocked {
		line += "; no call returned in " + strconv.FormatFloat(d.Seconds, 'f', -1, 64) + " s"
	}
	return line
}

// Troubled reports whether the job is, or may be, deadlocked.
func (d *Deadlock) Troubled() bool { return d.Verdict != hang.Progressing }

// Limits on the lines of a report. JSON has them all.
const (
	maxTextRows = 60
	maxPageRows = 1000
)

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func writeRows(w io.Writer, rows [][]string) {
	table.Write(w, first(rows, maxTextRows))
	if more := len(rows) - maxTextRows; more > 0 {
		fmt.Fprintf(w, "  … and %s; choose ranks with --ranks, or see all with --json\n", table.Count(more, "more line"))
	}
}

// WriteText prints a line for each group of ranks, and the missing evidence.
func (d *Deadlock) WriteText(w io.Writer) {
	var rows [][]string
	for _, row := range d.Rows {
		rows = append(rows, []string{row.Ranks.Label(), callOf(row), row.Detail, fmt.Sprint(row.Site)})
	}
	writeRows(w, rows)
	if len(d.Missing) == 0 {
		return
	}
	fmt.Fprintln(w, "\nnot proven, because:")
	rows = nil
	for _, gap := range d.Missing {
		who := "the job"
		if !gap.Ranks.IsZero() {
			who = gap.Ranks.Label()
		}
		rows = append(rows, []string{who, gap.Reason})
	}
	writeRows(w, rows)
}

func callOf(row mpi.Row) string {
	if row.Call == "" {
		return "-"
	}
	return row.Call
}

// PageRows returns the rows that the page lists.
func (d *Deadlock) PageRows() []mpi.Row { return first(d.Rows, maxPageRows) }

var roles = map[mpi.Role]struct{ tone, words string }{
	mpi.RoleCycle:    {"error", "in a cycle"},
	mpi.RoleDead:     {"c4", "exited"},
	mpi.RoleFinished: {"note", "finished"},
	mpi.RoleStopped:  {"c3", "stopped"},
	mpi.RoleStuck:    {"warning", "held up"},
	mpi.RoleRunning:  {"good", "running"},
	mpi.RoleWaiting:  {"c6", "waiting"},
	mpi.RoleUnseen:   {"muted", "not inspected"},
}

func toneOf(role mpi.Role) string { return roles[role].tone }

// Classes colours the ranks by their roles.
func (d *Deadlock) Classes() []page.Class {
	var classes []page.Class
	for _, row := range d.Rows {
		role := roles[row.Role]
		if n := len(classes); n == 0 || classes[n-1].Label != role.words {
			classes = append(classes, page.Class{Label: role.words, Tone: role.tone})
		}
		last := &classes[len(classes)-1]
		last.Ranks = last.Ranks.Union(row.Ranks)
	}
	return classes
}
