package broker

import (
	"cmp"
	"fmt"
	"slices"

	"gorm.io/gorm/clause"

	"perch/accounting"
	"perch/internal/database"
)

// importRows gathers what an import writes, so that each table takes few
// statements and the transaction stays short.
type importRows struct {
	*txn
	source string

	projects []Project
	members  []membership
	leavers  map[string][]string // by project
	grants   []importedGrant
	entries  []accounting.Entry
	events   []Event
}

// applyImport leaves the same audit events as the changes would if made by
// hand, and one for the whole.
func (t *txn) applyImport(source string, before standings, changes []ProjectChange) error {
	rows := &importRows{txn: t, source: source, leavers: map[string][]string{}}
	for _, c := range changes {
		rows.addProject(c, before[c.Handle].Project)
		rows.addMembers(c)
		rows.addGrants(c)
	}
	rows.addEvent("imported", "", fmt.Sprintf("from %s: %s changed", source, countOf(len(changes), "project")))
	return rows.write()
}

func (r *importRows) addEvent(action, project, detail string) {
	r.events = append(r.events, Event{At: r.now, Actor: r.who.Name, Via: r.who.Via, Action: action, Project: project, Detail: detail})
}

func (r *importRows) addProject(c ProjectChange, was Project) {
	p := Project{Handle: c.Handle, Title: cmp.Or(c.Title, was.Title), Account: cmp.Or(c.Account, was.Account), CreatedAt: cmp.Or(was.CreatedAt, r.now)}
	switch {
	case c.Created:
		r.addEvent("project_created", p.Handle, p.Title)
	case c.edits():
		r.addEvent("project_edited", p.Handle, fmt.Sprintf("title %q, account %q", p.Title, p.Account))
	default:
		return
	}
	r.projects = append(r.projects, p)
}

func (r *importRows) addMembers(c ProjectChange) {
	if !c.changesMembers() {
		return
	}
	change := MemberChange{Members: slices.Concat(c.NewMembers, c.Demoted), Leads: c.NewLeads, Remove: c.Removed}
	for _, user := range change.Members {
		r.members = append(r.members, membership{c.Handle, user, false})
	}
	for _, user := range change.Leads {
		r.members = append(r.members, membership{c.Handle, user, true})
	}
	r.leavers[c.Handle] = c.Removed
	r.addEvent("members_changed", c.Handle, change.describe())
}

func (r *importRows) addGrants(c ProjectChange) {
	for _, g := range c.Grants {
		e := accounting.Entry{Project: c.Handle, Kind: accounting.Grant, Amount: g.To - g.From, Actor: r.who.Name, PostedAt: r.now,
			Reason: fmt.Sprintf("imported from %s: %s is %s", r.source, allocationName(g.Allocation), g.To)}
		if g.From != 0 {
			e.Reason += ", and was " + g.From.String()
		}
		if e.Amount < 0 {
			e.Kind = accounting.Adjustment
		}
		r.entries = append(r.entries, e)
		r.grants = append(r.grants, importedGrant{c.Handle, g.Allocation, g.To})
		r.addEvent(string(e.Kind), c.Handle, r.describeEntry(e))
	}
}

func (r *importRows) write() error {
	for _, table := range []any{r.projects, r.members, r.grants} {
		if err := r.tx.Clauses(clause.OnConflict{UpdateAll: true}).CreateInBatches(table, database.Batch).Error; err != nil {
			return err
		}
	}
	for project, users := range r.leavers {
		for some := range slices.Chunk(users, database.Batch) {
			if err := r.tx.Exec("DELETE FROM members WHERE project = ? AND username IN ?", project, some).Error; err != nil {
				return err
			}
		}
	}
	if err := accounting.In(r.tx).PostAll(r.entries); err != nil {
		return err
	}
	return r.tx.CreateInBatches(r.events, database.Batch).Error
}
