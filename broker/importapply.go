package broker

import (
	"cmp"
	"fmt"
	"slices"

	"perch/accounting"
	"perch/internal/database"
)

// importWriter writes an import in few statements, so that its transaction stays short.
type importWriter struct {
	*txn
	source string
	events *database.Inserter
}

// applyImport leaves the same audit events as the changes would if made by
// hand, and one for the whole.
func (t *txn) applyImport(source string, before standings, changes []ProjectChange) error {
	w := importWriter{t, source, database.Insert(t.tx, "events", eventColumns, "")}
	if err := w.writeProjects(before, changes); err != nil {
		return err
	}
	if err := w.writeMembers(before, changes); err != nil {
		return err
	}
	if err := w.writeGrants(changes); err != nil {
		return err
	}
	w.addEvent("imported", "", fmt.Sprintf("from %s: %s changed", source, countOf(len(changes), "project")))
	if err := w.events.Flush(); err != nil {
		return err
	}
	for _, c := range changes {
		for _, d := range c.departures {
			if err := t.depart(d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w importWriter) addEvent(action, project, detail string) {
	w.events.Add(w.eventRow(action, project, 0, detail)...)
}

func (w importWriter) writeProjects(before standings, changes []ProjectChange) error {
	rows := database.Insert(w.tx, "projects", "handle, title, account, created_at",
		"ON CONFLICT (handle) DO UPDATE SET title = excluded.title, account = excluded.account")
	for _, c := range changes {
		was := before[c.Handle]
		p := Project{Title: cmp.Or(c.Title, was.Title), Account: cmp.Or(c.Account, was.Account)}
		switch {
		case c.Created:
			w.addEvent("project_created", c.Handle, p.Title)
		case c.edits():
			w.addEvent("project_edited", c.Handle, p.describe())
		default:
			continue
		}
		rows.Add(c.Handle, p.Title, p.Account, w.now.Unix())
	}
	return rows.Flush()
}

// writeMembers deletes those whose role changes and adds them anew, since an
// INSERT that need not look for a conflict is quicker.
func (w importWriter) writeMembers(before standings, changes []ProjectChange) error {
	var leavers [][]any
	for _, c := range changes {
		for _, user := range slices.Concat(c.Removed, c.Demoted, c.NewLeads) {
			if before[c.Handle].members.has(user) {
				leavers = append(leavers, []any{c.Handle, user})
			}
		}
	}
	if err := database.DeleteIn(w.tx, "members", "project, username", leavers); err != nil {
		return err
	}
	rows := insertMembers(w.tx)
	for _, c := range changes {
		if !c.changesMembers() {
			continue
		}
		diff := memberDiff{members: slices.Concat(c.NewMembers, c.Demoted), leads: c.NewLeads, removed: c.Removed}
		diff.addTo(rows, c.Handle)
		w.addEvent("members_changed", c.Handle, diff.describe())
	}
	return rows.Flush()
}

func (w importWriter) writeGrants(changes []ProjectChange) error {
	totals := database.Insert(w.tx, "imported_grants", "project, allocation, amount", "ON CONFLICT (project, allocation) DO UPDATE SET amount = excluded.amount")
	var entries []accounting.Entry
	for _, c := range changes {
		for _, g := range c.Grants {
			e := w.entry(c.Handle, g)
			entries = append(entries, e)
			totals.Add(c.Handle, g.Allocation, int64(g.To))
			w.addEvent(string(e.Kind), c.Handle, w.describeEntry(e))
		}
	}
	if err := totals.Flush(); err != nil {
		return err
	}
	return accounting.In(w.tx).PostGrants(entries)
}

func (w importWriter) entry(project string, g GrantChange) accounting.Entry {
	e := accounting.Entry{Project: project, Kind: accounting.Grant, Amount: g.To - g.From, Actor: w.who.Name, PostedAt: w.now,
		Reason: fmt.Sprintf("imported from %s: %s is %s", w.source, allocationName(g.Allocation), g.To)}
	if g.From != 0 {
		e.Reason += ", and was " + g.From.String()
	}
	if e.Amount < 0 {
		e.Kind = accounting.Adjustment
	}
	return e
}
