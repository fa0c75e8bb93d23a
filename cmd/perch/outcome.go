package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
)

// confirmation is longer than a healthy scheduler takes to confirm a change.
const confirmation = 15 * time.Second

func waitFlag(cmd *cobra.Command) *time.Duration {
	return newDurationFlag(cmd, "wait", confirmation, "wait this `DURATION` for the scheduler to confirm; 0 returns at once")
}

// changing is onID for a command that changes a reservation and shows the outcome.
func changing(cmd *cobra.Command, change func(*call, client.ID) (*client.Reservation, error)) *cobra.Command {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = reservationIDs()
	}
	patience := waitFlag(cmd)
	return onID(cmd, func(c *call, id client.ID) error {
		changed, err := change(c, id)
		if err != nil {
			return err
		}
		return c.outcome(changed, *patience)
	})
}

// outcome waits for the scheduler's word on a change that the server has
// accepted, and shows the reservation. Only the scheduler's "no" is an error.
func (c *call) outcome(accepted *client.Reservation, patience time.Duration) error {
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
	case r.Problem != "" && r.Problem != accepted.Problem && accepted.State == client.StateApproved:
		return fmt.Errorf("reservation %d stands, but not as it was asked for: %s", r.ID, r.Problem)
	case r.Problem != "" && r.Problem != accepted.Problem:
		return errors.New("the change was undone: " + r.Problem)
	}
	return nil
}
