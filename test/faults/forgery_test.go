package faults

import (
	"maps"
	"slices"
	"testing"
	"time"

	"perch/api/client"
)

// proveChecks shows that the audit can fail: it spoils a campaign's own sound
// evidence in one way at a time, and returns how many ways it tried.
func proveChecks(t *testing.T, during, after evidence) int {
	// Each forgery is of the bystander's reservation, which every campaign has.
	type forgery func(e *evidence, s *story, r *client.Reservation)
	whileLive := map[string]forgery{
		"a reservation missing from Slurm": func(e *evidence, _ *story, r *client.Reservation) { delete(e.held, r.SchedulerName) },
		"a leftover in Slurm":              func(e *evidence, _ *story, _ *client.Reservation) { e.held["perch-0-left"] = holding{nodes: 1} },
		"a foreign reservation deleted":    func(e *evidence, _ *story, _ *client.Reservation) { delete(e.held, "perch-1-others") },
		"a job killed":                     func(e *evidence, _ *story, _ *client.Reservation) { e.jobs = "" },
		"another end in Slurm": func(e *evidence, _ *story, r *client.Reservation) {
			held := e.held[r.SchedulerName]
			held.end--
			e.held[r.SchedulerName] = held
		},
	}
	whenOver := map[string]forgery{
		"a lost request": func(e *evidence, s *story, _ *client.Reservation) {
			e.stories = append(e.stories, story{key: "lost", id: s.id})
		},
		"a doubled request": func(e *evidence, _ *story, r *client.Reservation) {
			e.reservations = append(e.reservations, client.Reservation{Reason: r.Reason})
		},
		"an unasked request": func(e *evidence, _ *story, _ *client.Reservation) {
			e.reservations = append(e.reservations, client.Reservation{})
		},
		"a doubled approval":                       func(_ *evidence, s *story, _ *client.Reservation) { s.approvals++ },
		"a doubled extension":                      func(_ *evidence, _ *story, r *client.Reservation) { r.End = r.End.Add(extension) },
		"a blind approval":                         func(_ *evidence, s *story, _ *client.Reservation) { s.approvedBlind = true },
		"a job cancelled unasked":                  func(_ *evidence, s *story, _ *client.Reservation) { s.forced = time.Now() },
		"a cancellation that is not on record":     func(e *evidence, _ *story, _ *client.Reservation) { e.events = nil },
		"a charge for nodes that nobody could use": func(_ *evidence, s *story, _ *client.Reservation) { s.runs = false },
		"a lost grant":                             func(e *evidence, _ *story, _ *client.Reservation) { e.grants++ },
		"a hold left behind":                       func(e *evidence, _ *story, _ *client.Reservation) { e.project.Held = "0.000001" },
		"a wrong balance":                          func(e *evidence, _ *story, _ *client.Reservation) { e.project.Charged = "0" },
		"a lost notice":                            func(e *evidence, s *story, _ *client.Reservation) { delete(e.titles, directChannel(s.owner)) },
		"a flood of notices": func(e *evidence, s *story, _ *client.Reservation) {
			e.titles[directChannel(s.owner)] = slices.Repeat(e.titles[directChannel(s.owner)], e.faults+2)
		},
		"a second too many": func(e *evidence, _ *story, r *client.Reservation) { e.overcharge(r, 1) },
		"a charge from before Slurm held it": func(e *evidence, _ *story, r *client.Reservation) {
			r.Start = r.Start.Add(-time.Minute)
			e.overcharge(r, 60)
		},
		"a charge past the release": func(e *evidence, s *story, r *client.Reservation) {
			late := s.releasing.to.Unix() + 1 - r.ReleasedAt.Unix()
			r.ReleasedAt = r.ReleasedAt.Add(time.Duration(late) * time.Second)
			e.overcharge(r, late)
		},
	}
	try := func(sound evidence, forgeries map[string]forgery) {
		for name, forge := range forgeries {
			e := sound
			e.stories, e.reservations, e.held, e.titles = slices.Clone(e.stories), slices.Clone(e.reservations), maps.Clone(e.held), maps.Clone(e.titles)
			own := slices.IndexFunc(e.reservations, func(r client.Reservation) bool { return r.ID == e.stories[0].id })
			if forge(&e, &e.stories[0], &e.reservations[own]); len(e.audit()) == 0 {
				t.Errorf("the audit misses %s", name)
			}
		}
	}
	try(during, whileLive)
	try(after, whenOver)
	return len(whileLive) + len(whenOver)
}

// overcharge keeps Perch's own books consistent, so that only the independent calculation can tell.
func (e *evidence) overcharge(r *client.Reservation, nodeSeconds int64) {
	r.ChargedNodeSeconds += nodeSeconds
	r.Charged = units(price(r.ChargedNodeSeconds))
	e.project.Charged = units(e.totalCharge())
}
