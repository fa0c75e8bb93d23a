package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
)

// confirmation is longer than a healthy scheduler takes to confirm a change.
const confirmation = 15 * time.Second

func waitFlag(cmd *cobra.Command) *time.Duration {
	return newDurationFlag(cmd, "wait", confirmation, "wait this `DURATION` for the scheduler to confirm; 0 returns at once")
}

// change sends one change of a reservation to the server.
type change func(*call, client.ID) (*client.Reservation, error)

// changing is onID for a command that changes a reservation and shows the outcome.
func changing(cmd *cobra.Command, send change) *cobra.Command { return onID(cmd, sending(cmd, send)) }

func sending(cmd *cobra.Command, send change) func(*call, client.ID) error {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = reservationIDs()
	}
	patience := waitFlag(cmd)
	return func(c *call, id client.ID) error {
		c.ctx = client.WithoutWaiting(c.ctx) // --wait says how long
		accepted, err := send(c, id)
		if err != nil {
			return err
		}
		// An extension clears the problem, so one that it comes with is that of
		// an earlier run with the same key.
		return c.outcome(accepted, onlyIf(cmd.Name() != "extend", accepted.Problem), *patience)
	}
}

// outcome waits for the scheduler's word on a change that the server has
// accepted, and shows the reservation. Only the scheduler's "no" is an error,
// unless it is the stale problem of an earlier change.
func (c *call) outcome(accepted *client.Reservation, stale string, patience time.Duration) error {
	r := accepted
	if r.Changing && patience > 0 {
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		defer cancel()
		// The change stands however this ends, so the last view is shown.
		_ = poll(ctx, time.Second, func() (bool, error) {
			latest, err := c.GetReservation(ctx, r.ID)
			if err == nil {
				r = latest
			}
			return !r.Changing, err
		})
	}
	if err := c.print(r, func() { c.describe(r) }); err != nil {
		return err
	}
	switch {
	case r.State == client.StateFailed:
		return fmt.Errorf("the scheduler did not grant reservation %d, and nothing is charged\n  its note says why; if the nodes were taken, perch quote finds a time that works", r.ID)
	case r.Problem != "" && r.Problem != stale:
		if accepted.State == client.StateApproved || r.End.Equal(accepted.End) && r.Nodes == accepted.Nodes && slices.Equal(r.Users, accepted.Users) {
			return fmt.Errorf("reservation %d stands, but not as it was asked for: %s", r.ID, r.Problem)
		}
		return errors.New("the change was undone: " + r.Problem)
	case accepted.State == client.StateReleasing && r.State == client.StateActive:
		return fmt.Errorf("reservation %d has jobs after all, so it is still charged, and will be released when they end\n"+
			"  to cancel them: perch release %[1]d --force; to keep it: perch keep %[1]d", r.ID)
	case r.Changing && patience > 0:
		c.note("warning: the scheduler has not confirmed all of it yet; Perch goes on asking, and perch show %d will tell", r.ID)
	}
	for _, obstacle := range r.Obstacles {
		c.note("warning: it cannot be had as things stand: %s", obstacle.Message)
	}
	return nil
}
