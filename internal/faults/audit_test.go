package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"perch/api/client"
	"perch/internal/slacktest"
)

func isLive(r client.Reservation) bool {
	return slices.Contains([]client.State{client.StatePending, client.StateApproved, client.StateScheduled, client.StateActive, client.StateReleasing}, r.State)
}

func units(millionths int64) string { return decimal.New(millionths, -6).String() }

// price rounds half up, to a millionth.
func price(nodeSeconds int64) int64 { return (nodeSeconds*rateMillionths + 1800) / 3600 }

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
			for _, fault := range []string{e.checkOutcome(s, r), e.checkCharge(s, r), e.checkNotices(s, r)} {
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
	return slices.Concat(wrong, e.checkSlurm(), e.checkBalance())
}

// excused reports whether a story may have been cut short: a wrong clock refuses
// requests, and an outage can outlast one of ten seconds.
func (e evidence) excused(s story) bool {
	_, refused := errors.AsType[*client.Problem](s.surprise)
	return (refused || errors.Is(s.surprise, errNotMade)) && (s.fate == runsOut || e.clock.wrongDuring(s.whole))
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

// owed lists the node-seconds that a finished reservation can have cost. A server
// reads its clock at some moment of a call, so a call that spans several seconds
// leaves several; each is exact.
func (e evidence) owed(s story, r client.Reservation) (amounts []int64, fault string) {
	if r.State != client.StateReleased && r.State != client.StateEnded {
		return []int64{0}, ""
	}
	// It is charged from when Slurm was seen to hold it, and no sooner than either promised.
	slurm, start := e.history[r.SchedulerName], r.Start.Unix()
	isStart := func(seen int64) bool { return start == max(seen, s.start.Unix(), slurm.start) }
	if slurm.nodes != s.nodes || !slices.ContainsFunc(e.clock.readings(period{slurm.created, s.confirmed}), isStart) {
		return nil, "it is charged from a time, or for nodes, that Slurm's log does not bear out"
	}
	stop := s.end.Unix()
	if r.State == client.StateReleased {
		stop = r.ReleasedAt.Unix()
		if !slices.ContainsFunc(e.clock.readings(s.releasing), func(asked int64) bool { return stop == max(asked, start) }) || s.releasing.from.IsZero() {
			return nil, "the charge did not stop while the release was being asked for"
		}
		if !slurm.deleted.IsZero() && slurm.deleted.Add(time.Millisecond).Before(s.releasing.from) {
			return nil, "it was deleted from Slurm before its release"
		}
	}
	amounts = []int64{int64(s.nodes) * (stop - start)}
	if fewer := int64(s.nodes - r.Nodes); fewer > 0 {
		amounts = nil
		for _, asked := range e.clock.readings(e.givingBack(s)) {
			amounts = append(amounts, int64(s.nodes)*(stop-start)-fewer*(stop-min(max(asked, start), stop)))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(amounts))), ""
}

// givingBack is when the charge for the nodes of a partial release can have stopped.
// If the clock was then set back, the reconciler stops it at the earlier time that it reads.
func (e evidence) givingBack(s story) period {
	if e.clock.wrongDuring(s.givingBack) {
		return period{s.givingBack.from, s.releasing.to}
	}
	return s.givingBack
}

// lostSight: its time ran out while the clock was behind, so Perch took it for deleted.
func (e evidence) lostSight(s story, r client.Reservation) bool {
	return s.fate == runsOut && strings.Contains(r.Note, "vanished") && e.clock.wrongDuring(period{s.whole.from, s.end.Add(2 * time.Minute)})
}

func (e evidence) checkCharge(s story, r client.Reservation) string {
	if isLive(r) {
		return ""
	}
	amounts, fault := e.owed(s, r)
	switch {
	case fault != "":
		return fault
	case e.lostSight(s, r) && r.ChargedNodeSeconds <= slices.Max(amounts):
	case !slices.Contains(amounts, r.ChargedNodeSeconds):
		return fmt.Sprintf("%d node-seconds are charged, not %v", r.ChargedNodeSeconds, amounts)
	}
	if want := units(price(r.ChargedNodeSeconds)); r.Charged != want {
		return fmt.Sprintf("its price is %s, not %s", r.Charged, want)
	}
	return ""
}

// notice is a message that must have arrived.
type notice struct{ channel, title string }

// owedNotices leaves out reminders, which are dropped once they are no longer true.
func owedNotices(s story, r client.Reservation) (owed []notice) {
	own := func(news string) notice {
		return notice{directChannel(s.owner), fmt.Sprintf("Reservation %d %s", r.ID, news)}
	}
	if r.State != client.StatePending {
		owed = append(owed, notice{slacktest.AdminChannel, fmt.Sprintf("Request %d by %s ", r.ID, s.owner)})
	}
	if s.approvals > 0 {
		owed = append(owed, own("is approved"))
	}
	if news := map[client.State]string{
		client.StateDenied: "was denied", client.StateCancelled: "was cancelled", client.StateLapsed: "has lapsed",
		client.StateFailed: "could not be made", client.StateReleased: "is released", client.StateEnded: "has ended",
	}[r.State]; news != "" {
		owed = append(owed, own(news))
	}
	return owed
}

func (e evidence) arrivals(n notice) (count int) {
	for _, title := range e.titles[n.channel] {
		if strings.HasPrefix(title, n.title) {
			count++
		}
	}
	return count
}

func (e evidence) checkNotices(s story, r client.Reservation) string {
	for _, n := range owedNotices(s, r) {
		if e.arrivals(n) == 0 {
			return fmt.Sprintf("%q has not arrived in %s", n.title, n.channel)
		}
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
	// A story that was cut short leaves its job waiting until its reservation is released.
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
	var acknowledged, cutShort, paid, several, unsure, notices, repeats, recreated int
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
			} else if len(amounts) > 1 {
				several++
			}
			for _, n := range owedNotices(s, r) {
				notices, repeats = notices+1, repeats+e.arrivals(n)-1
			}
			recreated += max(0, e.history[r.SchedulerName].creations-1)
		}
	}
	figure("Requests", "%d, each there once, and %d grants; %d were cut short by a wrong clock or by their 10 s running out", acknowledged, e.grants, cutShort)
	figure("Slurm", "held exactly the %d live reservations, then none; 2 foreign ones and a running job untouched; %d late creates, removed",
		len(during.held)-len(e.bystanders.reservations), recreated)
	figure("Charges", "%d as calculated (%d above zero; %d with a partial release known to within its call); %d lower, having ended while the clock was behind",
		acknowledged-unsure, paid, several, unsure)
	figure("Notices", "all %d that were owed arrived, with %d repeats", notices, repeats)
}
