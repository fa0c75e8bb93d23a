package faults

import (
	"maps"
	"slices"
	"testing"
	"time"

	"perch/api/client"
)

// checkAudit shows that the audit can fail. It corrupts a campaign's passing evidence in
// one way at a time, and returns how many ways it tried.
func checkAudit(t *testing.T, during, after evidence) int {
	// Each corruption is of the bystander's reservation, which every campaign has.
	type corruption func(e *evidence, s *scenario, r *client.Reservation)
	whileLive := map[string]corruption{
		"a reservation missing from Slurm": func(e *evidence, _ *scenario, r *client.Reservation) { delete(e.held, r.SchedulerName) },
		"a leftover in Slurm": func(e *evidence, _ *scenario, _ *client.Reservation) {
			e.held["perch-0-left"] = slurmReservation{nodes: 1}
		},
		"a foreign reservation deleted": func(e *evidence, _ *scenario, _ *client.Reservation) { delete(e.held, "perch-1-others") },
		"a job killed":                  func(e *evidence, _ *scenario, _ *client.Reservation) { e.jobs = "" },
		"another end in Slurm": func(e *evidence, _ *scenario, r *client.Reservation) {
			held := e.held[r.SchedulerName]
			held.end--
			e.held[r.SchedulerName] = held
		},
	}
	whenOver := map[string]corruption{
		"a lost request": func(e *evidence, s *scenario, _ *client.Reservation) {
			e.scenarios = append(e.scenarios, scenario{key: "lost", id: s.id})
		},
		"a doubled request": func(e *evidence, _ *scenario, r *client.Reservation) {
			e.reservations = append(e.reservations, client.Reservation{Reason: r.Reason})
		},
		"an unasked request": func(e *evidence, _ *scenario, _ *client.Reservation) {
			e.reservations = append(e.reservations, client.Reservation{})
		},
		"a doubled approval":                       func(_ *evidence, s *scenario, _ *client.Reservation) { s.approvals++ },
		"a doubled extension":                      func(_ *evidence, _ *scenario, r *client.Reservation) { r.End = r.End.Add(extension) },
		"a blind approval":                         func(_ *evidence, s *scenario, _ *client.Reservation) { s.approvedUnseen = true },
		"a job cancelled unasked":                  func(_ *evidence, s *scenario, _ *client.Reservation) { s.forced = time.Now() },
		"a cancellation that is not on record":     func(e *evidence, _ *scenario, _ *client.Reservation) { e.events = nil },
		"a charge for nodes that nobody could use": func(_ *evidence, s *scenario, _ *client.Reservation) { s.runs = false },
		"a lost grant":                             func(e *evidence, _ *scenario, _ *client.Reservation) { e.grants++ },
		"a hold left behind":                       func(e *evidence, _ *scenario, _ *client.Reservation) { e.project.Held = "0.000001" },
		"a wrong balance":                          func(e *evidence, _ *scenario, _ *client.Reservation) { e.project.Charged = "0" },
		"a lost notice":                            func(e *evidence, s *scenario, _ *client.Reservation) { delete(e.titles, directChannel(s.owner)) },
		"a flood of notices": func(e *evidence, s *scenario, _ *client.Reservation) {
			e.titles[directChannel(s.owner)] = slices.Repeat(e.titles[directChannel(s.owner)], e.faults+2)
		},
		"a second too many": func(e *evidence, _ *scenario, r *client.Reservation) { e.overcharge(r, 1) },
		"a charge from before Slurm held it": func(e *evidence, _ *scenario, r *client.Reservation) {
			r.Start = r.Start.Add(-time.Minute)
			e.overcharge(r, 60)
		},
		"a charge past the release": func(e *evidence, s *scenario, r *client.Reservation) {
			late := s.releasing.to.Unix() + 1 - r.ReleasedAt.Unix()
			r.ReleasedAt = r.ReleasedAt.Add(time.Duration(late) * time.Second)
			e.overcharge(r, late)
		},
	}
	try := func(sound evidence, corruptions map[string]corruption) {
		for name, corrupt := range corruptions {
			e := sound
			e.scenarios, e.reservations, e.held, e.titles = slices.Clone(e.scenarios), slices.Clone(e.reservations), maps.Clone(e.held), maps.Clone(e.titles)
			own := slices.IndexFunc(e.reservations, func(r client.Reservation) bool { return r.ID == e.scenarios[0].id })
			if corrupt(&e, &e.scenarios[0], &e.reservations[own]); len(e.audit()) == 0 {
				t.Errorf("the audit misses %s", name)
			}
		}
	}
	try(during, whileLive)
	try(after, whenOver)
	return len(whileLive) + len(whenOver)
}

// overcharge keeps Perch's own figures consistent, so that only the independent
// calculation can find it.
func (e *evidence) overcharge(r *client.Reservation, nodeSeconds int64) {
	r.ChargedNodeSeconds += nodeSeconds
	r.Charged = units(price(r.ChargedNodeSeconds))
	e.project.Charged = units(e.totalCharge())
}
