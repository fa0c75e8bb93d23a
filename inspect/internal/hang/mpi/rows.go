package mpi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/rankset"
)

// Role is the part that ranks play in a verdict.
type Role string

// The roles, in the order of a report.
const (
	RoleCycle    Role = "cycle"
	RoleDead     Role = "dead"
	RoleFinished Role = "finished"
	RoleStopped  Role = "stopped"
	RoleStuck    Role = "stuck" // held up by one of the above
	RoleRunning  Role = "running"
	RoleWaiting  Role = "waiting" // for something that can still happen
	RoleUnseen   Role = "unseen"
)

var roleOrder = []Role{RoleCycle, RoleDead, RoleFinished, RoleStopped, RoleStuck, RoleRunning, RoleWaiting, RoleUnseen}

// Row is ranks in the same call at the same line. A rank with several threads
// in MPI appears in one row per thread.
type Row struct {
	Ranks rankset.Set `json:"ranks"`
	Role  Role        `json:"role"`
	Call  string      `json:"call,omitempty"`
	// Detail puts Waits, or the lack of a call, into words.
	Detail string `json:"detail"`
	mpistate.Site
	// Waits are the first few operations that the call needs; one of them is enough if Any.
	Waits    []mpistate.Envelope `json:"waits,omitempty"`
	Any      bool                `json:"any,omitempty"`
	WaitsFor rankset.Set         `json:"waits_for,omitzero"`
}

// Limits that keep a report short.
const (
	maxWaits     = 64
	maxWaitsText = 3
	roomyRows    = 32 // up to this many rows are not folded further
	maxVariants  = 3  // rows kept per call and line when folding
)

var phaseRows = map[mpistate.Phase]Row{
	mpistate.Unseen:   {Role: RoleUnseen, Detail: "not inspected"},
	mpistate.Outside:  {Role: RoleRunning, Detail: "outside MPI"},
	mpistate.Stopped:  {Role: RoleStopped, Detail: "stopped outside MPI"},
	mpistate.Finished: {Role: RoleFinished, Detail: "finished"},
	mpistate.Dead:     {Role: RoleDead, Detail: "exited"},
}

func (a *analysis) rows(stuck, inCycle rankset.Set) []Row {
	rows := newRowSet(roomyRows)
	for _, g := range a.groups {
		if row, ok := phaseRows[g.Phase]; ok || len(g.Calls) == 0 {
			row.Ranks, row.Site, row.Role = g.Ranks, g.Site, cmp.Or(row.Role, RoleRunning)
			if len(g.Calls) > 0 {
				row.Call, row.Site = g.Calls[0].Name, g.Calls[0].Site
			}
			rows.add(row)
			continue
		}
		live := RoleWaiting
		if g.Progress == mpistate.Moving {
			live = RoleRunning
		}
		held := g.Ranks.Intersect(stuck)
		cyclic := held.Intersect(inCycle)
		for role, ranks := range map[Role]rankset.Set{RoleCycle: cyclic, RoleStuck: held.Minus(cyclic), live: g.Ranks.Minus(held)} {
			for _, call := range g.Calls {
				if !ranks.IsZero() {
					rows.add(a.callRow(g, ranks, role, call))
				}
			}
		}
	}
	if len(rows.rows) <= roomyRows {
		return rows.sorted()
	}
	fewer := newRowSet(maxVariants)
	for _, row := range rows.sorted() {
		fewer.add(row)
	}
	return fewer.sorted()
}

func (a *analysis) callRow(g *mpistate.Group, ranks rankset.Set, role Role, call mpistate.Call) Row {
	row := Row{Ranks: ranks, Role: role, Call: call.Name, Site: call.Site, Any: call.Any && len(call.Waits) > 1}
	if role == RoleRunning {
		row.Detail = "moving"
		return row
	}
	var awaited rankset.Builder
	var texts []string
	for i, op := range call.Waits {
		a.addAwaited(&awaited, ranks, &op)
		if i < maxWaits {
			row.Waits = append(row.Waits, a.describe(g, ranks, op))
		}
		if i < maxWaitsText {
			texts = append(texts, a.words(call, &op, row.Waits[i]))
		}
	}
	if more := len(call.Waits) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("%d more", more))
	}
	joiner := "; and "
	if row.Any {
		joiner = "; or "
	}
	row.Detail, row.WaitsFor = cmp.Or(strings.Join(texts, joiner), "waits unknown"), awaited.Set()
	return row
}

// describe gives an absolute peer if ranks has only one rank.
func (a *analysis) describe(g *mpistate.Group, ranks rankset.Set, op mpistate.Op) mpistate.Envelope {
	if ranks.Len() == 1 {
		op.Peer, g = a.peer(ranks.First(), &op), &mpistate.Group{}
	}
	return a.Describe(g, op)
}

func (a *analysis) addAwaited(awaited *rankset.Builder, ranks rankset.Set, op *mpistate.Op) {
	first := ranks.First()
	switch {
	case op.Kind == mpistate.Collective:
		awaited.AddSet(a.byKey[a.keyOf(op)].absent)
	case a.peer(first, op) >= 0:
		for rank := range ranks.All() {
			awaited.Add(a.peer(rank, op))
		}
	case ranks.Len() == 1:
		awaited.AddSet(a.ranksOf(a.sideFacing(first, op.Comm)).Minus(ranks))
	default:
		awaited.AddSet(a.ranksOf(side{comm: op.Comm}))
	}
}

func (a *analysis) words(call mpistate.Call, op *mpistate.Op, e mpistate.Envelope) string {
	if op.Kind != mpistate.Collective {
		if e.Matched {
			return e.String() + ", in transfer"
		}
		return e.String()
	}
	var parts []string
	if e.Collective != call.Name {
		parts = append(parts, e.Collective)
	}
	parts = append(parts, e.String())
	if absent := a.byKey[a.keyOf(op)].absent; !absent.IsZero() {
		parts = append(parts, "waiting for "+absent.Brief())
	} else if op.Comm != "" {
		parts = append(parts, "all members have come")
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}

type rowKey struct {
	role         Role
	call, detail string
	site         mpistate.Site
}

// A rowSet merges equal rows. Past a limit of variants at one call and line, it
// merges all further ones into one row.
type rowSet struct {
	limit          int
	rows           []Row
	variants       map[rowKey]int
	ranks, awaited map[rowKey]*rankset.Builder
}

func newRowSet(limit int) *rowSet {
	return &rowSet{limit: limit, variants: map[rowKey]int{}, ranks: map[rowKey]*rankset.Builder{}, awaited: map[rowKey]*rankset.Builder{}}
}

func (r Row) key() rowKey { return rowKey{r.Role, r.Call, r.Detail, r.Site} }

func (s *rowSet) add(row Row) {
	place := rowKey{role: row.Role, call: row.Call, site: row.Site}
	if s.ranks[row.key()] == nil && s.variants[place] >= s.limit {
		row.Detail, row.Waits = "various peers, tags or communicators", nil
	}
	if s.ranks[row.key()] == nil {
		s.rows = append(s.rows, row)
		s.variants[place]++
	}
	addTo(s.ranks, row.key(), row.Ranks)
	addTo(s.awaited, row.key(), row.WaitsFor)
}

func (s *rowSet) sorted() []Row {
	for i, row := range s.rows {
		s.rows[i].Ranks, s.rows[i].WaitsFor = s.ranks[row.key()].Set(), s.awaited[row.key()].Set()
	}
	slices.SortStableFunc(s.rows, func(x, y Row) int {
		return cmp.Or(
			cmp.Compare(slices.Index(roleOrder, x.Role), slices.Index(roleOrder, y.Role)),
			cmp.Compare(x.Ranks.First(), y.Ranks.First()))
	})
	return s.rows
}
