package broker

import (
	"context"
	"slices"
	"strings"
	"testing"
)

// changeMembers is a change by lena that does not wait for the test's reconciler.
func (s *site) changeMembers(c MemberChange) (MemberResult, error) {
	return s.ChangeMembers(ctx, Actor{Name: "lena", Via: "test", NoWait: true}, "csc000", c)
}

// members has a * after each lead.
func (s *site) members() string {
	s.t.Helper()
	p, err := s.Project(ctx, root, "csc000")
	s.ok(err)
	for i, user := range p.Members {
		if slices.Contains(p.Leads, user) {
			p.Members[i] += "*"
		}
	}
	return strings.Join(p.Members, " ")
}

func TestAChangeOfMembersDoesOnlyWhatItNames(t *testing.T) {
	onBoth(t, func(s *site) {
		result, err := s.changeMembers(MemberChange{Members: []string{"lena", "bob"}})
		s.ok(err)
		equal(s, "changed", result.Changed, false)
		equal(s, "the members", s.members(), "alice bob lena*")

		s.ok(refusal(s.changeMembers(MemberChange{Members: []string{"carol", "alice"}, Promote: []string{"bob"}})))
		s.ok(refusal(s.changeMembers(MemberChange{Demote: []string{"bob"}, Remove: []string{"alice"}})))
		equal(s, "the members", s.members(), "bob carol lena*")
		events, _, err := s.Events(ctx, root, EventFilter{Actor: "lena"}, Page{})
		s.ok(err)
		equal(s, "the events", len(events), 2)
		equal(s, "the first", events[1].Detail, "members: carol; leads: bob")

		for want, change := range map[string]MemberChange{
			`"alice" is not a member`:  {Promote: []string{"alice"}},
			`"alcie" is not a member`:  {Remove: []string{"alcie", "bob"}},
			`"dave" is not a member`:   {Demote: []string{"dave"}},
			"differ only in case":      {Members: []string{"Bob"}},
			"no user is named":         {},
			"contradict each other":    {Leads: []string{"bob"}, Remove: []string{"bob"}},
			"nobody is removed":        {Members: []string{"dave"}, Release: true},
			"someone who stays a memb": {Remove: []string{"bob"}, HandOverTo: "bob"},
		} {
			s.refused(refusal(s.changeMembers(change)), "invalid", want)
		}
		equal(s, "the members", s.members(), "bob carol lena*")
	})
}

func TestTheLastLeadStaysUntilThereIsAnother(t *testing.T) {
	s := newSite(t, "")
	s.refused(refusal(s.changeMembers(MemberChange{Remove: []string{"lena"}})), LastLead)
	s.refused(refusal(s.changeMembers(MemberChange{Demote: []string{"lena"}})), LastLead)
	s.ok(refusal(s.changeMembers(MemberChange{Promote: []string{"bob"}, Remove: []string{"lena"}})))
	s.ok(refusal(s.ChangeMembers(ctx, root, "csc000", MemberChange{Demote: []string{"bob"}})))
	equal(s, "the members", s.members(), "alice bob")
}

func TestANameThatDiffersOnlyInCaseIsRefusedByEveryRoute(t *testing.T) {
	s := newSite(t, "")
	s.refused(refusal(s.CreateProject(ctx, root, NewProject{Handle: "new", Members: []string{"dave"}, Leads: []string{"Dave"}})), "invalid", "only in case")
	in := Import{Source: "x", Projects: []ImportedProject{{NewProject: NewProject{Handle: "csc000", Members: []string{"Alice"}}}}}
	s.refused(refusal(s.Import(ctx, root, in)), "invalid", "in csc000, Alice and alice")
	s.ok(refusal(s.changeMembers(MemberChange{Members: []string{"Alice"}, Remove: []string{"alice"}})))
}

func TestANewMemberNeedsAnAccount(t *testing.T) {
	s := newSite(t, "", func(o *Options) {
		o.HasAccount = func(_ context.Context, name string) (bool, error) { return name != "ghost", nil }
	})
	s.refused(refusal(s.changeMembers(MemberChange{Members: []string{"carol", "ghost"}})), "no_account", "named ghost", "--allow-unknown")
	equal(s, "the members", s.members(), "alice bob lena*")
	result, err := s.changeMembers(MemberChange{Members: []string{"ghost"}, AllowUnknown: true})
	s.ok(err)
	equal(s, "those without an account", result.WithoutAccount, []string{"ghost"})
	s.ok(refusal(s.changeMembers(MemberChange{Remove: []string{"ghost"}})))

	p, err := s.CreateProject(ctx, root, NewProject{Handle: "new", Members: []string{"bob", "ghost"}})
	s.ok(err)
	equal(s, "those without an account", p.WithoutAccount, []string{"ghost"})
}
