package pbs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"perch/scheduler"
	"perch/scheduler/internal/check"
	"perch/scheduler/internal/command"
)

// leads are how far ahead "now" is put, try after try. PBS decides in its next
// scheduling cycle, and never decides a reservation whose start has passed by then.
var leads = []time.Duration{3 * time.Second, 15 * time.Second, 2 * time.Minute}

func noSoonerThan(start time.Time, lead time.Duration) time.Time {
	if soonest := time.Now().Add(lead).Truncate(time.Second); start.Before(soonest) {
		return soonest
	}
	return start
}

// Create implements scheduler.Operator. It polls for the decision, since the
// wait that pbs_rsub -I asks for is remembered and slows every later change.
func (s *Server) Create(ctx context.Context, want scheduler.Spec) error {
	want, err := check.Spec(want)
	if err != nil {
		return err
	}
	existing, err := s.reservationBlocks(ctx)
	if err != nil {
		return err
	}
	for _, b := range existing {
		if b.keys["Reserve_Name"] == want.Name && userOf(b.keys["Reserve_Owner"]) == s.me() {
			return check.Refuse(scheduler.Duplicate, "reservation %s is already named %s", b.id, want.Name)
		}
	}
	chunks, err := s.selectWhole(ctx, want.Partition, want.Nodes)
	if err != nil {
		return err
	}
	for _, lead := range leads {
		want.Start = noSoonerThan(want.Start, lead)
		if err = s.reserve(ctx, want, chunks); !errors.Is(err, errMissedStart) {
			break
		}
	}
	return err
}

var errMissedStart = errors.New("pbs: the start passed before PBS had decided; is its scheduler running?")

func (s *Server) reserve(ctx context.Context, want scheduler.Spec, chunks string) error {
	// Without scatter, all chunks may land on one node; without exclhost, others share it.
	argv := []string{"pbs_rsub", "-N", want.Name, "-R", instant(want.Start), "-E", instant(want.End),
		"-l", "select=" + chunks, "-l", "place=scatter:exclhost", "-U", strings.Join(want.Users, ",")}
	if want.Account != "" {
		argv = append(argv, "-W", "Account_Name="+want.Account)
	}
	text, err := s.run(ctx, argv...)
	if check.RefusedAs(err, scheduler.Invalid) && !want.Start.After(time.Now()) {
		return errMissedStart
	}
	if err != nil {
		return err
	}
	id, _, _ := strings.Cut(text, ".")
	if !reservationQueue().MatchString(id) {
		return fmt.Errorf("pbs: pbs_rsub printed %.80q, not a reservation's id", text)
	}
	missed := func(b block) bool {
		return b.keys["reserve_state"] == unconfirmed && time.Since(want.Start) > time.Second
	}
	b, err := s.await(ctx, id, func(b block) bool { return b.keys["reserve_state"] != unconfirmed || missed(b) })
	switch {
	case check.RefusedAs(err, scheduler.Missing):
		return check.Refuse(scheduler.Busy, "PBS denied it: %d whole nodes are not free for all of that time (tracejob %s has the details)", want.Nodes, id)
	case err == nil && missed(b):
		if _, err := s.run(ctx, "pbs_rdel", id); err != nil {
			return fmt.Errorf("pbs: removing %s, which missed its start: %s", id, err.Error()) // no Refusal: it still exists
		}
		return errMissedStart
	}
	return err
}

// await looks at a reservation until it is decided, or for as long as s.patience.
func (s *Server) await(ctx context.Context, id string, decided func(block) bool) (block, error) {
	deadline := time.Now().Add(s.patience)
	for {
		b, err := s.reservation(ctx, id)
		if err != nil || decided(b) || !time.Now().Before(deadline) {
			return b, err
		}
		if err := command.Pause(ctx, s.poll); err != nil {
			return b, err
		}
	}
}

func (s *Server) lookUp(ctx context.Context, handle string) (block, error) {
	if !reservationQueue().MatchString(handle) {
		return block{}, check.Refuse(scheduler.Missing, "%q is not a PBS reservation, such as R12", handle)
	}
	return s.reservation(ctx, handle)
}

// Update implements scheduler.Operator. PBS takes times, size and users only one
// at a time, so it starts with the change that can be undone and ends with the
// one that is never denied.
func (s *Server) Update(ctx context.Context, have scheduler.Reservation, want scheduler.Spec) error {
	b, err := s.lookUp(ctx, have.Handle)
	if err != nil {
		return err
	}
	now := readReservation(b, s.me(), time.Now())
	have.Start, want.Keep = now.Start, nil
	if want, err = check.Change(have, want); err != nil {
		return err
	}
	size, _ := strconv.Atoi(b.keys["Resource_List.nodect"])
	// One that has lost nodes still asks for them all.
	shrinks := want.Nodes < size && want.Nodes != len(have.Nodes)
	switch {
	case now.Settling:
		return fmt.Errorf("pbs: reservation %s is %s: try again when that is over", have.Handle, b.keys["reserve_state"])
	case want.Nodes > size:
		return check.Refuse(scheduler.Invalid, "a PBS reservation cannot grow: request a second one")
	case shrinks && clashed(b):
		// pbs_ralter would never get an answer.
		return check.Refuse(scheduler.Busy, "PBS cannot shrink a reservation while maintenance has some of its nodes")
	}
	if !want.Start.Equal(now.Start) {
		want.Start = noSoonerThan(want.Start, leads[1])
	}
	if err := s.move(ctx, now, want.Start, want.End); err != nil {
		return err
	}
	if shrinks {
		err = s.shrink(ctx, b, want.Nodes)
	}
	if refusal, refused := errors.AsType[*scheduler.Refusal](err); refused {
		moved := now
		moved.Start, moved.End = want.Start, want.End
		if s.move(ctx, moved, now.Start, now.End) != nil {
			return errors.New("pbs: only the times were changed: " + refusal.Reason)
		}
	}
	if err == nil && !slices.Equal(want.Users, now.Users) {
		err = s.admit(ctx, have.Handle, want.Users)
	}
	return err
}

// admit replaces the list of users: "+" there would not mean "add".
func (s *Server) admit(ctx context.Context, queue string, users []string) error {
	if _, err := s.run(ctx, "pbs_ralter", "-U", strings.Join(users, ","), queue); err != nil {
		return err
	}
	// This makes PBS store the queue's list. Otherwise a restart brings back the old
	// one, even while pbs_rstat shows the new.
	if _, err := s.run(ctx, "qenable", queue); err != nil {
		return fmt.Errorf("pbs: storing the users of %s: %s", queue, err.Error()) // no Refusal: they have changed
	}
	return nil
}

func (s *Server) move(ctx context.Context, r scheduler.Reservation, start, end time.Time) error {
	flags := []string{"-E", instant(end)}
	if !start.Equal(r.Start) {
		flags = append(flags, "-R", instant(start))
	} else if end.Equal(r.End) {
		return nil
	}
	return s.alter(ctx, r.Handle, flags, "some of its nodes are down, or held by jobs or another reservation for part of that time", func(b block) bool {
		return b.time("reserve_start").Equal(start) && b.time("reserve_end").Equal(end)
	})
}

// aroundStart is how far a shrink keeps from the start. If PBS decides it in that
// very second, the nodes that leave stay assigned until its server restarts.
const aroundStart = 2 * time.Second

// shrink leaves it to PBS to pick the nodes, among the idle ones.
func (s *Server) shrink(ctx context.Context, b block, nodes int) error {
	if left := time.Until(b.time("reserve_start")); left.Abs() < aroundStart {
		if err := command.Pause(ctx, left+aroundStart); err != nil {
			return err
		}
	}
	_, chunk, _ := strings.Cut(b.keys["Resource_List.select"], ":")
	count := strconv.Itoa(nodes)
	return s.alter(ctx, b.id, []string{"-l", "select=" + count + ":" + chunk}, "too few of its nodes are idle", func(b block) bool {
		return b.keys["Resource_List.nodect"] == count
	})
}

// alter asks for a change and reads it back, since a denial only restores the
// old values, and an undecided change already shows the new ones.
func (s *Server) alter(ctx context.Context, id string, flags []string, why string, granted func(block) bool) error {
	if _, err := s.run(ctx, slices.Concat([]string{"pbs_ralter"}, flags, []string{id})...); err != nil {
		return err
	}
	decided := func(b block) bool { return b.keys["reserve_state"] != beingAltered }
	b, err := s.await(ctx, id, decided)
	switch {
	case err != nil:
		return err
	case !decided(b):
		return fmt.Errorf("pbs: the change to %s is still undecided; is PBS's scheduler running?", id)
	case !granted(b):
		return check.Refuse(scheduler.Busy, "PBS denied the change: %s", why)
	}
	// A restart of PBS's server undoes a reservation's last change, even a granted
	// one. So the last is one that changes nothing, whatever comes of it.
	if _, err := s.run(ctx, "pbs_ralter", "-E", instant(b.time("reserve_end")), id); err == nil {
		_, _ = s.await(ctx, id, decided)
	}
	return nil
}

// Delete implements scheduler.Operator. pbs_rdel would kill the jobs, so the
// queue is closed before the last look for any. The record can linger, Settling.
func (s *Server) Delete(ctx context.Context, have scheduler.Reservation) error {
	err := s.remove(ctx, have.Handle)
	if check.RefusedAs(err, scheduler.Missing) {
		return nil
	}
	return err
}

func (s *Server) remove(ctx context.Context, queue string) error {
	b, err := s.lookUp(ctx, queue)
	if err != nil {
		return err
	}
	if b.keys["reserve_state"] != beingDeleted {
		if err := s.closeIfEmpty(ctx, queue); err != nil {
			return err
		}
	}
	_, err = s.run(ctx, "pbs_rdel", queue)
	return err
}

func (s *Server) closeIfEmpty(ctx context.Context, queue string) error {
	if err := s.empty(ctx, queue); err != nil {
		return err
	}
	// This takes an operator, and so proves that no job was hidden from the look.
	if _, err := s.run(ctx, "qdisable", queue); err != nil {
		return err
	}
	err := s.empty(ctx, queue)
	if err != nil {
		if _, err := s.run(context.WithoutCancel(ctx), "qenable", queue); err != nil {
			return errors.New("pbs: queue " + queue + " is left closed: " + err.Error())
		}
	}
	return err
}

func (s *Server) empty(ctx context.Context, queue string) error {
	text, err := s.run(ctx, "qselect", "-q", queue)
	if ids := strings.Fields(text); err == nil && len(ids) > 0 {
		return check.Refuse(scheduler.InUse, "job %s still names reservation %s", ids[0], queue)
	}
	return err
}
