package pbs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"perch/internal/lazy"
	"perch/scheduler"
	"perch/scheduler/internal/check"
)

const resvHeading = "Resv ID: "

// reservationQueue is the queue of an advance, standing or maintenance
// reservation. It is the Handle: jobs can name nothing else, and commands take it.
var reservationQueue = lazy.Regexp(`^[RSM]\d+$`)

// The values of reserve_state that matter.
const (
	unconfirmed  = "RESV_UNCONFIRMED"
	beingAltered = "RESV_BEING_ALTERED"
	beingDeleted = "RESV_BEING_DELETED"
)

// Reservations implements scheduler.Operator. Anyone may give a reservation any
// name, so those of other owners are named OWNER/NAME.
func (s *Server) Reservations(ctx context.Context) ([]scheduler.Reservation, error) {
	blocks, err := s.reservationBlocks(ctx)
	if err != nil || len(blocks) == 0 {
		return nil, err
	}
	vnodes, err := s.vnodes(ctx)
	if err != nil {
		return nil, err
	}
	hostsByVnode := hostNames(vnodes)
	all := make([]scheduler.Reservation, len(blocks))
	for i, b := range blocks {
		all[i] = readReservation(b, s.me(), time.Now())
		all[i].Nodes = reservedHosts(b, vnodes, hostsByVnode)
	}
	return all, nil
}

// reservationBlocks lists every reservation once. pbs_rstat prints line breaks
// in a value as they are, so a value can pass for a further reservation; the
// list of bare ids shows which are real.
func (s *Server) reservationBlocks(ctx context.Context) ([]block, error) {
	listed, err := s.list(ctx, resvHeading, "pbs_rstat", "-f")
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	ids, err := s.list(ctx, resvHeading, "pbs_rstat", "-B")
	if err != nil {
		return nil, err
	}
	byID := map[string][]block{}
	for _, b := range listed {
		byID[b.id] = append(byID[b.id], b)
	}
	var blocks []block
	for _, id := range ids {
		if len(byID[id.id]) == 1 {
			blocks = append(blocks, byID[id.id][0])
			continue
		}
		b, err := s.reservation(ctx, id.id)
		if err == nil {
			blocks = append(blocks, b)
		} else if !check.RefusedAs(err, scheduler.Missing) {
			return nil, err
		}
	}
	return blocks, nil
}

// reservation looks one up, or is refused as Missing.
func (s *Server) reservation(ctx context.Context, id string) (block, error) {
	blocks, err := s.list(ctx, resvHeading, "pbs_rstat", "-f", id)
	if err != nil {
		return block{}, err
	}
	if len(blocks) == 0 {
		return block{}, fmt.Errorf("pbs: pbs_rstat said nothing of %s", id)
	}
	return blocks[0], nil
}

// vnodeName finds the names in (node04[0]:ncpus=2+node04[1]:ncpus=2)+(node03).
var vnodeName = lazy.Regexp(`[(+]([^():+]+)`)

func reservedHosts(b block, vnodes []block, hostsByVnode map[string]string) []string {
	var hosts []string
	for _, m := range vnodeName().FindAllStringSubmatch(b.keys["resv_nodes"], -1) {
		hosts = append(hosts, hostsByVnode[m[1]])
	}
	if b.keys["reserve_state"] == unconfirmed || len(hosts) > 0 && !slices.Contains(hosts, "") {
		return distinct(hosts)
	}
	// After a clash with maintenance the list is garbage, but the vnodes still know.
	hosts = nil
	for _, vnode := range vnodes {
		if slices.Contains(strings.Split(vnode.keys["resv"], ", "), b.id) {
			hosts = append(hosts, hostsByVnode[vnode.id])
		}
	}
	return distinct(hosts)
}

// readReservation reads all but the nodes.
func readReservation(b block, me string, now time.Time) scheduler.Reservation {
	handle, _, _ := strings.Cut(b.id, ".")
	r := scheduler.Reservation{
		Name: b.keys["Reserve_Name"], Handle: handle, Account: b.keys["Account_Name"],
		Users: authorised(b), Start: b.time("reserve_start"), End: b.time("reserve_end"),
	}
	if owner := userOf(b.keys["Reserve_Owner"]); owner != me {
		r.Name = owner + "/" + r.Name
	}
	switch b.keys["reserve_state"] {
	case unconfirmed:
		// One that has missed its start is never decided: it was granted nothing.
		r.Settling = r.Start.After(now)
	case beingAltered, beingDeleted, "RESV_FINISHED", "RESV_DELETING_JOBS", "RESV_DELETED":
		r.Settling = true
	default:
		// PBS looks for other nodes in its next cycle, and puts off the retry if it finds none.
		r.Settling = clashed(b) && !b.time("reserve_retry").After(b.time("mtime"))
	}
	return r
}

// clashed reports whether a maintenance reservation has taken some of the nodes.
func clashed(b block) bool { return b.keys["reserve_substate"] == "12" }

// authorised leaves out the entry that PBS adds for the owner.
func authorised(b block) []string {
	users := slices.Sorted(strings.SplitSeq(b.keys["Authorized_Users"], ","))
	return slices.DeleteFunc(users, func(user string) bool { return user == "" || user == b.keys["Reserve_Owner"] })
}
