package broker

import (
	"fmt"
	"sync"
	"testing"

	"perch/accounting"
)

func allocated(handle string, amount accounting.Amount, members ...string) ImportedProject {
	return ImportedProject{NewProject{Handle: handle, Members: members}, []ImportedGrant{{Amount: amount * unit}}}
}

func (s *site) imports(in Import, projects ...ImportedProject) ImportResult {
	s.t.Helper()
	in.Source, in.Projects = "a test", projects
	result, err := s.Import(ctx, root, in)
	s.ok(err)
	return result
}

func (s *site) standing(handle string) string {
	s.t.Helper()
	p, err := s.Project(ctx, root, handle)
	s.ok(err)
	return fmt.Sprint(p.Members, p.Leads, " ", p.Granted)
}

func (s *site) trail() (lines []string) {
	events, _, err := s.Events(ctx, root, EventFilter{}, Page{})
	s.ok(err)
	for _, e := range events {
		lines = append(lines, fmt.Sprint(e.Action, " ", e.Project, ": ", e.Detail))
	}
	return lines
}

func TestADryRunShowsWhatTheImportThenDoes(t *testing.T) {
	onBoth(t, func(s *site) {
		old := ImportedProject{NewProject{Handle: "CSC000", Title: "Ocean", Members: []string{"lena", "dave"}, Leads: []string{"bob"}}, nil}
		in, before := Import{DryRun: true, RemoveMembers: true, DemoteLeads: true}, s.trail()
		shown := s.imports(in, allocated("new", 5, "carol"), old)
		equal(s, "the changes", shown.Changes, []ProjectChange{
			{Handle: "csc000", Title: "Ocean", NewMembers: []string{"dave"}, NewLeads: []string{"bob"}, Demoted: []string{"lena"}, Removed: []string{"alice"}},
			{Handle: "new", Created: true, NewMembers: []string{"carol"}, Grants: []GrantChange{{To: 5 * unit}}},
		})
		equal(s, "the trail after a dry run", s.trail(), before)

		in.DryRun = false
		equal(s, "the import", s.imports(in, allocated("new", 5, "carol"), old), shown)
		equal(s, "csc000", s.standing("csc000"), "[bob dave lena] [bob] 1000")
		equal(s, "the new one", s.standing("new"), "[carol] [] 5")
		equal(s, "the trail", s.trail()[:6], []string{
			"imported : from a test: 2 projects changed",
			"grant new: 5 node-hours: imported from a test: the allocation is 5",
			"members_changed new: members: carol",
			"members_changed csc000: members: dave, lena; leads: bob; removed: alice",
			"project_created new: ",
			`project_edited csc000: title "Ocean", account ""`,
		})
		after := s.trail()
		equal(s, "a repeat", s.imports(in, old, allocated("NEW", 5, "carol")), ImportResult{Unchanged: 2})
		equal(s, "the trail after a repeat", s.trail(), after)
	})
}

func TestAnImportGrantsOnlyTheDifferenceAndTakesNothingUnasked(t *testing.T) {
	onBoth(t, func(s *site) {
		s.contains(fmt.Sprint(s.imports(Import{}, allocated("csc000", 100, "lena")).Notes), "on top of 1000")
		equal(s, "at first", s.standing("csc000"), "[alice bob lena] [lena] 1100")
		equal(s, "the notes of a raise", len(s.imports(Import{}, allocated("csc000", 150)).Notes), 0)
		s.contains(fmt.Sprint(s.imports(Import{}, allocated("csc000", 120)).Notes), "down to 120, and keeps the 150")
		s.imports(Import{}, allocated("csc000", 150))
		equal(s, "raised, lowered and raised", s.standing("csc000"), "[alice bob lena] [lena] 1150")

		s.imports(Import{LowerGrants: true, RemoveMembers: true}, allocated("csc000", 120, "lena"))
		equal(s, "lowered on request", s.standing("csc000"), "[lena] [lena] 1120")
		for _, name := range []string{"Next  Year", "next year"} {
			s.imports(Import{LowerGrants: true, OnTop: true}, ImportedProject{NewProject{Handle: "csc000"}, []ImportedGrant{{name, 7 * unit}}})
		}
		equal(s, "with another allocation", s.standing("csc000"), "[lena] [lena] 1127")
		s.balance(0, 0)
	})
}

func TestAnAllocationIsNotGrantedAgainUnderAnotherName(t *testing.T) {
	onBoth(t, func(s *site) {
		named := func(handle string, names ...string) (p ImportedProject) {
			p.Handle = handle
			for _, name := range names {
				p.Grants = append(p.Grants, ImportedGrant{name, unit})
			}
			return p
		}
		try := func(projects ...ImportedProject) error {
			return refusal(s.Import(ctx, root, Import{Source: "x", Projects: projects}))
		}
		s.ok(try(named("a", ""), named("b", "2027-01-01"), named("c", "2027")))
		s.refused(try(named("a", "1", "2"), named("b", "01.01.2027"), named("c", "")), "allocation_renamed", "--on-top",
			`a has one without a name, and is to get "1", "2"`, `b has "2027-01-01", and is to get "01.01.2027"`, `c has "2027", and is to get one without`)

		s.ok(try(named("a", "", "2")))
		equal(s, "beside the earlier one", s.standing("a"), "[] [] 2")
		s.imports(Import{OnTop: true}, named("c", "2028"))
		s.ok(try(named("c", "2028")))
		equal(s, "on top, and repeated", s.standing("c"), "[] [] 2")
	})
}

func TestAnImportCountsAndNotesTheProjectsThatItLeavesAlone(t *testing.T) {
	onBoth(t, func(s *site) {
		s.imports(Import{}, allocated("a", 5), allocated("b", 5), allocated("c", 5))
		result := s.imports(Import{}, allocated("c", 4), allocated("b", 6), allocated("a", 5))
		equal(s, "the changes", result.Changes, []ProjectChange{{Handle: "b", Grants: []GrantChange{{"", 5 * unit, 6 * unit}}}})
		equal(s, "the unchanged", result.Unchanged, 2)
		s.contains(fmt.Sprint(result.Notes), "c: the allocation is down to 4")
	})
}

func TestImportsAtOnceGrantOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		var many []ImportedProject
		for i := range 250 {
			many = append(many, allocated(fmt.Sprint("p", i), 10, "alice", "bob"))
		}
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() {
				if _, err := s.Import(ctx, root, Import{Source: "cron", Projects: many}); err != nil {
					s.t.Errorf("%v", err)
				}
			})
		}
		all.Wait()
		var entries int64
		s.ok(s.db.Read(ctx).Model(&accounting.Entry{}).Where("project <> 'csc000'").Count(&entries).Error)
		equal(s, "the entries", entries, 250)
		equal(s, "the last project", s.standing("p249"), "[alice bob] [] 10")
	})
}

func TestAnImportIsAllOrNothing(t *testing.T) {
	onBoth(t, func(s *site) {
		try := func(unit string, projects ...ImportedProject) error {
			return refusal(s.Import(ctx, root, Import{Source: "x", Unit: unit, Projects: append(projects, allocated("good", 1, "alice"))}))
		}
		s.refused(try("", allocated("a b", 1), allocated("c", 1, "-x"), allocated("d", -1), allocated("Good", 1)), "invalid",
			"not a project handle", `"-x" is not a user name`, "not -1", "listed twice")
		s.refused(try("", allocated("csc000", accounting.MaxAmount/unit)), "invalid", "csc000: a balance cannot pass")
		s.refused(try("cpu-hours"), "other_unit", "--divide-by")
		s.refused(try("", make([]ImportedProject, maxImportedProjects)...), "too_large", "20001")

		// The audit trail is written last.
		s.ok(s.db.Read(ctx).Exec("ALTER TABLE events RENAME TO elsewhere").Error)
		if err := try("Node Hours"); err == nil || isRefusal(err) {
			s.t.Errorf("without an audit trail: %v", err)
		}
		s.refused(refusal(s.Project(ctx, root, "good")), "not_found")
		s.ok(s.db.Read(ctx).Exec("ALTER TABLE elsewhere RENAME TO events").Error)
		s.ok(try("Node Hours"))
		equal(s, "the next time", s.standing("good"), "[alice] [] 1")
	})
}
