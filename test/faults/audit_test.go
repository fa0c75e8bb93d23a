package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"perch/api/client"
)

func isLive(r client.Reservation) bool {
	return slices.Contains([]client.State{client.StatePending, client.StateApproved, client.StateScheduled, client.StateActive, client.StateReleasing}, r.State)
}

// audit lists all in which the parties disagree.
func (e evidence) audit() (wrong []string) {
	accounted := 0
	for _, s := range e.stories {
		found := e.byKey(s.key)
		accounted += len(found)
		if len(found) > 1 || s.id != 0 && (len(found) == 0 || found[0].ID != s.id) {
			wrong = append(wrong, fmt.Sprintf("request %s, acknowledged as %d, exists %d times", s.key, s.id, len(found)))
			continue
		}
		for _, r := range found {
			for _, fault := range []string{e.checkOutcome(s, r), e.checkCharge(s, r), e.checkUsable(s, r), e.checkJob(s, r), e.checkNotices(s, r)} {
				if fault != "" {
					wrong = append(wrong, fmt.Sprintf("reservation %d: %s\n  told: %+v\n  Perch: %+v\n  Slurm: %+v", r.ID, fault, s, r, e.history[r.SchedulerName]))
				}
			}
		}
		if len(found) == 0 && !e.excused(s) {
			wrong = append(wrong, fmt.Sprintf("request %s was refused: %v", s.key, s.surprise))
		}
	}
	if accounted != len(e.reservations) {
		wrong = append(wrong, fmt.Sprintf("%d reservations exist that nobody asked for", len(e.reservations)-accounted))
	}
	if _, repeats := e.countNotices(); repeats > e.faults {
		wrong = append(wrong, fmt.Sprintf("%d notices were repeated, in only %d faults", repeats, e.faults))
	}
	return slices.Concat(wrong, e.checkSlurm(), e.checkBalance())
}

// excused reports whether a story may have been cut short: a wrong clock refuses
// requests, and outages can outlast one of ten seconds, or the minute for which "now" is good.
func (e evidence) excused(s story) bool {
	_, refused := errors.AsType[*client.Problem](s.surprise)
	stale := s.id == 0 && s.whole.to.Sub(s.whole.from) > time.Minute
	if errors.Is(s.surprise, errNotMade) && e.metMaintenance(s) {
		return true
	}
	return (refused || errors.Is(s.surprise, errNotMade)) && (s.fate == runsOut || stale || e.clock.wrongDuring(s.whole))
}

// outcomes lists the states in which a whole story can leave its reservation. One
// that met a wrong clock may have a start that is still to come.
func (e evidence) outcomes(s story) []client.State {
	switch stepped := e.clock.wrongDuring(s.whole); {
	case s.fate == denied:
		return []client.State{client.StateDenied}
	case s.fate == withdrawn:
		return []client.State{client.StateCancelled}
	case !s.releasing.to.IsZero() && stepped:
		return []client.State{client.StateReleased, client.StateCancelled}
	case !s.releasing.to.IsZero():
		return []client.State{client.StateReleased}
	case s.fate == kept && stepped:
		return []client.State{client.StateActive, client.StateScheduled}
	case s.fate == kept:
		return []client.State{client.StateActive}
	case s.end.After(time.Now().Add(time.Hour)):
		return []client.State{client.StateActive, client.StateScheduled}
	}
	return []client.State{client.StateEnded}
}

// checkOutcome wants each acknowledged change to have been made, once.
func (e evidence) checkOutcome(s story, r client.Reservation) string {
	switch want := e.outcomes(s); {
	case r.Changing:
		return "a change is still under way"
	case s.approvals > 1:
		return "it was approved twice"
	case s.approvedBlind:
		return "it was approved on terms that the admin had not seen"
	case r.State == client.StateActive && (r.Nodes > siteMaxNodes) != slices.ContainsFunc(r.Warnings, func(v client.Violation) bool { return v.Code == "job_nodes_limit" }):
		return "it does not tell rightly of the partition's MaxNodes"
	case s.surprise != nil && !e.excused(s):
		return "its user was surprised: " + s.surprise.Error()
	case s.surprise != nil:
		return ""
	case !slices.Contains(want, r.State):
		return fmt.Sprintf("it is %s, not %s", r.State, want)
	case s.approvals > 0 && !r.End.Equal(s.end):
		return "its end is not the approved one plus the extensions"
	case r.Nodes != s.nodes-s.givenBack || !slices.Equal(r.Users, s.users):
		return "its nodes or users are not those that were acknowledged"
	}
	return ""
}

// checkSlurm wants exactly the live reservations, on their terms, beside the bystanders.
func (e evidence) checkSlurm() (wrong []string) {
	want, wantJobs := maps.Clone(e.bystanders.reservations), ""
	for _, r := range e.reservations {
		if isLive(r) && r.State != client.StatePending {
			// Slurm's start is earlier by the time that Perch took to see it.
			start := min(r.Start.Unix(), e.held[r.SchedulerName].start)
			want[r.SchedulerName] = holding{r.Nodes, start, r.End.Unix(), strings.Join(r.Users, ",")}
		}
		if isLive(r) && r.Reason == "bystander" {
			wantJobs = e.bystanders.job + " RUNNING"
		}
	}
	names := slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(e.held)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if e.held[name] != want[name] {
			wrong = append(wrong, fmt.Sprintf("Slurm holds %s as %+v, not %+v", name, e.held[name], want[name]))
		}
	}
	// Some stories leave a job waiting until its reservation is released.
	running := slices.DeleteFunc(strings.Split(e.jobs, "\n"), func(job string) bool { return wantJobs != "" && strings.HasSuffix(job, "PENDING") })
	if strings.Join(running, "\n") != wantJobs {
		wrong = append(wrong, fmt.Sprintf("Slurm has the jobs %q, not %q", e.jobs, wantJobs))
	}
	return wrong
}

func (e evidence) totalCharge() (millionths int64) {
	for _, r := range e.reservations {
		millionths += price(r.ChargedNodeSeconds)
	}
	return millionths
}

// checkBalance wants each grant once and, when nothing is live, the sum of the charges and no hold.
func (e evidence) checkBalance() (wrong []string) {
	if want := fmt.Sprint(firstGrant + e.grants); e.project.Granted != want {
		wrong = append(wrong, fmt.Sprintf("%s is granted, not %s", e.project.Granted, want))
	}
	charged := e.totalCharge()
	if !slices.ContainsFunc(e.reservations, isLive) && (e.project.Charged != units(charged) || e.project.Held != "0") {
		wrong = append(wrong, fmt.Sprintf("%s is charged and %s held, not %s and 0", e.project.Charged, e.project.Held, units(charged)))
	}
	return wrong
}

// report is for evidence that has passed, with that from before the last releases.
func (e evidence) report(during evidence) {
	var acknowledged, cutShort, paid, several, unsure, spared, recreated int
	notices, repeats := e.countNotices()
	for _, s := range e.stories {
		if s.surprise != nil {
			cutShort++
		}
		for _, r := range e.byKey(s.key) {
			acknowledged++
			if r.ChargedNodeSeconds > 0 {
				paid++
			}
			if amounts, _ := e.owed(s, r); e.lostSight(s, r) {
				unsure++
			} else if len(amounts) > 0 && r.ChargedNodeSeconds < amounts[0] {
				spared++
			} else if len(amounts) > 1 {
				several++
			}
			recreated += max(0, e.history[r.SchedulerName].creations-1)
		}
	}
	figure("Requests", "%d, each there once, as is each of the grants (%d); cut short by a wrong clock or by their 10 s running out: %d", acknowledged, e.grants+1, cutShort)
	figure("Slurm", "held exactly the %d live reservations, then none; 3 foreign ones and a running job untouched; late creates, since removed: %d",
		len(during.held)-len(e.bystanders.reservations), recreated)
	figure("Charges", "%d as calculated (of all, %d are above zero; %d have a partial release known to within its call); %d lower by an outage; %d lower, having ended while the clock was behind",
		acknowledged-unsure-spared, paid, several, spared, unsure)
	figure("Jobs", "%d cancelled, each after it was asked for, and in the history", len(e.kills))
	figure("Notices", "all %d that were owed arrived; repeats: %d", notices, repeats)
}
