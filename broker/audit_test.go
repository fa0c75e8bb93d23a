package broker

import (
	"strings"
	"testing"
	"time"
)

func TestTheAuditTrailIsFilteredAsItIsPrinted(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(2, 8*time.Hour)
		s.skip(time.Hour)
		s.must(s.Release(ctx, alice, r.ID, Release{Nodes: 1}))
		for want, filter := range map[string]EventFilter{
			"started scheduled":     {Actor: "Perch"},
			"scheduled":             {Actor: "(perch)", To: r.Start},
			"released_some":         {Action: "Released some"},
			"started":               {From: r.Start, To: r.Start.Add(time.Hour)},
			"released_some started": {From: r.Start, Project: "csc000"},
			"":                      {Action: "released"},
		} {
			events, _, err := s.Events(ctx, root, filter, Page{})
			s.ok(err)
			var actions []string
			for _, e := range events {
				actions = append(actions, e.Action)
			}
			equal(s, "the actions", strings.Join(actions, " "), want)
		}
		_, _, err := s.Events(ctx, root, EventFilter{From: r.End, To: r.Start}, Page{})
		s.refused(err, "invalid", "must end after")
	})
}

func TestTheAuditTrailSaysForWhomAnAdminAsked(t *testing.T) {
	s := newSite(t, "")
	forAlice := s.ask(1, time.Hour)
	forAlice.Owner = "alice"
	for _, id := range []int64{s.must(s.Request(ctx, root, forAlice)).ID, s.pending(2, time.Hour)} {
		s.must(s.HandOver(ctx, lena, id, "bob"))
		s.must(s.HandOver(ctx, lena, id, "lena"))
	}
	events, _, err := s.Events(ctx, root, EventFilter{Action: "requested"}, Page{})
	s.ok(err)
	equal(s, "her own", strings.HasPrefix(events[0].Detail, "2 nodes"), true)
	s.contains(events[1].Detail, "for alice, 1 node")
}
