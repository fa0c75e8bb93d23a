package execute

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"perch/inspect/internal/report/rankset"
	"perch/internal/host/hostlist"
	"perch/internal/text/plain"
	"perch/internal/text/table"
)

// Once the distinct outputs total maxKept bytes, later ones are cut to keptStart.
const maxKept, keptStart = 16 << 20, 200

// Merger folds the nodes' answers. The zero value is ready.
type Merger struct {
	groups map[Outcome]*members
	kept   int
}

type members struct {
	nodes []string
	ranks rankset.Builder
}

// Add takes one node's answer.
func (m *Merger) Add(node string, answer Answer) {
	if m.groups == nil {
		m.groups = map[Outcome]*members{}
	}
	for _, run := range answer {
		if m.groups[run.Outcome] == nil && m.kept > maxKept && len(run.Output) > keptStart {
			run.Output, run.Truncated = strings.Clone(run.Output[:keptStart]), true
		}
		if m.groups[run.Outcome] == nil {
			m.groups[run.Outcome] = new(members)
			m.kept += len(run.Output)
		}
		group := m.groups[run.Outcome]
		group.nodes = append(group.nodes, node)
		group.ranks.AddSet(run.Ranks)
	}
}

// Result lists the outcomes, the commonest first.
func (m *Merger) Result(c Command) *Result {
	r := &Result{Command: c.Argv}
	for outcome, group := range m.groups {
		r.Groups = append(r.Groups, Group{hostlist.Fold(group.nodes), group.ranks.Set(), len(group.nodes), outcome})
	}
	slices.SortFunc(r.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Ranks.First(), b.Ranks.First()), hostlist.Compare(a.Nodes, b.Nodes))
	})
	return r
}

// Result is the report of perch exec.
type Result struct {
	Command []string `json:"command"`
	Groups  []Group  `json:"groups"`
}

// Group is the runs that had one outcome.
type Group struct {
	Nodes string      `json:"nodes"`
	Ranks rankset.Set `json:"ranks,omitzero"` // only if the command ran per rank
	Count int         `json:"count"`
	Outcome
}

// Title names the group's members.
func (g Group) Title() string {
	if g.Ranks.IsZero() {
		return g.Nodes
	}
	return g.Ranks.Label() + " on " + g.Nodes
}

// Line is the command as a shell would read it.
func (r *Result) Line() string { return plain.Shell(r.Command...) }

// Headline counts the runs, their different outputs and their failures.
func (r *Result) Headline() string {
	runs, failed, noun := 0, 0, "node"
	for _, g := range r.Groups {
		runs += g.Count
		if g.Error != "" {
			failed += g.Count
		}
		if !g.Ranks.IsZero() {
			noun = "rank"
		}
	}
	line := "ran on " + table.Count(runs, noun)
	if len(r.Groups) > 1 {
		line += ": " + table.Count(len(r.Groups), "different result")
	} else if runs > 1 {
		line += ": all alike"
	}
	if failed > 0 {
		line += fmt.Sprintf("; failed on %d", failed)
	}
	return line
}

// Troubled reports whether the command failed anywhere.
func (r *Result) Troubled() bool {
	return slices.ContainsFunc(r.Groups, func(g Group) bool { return g.Error != "" })
}

// WriteText prints each output once, indented under its nodes.
func (r *Result) WriteText(w io.Writer) {
	for _, g := range r.Groups {
		title := g.Title()
		if g.Error != "" {
			title += ": " + g.Error
		}
		fmt.Fprintf(w, "\n%s\n", plain.Line(title))
		for line := range strings.Lines(cmp.Or(g.Output, "(no output)")) {
			fmt.Fprintf(w, "  %s\n", strings.TrimRight(line, "\r\n"))
		}
		if g.Truncated {
			fmt.Fprintln(w, "  (the rest was dropped)")
		}
	}
}

// HTML is the template of the page's body.
const HTML = `<pre>$ {{.Line}}</pre>
{{if gt (len .Groups) 1}}{{template "search" "Find text or a node"}} {{template "fold"}}{{end}}
{{range $i, $_ := .Groups}}<details data-search{{if lt $i 20}} open{{end}}>
<summary><b>{{.Title}}</b> {{with .Error}}<span class="error">{{.}}</span>{{end}}{{if .Truncated}} <span class="badge warning">cut short</span>{{end}}</summary>
<pre>{{or .Output "(no output)"}}</pre>
</details>{{end}}`
