package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"perch/api/client"
)

func units(millionths int64) string { return decimal.New(millionths, -6).String() }

// price rounds half up, to a millionth.
func price(nodeSeconds int64) int64 { return (nodeSeconds*rateMillionths + 1800) / 3600 }

// owed lists the node-seconds that a finished reservation can have cost. A server reads
// its clock at some moment of a call, so a call that spans several seconds allows several
// exact amounts.
func (e evidence) owed(s scenario, r client.Reservation) (amounts []int64, problem string) {
	if r.State != client.StateReleased && r.State != client.StateEnded {
		return []int64{0}, ""
	}
	// The charge starts when Slurm was seen to hold it, and not before the approved start or
	// Slurm's.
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
		for _, asked := range e.clock.readings(s.givingBack) {
			amounts = append(amounts, int64(s.nodes)*(stop-start)-fewer*(stop-min(max(asked, start), stop)))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(amounts))), ""
}

// endedWhileClockBehind: its time ran out while the clock was behind, so Perch took it for deleted.
func (e evidence) endedWhileClockBehind(s scenario, r client.Reservation) bool {
	return s.plan == runsOut && strings.Contains(r.Note, "vanished") && e.clock.wrongDuring(period{s.whole.from, s.end.Add(2 * time.Minute)})
}

func (e evidence) checkCharge(s scenario, r client.Reservation) string {
	if isLive(r) {
		return ""
	}
	amounts, problem := e.owed(s, r)
	switch {
	case problem != "":
		return problem
	case e.endedWhileClockBehind(s, r) && r.ChargedNodeSeconds <= slices.Max(amounts):
	case e.metOutage(s, r) && r.ChargedNodeSeconds <= slices.Max(amounts): // checkUsable says which seconds
	case !slices.Contains(amounts, r.ChargedNodeSeconds):
		return fmt.Sprintf("%d node-seconds are charged, not %v", r.ChargedNodeSeconds, amounts)
	}
	if want := units(price(r.ChargedNodeSeconds)); r.Charged != want {
		return fmt.Sprintf("its price is %s, not %s", r.Charged, want)
	}
	return ""
}
