package broker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"perch/accounting"
	"perch/internal/database"
)

// importedGrant is how much of an allocation imports have granted so far.
type importedGrant struct {
	Project    string `gorm:"primaryKey"`
	Allocation string `gorm:"primaryKey"`
	Amount     accounting.Amount
}

// standing is a project before an import.
type standing struct {
	Project
	isLead   map[string]bool // has every member
	imported map[string]accounting.Amount
}

// standings has, by handle, those of an import's projects that exist.
type standings map[string]standing

func loadStandings(db *gorm.DB, handles []string) (standings, error) {
	projects, noProjects := database.FindIn[Project](db, "handle", handles)
	members, noMembers := database.FindIn[membership](db, "project", handles)
	grants, noGrants := database.FindIn[importedGrant](db, "project", handles)
	balances, noBalances := accounting.In(db).Balances(handles)
	if err := errors.Join(noProjects, noMembers, noGrants, noBalances); err != nil {
		return nil, err
	}
	all := standings{}
	for _, p := range projects {
		p.Balance = balances[p.Handle]
		all[p.Handle] = standing{p, map[string]bool{}, map[string]accounting.Amount{}}
	}
	for _, m := range members {
		all[m.Project].isLead[m.Username] = m.IsLead
	}
	for _, g := range grants {
		all[g.Project].imported[g.Allocation] = g.Amount
	}
	return all, nil
}

// planImport works out the changes, and makes none. The projects must be clean.
func planImport(db *gorm.DB, in Import) (result ImportResult, before standings, err error) {
	handles := make([]string, len(in.Projects))
	for i, p := range in.Projects {
		handles[i] = p.Handle
	}
	if before, err = loadStandings(db, handles); err != nil {
		return result, nil, err
	}
	for _, want := range in.Projects {
		have, exists := before[want.Handle]
		c := ProjectChange{Handle: want.Handle, Created: !exists}
		if want.Title != have.Title {
			c.Title = want.Title
		}
		if want.Account != have.Account {
			c.Account = want.Account
		}
		c.planMembers(in, have, want)
		notes, err := c.planGrants(in, have, want)
		if err != nil {
			return ImportResult{}, nil, err
		}
		result.Notes = append(result.Notes, notes...)
		if c.Created || c.edits() || c.changesMembers() || len(c.Grants) > 0 {
			result.Changes = append(result.Changes, c)
		} else {
			result.Unchanged++
		}
	}
	return result, before, nil
}

func (c *ProjectChange) edits() bool { return c.Title != "" || c.Account != "" }

func (c *ProjectChange) changesMembers() bool {
	return len(c.NewMembers)+len(c.NewLeads)+len(c.Demoted)+len(c.Removed) > 0
}

func (c *ProjectChange) planMembers(in Import, have standing, want ImportedProject) {
	leads := setOf(want.Leads)
	for _, user := range want.Members {
		switch wasLead, wasMember := have.isLead[user]; {
		case leads[user] && !wasLead:
			c.NewLeads = append(c.NewLeads, user)
		case !wasMember:
			c.NewMembers = append(c.NewMembers, user)
		case wasLead && !leads[user] && in.DemoteLeads:
			c.Demoted = append(c.Demoted, user)
		}
	}
	if in.RemoveMembers {
		c.Removed = without(slices.Sorted(maps.Keys(have.isLead)), want.Members)
	}
}

func (c *ProjectChange) planGrants(in Import, have standing, want ImportedProject) (notes []string, err error) {
	granted, elsewhere, anyNew := have.Granted, have.Granted, false
	for _, g := range want.Grants {
		so, known := have.imported[g.Allocation]
		if g.Allocation == "" && !known && len(have.imported) > 0 && len(want.Grants) == 1 {
			return nil, refuse(Conflict, "allocation_unnamed", "%s has imported grants under the names %.200s, and this one has no name, so it might be granted twice",
				c.Handle, strings.Join(slices.Sorted(maps.Keys(have.imported)), ", ")).hint("give it one of those, or a new one, with --allocation NAME")
		}
		elsewhere -= so
		if g.Amount < so && !in.LowerGrants {
			notes = append(notes, fmt.Sprintf("%s: %s is down to %s, and keeps the %s that were granted; --lower-grants takes the difference back",
				c.Handle, allocationName(g.Allocation), g.Amount, so))
		} else if g.Amount != so {
			c.Grants = append(c.Grants, GrantChange{g.Allocation, so, g.Amount})
			anyNew = anyNew || !known
			if granted += g.Amount - so; max(granted, -granted) > accounting.MaxAmount {
				return nil, invalid("%s: %v", c.Handle, accounting.ErrTooLarge)
			}
		}
	}
	if anyNew && elsewhere > 0 {
		notes = append(notes, fmt.Sprintf("%s: its grant comes on top of %s that it was given by hand or under another allocation's name", c.Handle, elsewhere))
	}
	return notes, nil
}
