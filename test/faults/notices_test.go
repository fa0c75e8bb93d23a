package faults

import (
	"fmt"
	"strings"

	"perch/api/client"
	"perch/test/slacktest"
)

// notice is a message that must have arrived.
type notice struct{ channel, title string }

// owedNotices leaves out reminders, which are dropped once they are no longer true.
func owedNotices(s scenario, r client.Reservation) (owed []notice) {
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

func (e evidence) checkNotices(s scenario, r client.Reservation) string {
	for _, n := range owedNotices(s, r) {
		if e.arrivals(n) == 0 {
			return fmt.Sprintf("%q has not arrived in %s", n.title, n.channel)
		}
	}
	return ""
}

func (e evidence) countNotices() (owed, repeats int) {
	for _, s := range e.scenarios {
		for _, r := range e.byKey(s.key) {
			for _, n := range owedNotices(s, r) {
				owed, repeats = owed+1, repeats+max(0, e.arrivals(n)-1)
			}
		}
	}
	return owed, repeats
}
