package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/broker/reservation"
)

func init() { register(newApproveCommand, newDenyCommand, newReviewCommand) }

func newApproveCommand() *cobra.Command {
	var approval client.Approval
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Approve a request",
		Long: `Approve a request: its rate is fixed, its whole cost is held, and the scheduler is
asked for the nodes. You may give fewer nodes or another time, which the owner
can decline for nothing. A request whose terms have been edited needs --seen.

` + timesHelp,
		Example: `  perch list --state pending
  perch approve 17
  perch approve 17 --nodes 64 --note "the rest is in maintenance"`,
		GroupID:           groupAdmin,
		ValidArgsFunction: reservationIDs(client.StatePending),
	}
	termFlags(cmd, &approval.Nodes, &approval.Start, &approval.End, &approval.Duration, &approval.WaiveLeadTime)
	cmd.Flags().StringVar(&approval.Note, "note", "", "`TEXT` for the owner")
	cmd.Flags().StringVar(&approval.Override, "override", "", "give terms that the site's policy would refuse, for this `REASON`")
	seenFlag(cmd, &approval.Seen)
	return changeCommand(cmd, func(c *call, id client.ID) (*client.Reservation, error) { return c.Approve(c.ctx, id, approval) })
}

func seenFlag(cmd *cobra.Command, into *client.SeenTerms) {
	parsedFlag(cmd, into, parseSeen, "seen", "", "refuse if the request no longer has these `TERMS`, which perch review prints")
}

func parseSeen(text string) (client.SeenTerms, error) {
	seen, err := reservation.ParseSeen(text)
	if err != nil {
		return client.SeenTerms{}, errors.New("copy it from the last line of perch review")
	}
	return client.SeenTerms{Nodes: seen.Nodes, Start: seen.Start, End: seen.End}, nil
}

func newDenyCommand() *cobra.Command {
	var denial client.Denial
	cmd := &cobra.Command{
		Use:               "deny ID --reason TEXT",
		Short:             "Deny a request, with a reason that its owner sees",
		Example:           `  perch deny 17 --reason "try it on 8 nodes first"`,
		GroupID:           groupAdmin,
		ValidArgsFunction: reservationIDs(client.StatePending),
	}
	reasonFlag(cmd, &denial.Reason, "`TEXT` that tells the owner why")
	seenFlag(cmd, &denial.Seen)
	return changeCommand(cmd, func(c *call, id client.ID) (*client.Reservation, error) { return c.Deny(c.ctx, id, denial) })
}

// reasonFlag adds a --reason that must be given.
func reasonFlag(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVar(into, "reason", "", usage)
	requireFlag(cmd, "reason")
}

func newReviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "review ID",
		Short:             "Weigh a request against the project's funds and the free nodes",
		Example:           "  perch review 17",
		GroupID:           groupAdmin,
		ValidArgsFunction: reservationIDs(client.StatePending),
	}
	return idCommand(cmd, func(c *call, id client.ID) error {
		// Fetch the terms before the review, so that --seen never names newer terms than were
		// reviewed.
		r, err := c.GetReservation(c.ctx, id)
		if err != nil {
			return err
		}
		review, err := c.GetReview(c.ctx, id)
		if err != nil {
			return err
		}
		return c.print(review, func() {
			r.Obstacles, r.Warnings = review.Obstacles, review.Warnings
			c.describe(r)
			c.say("")
			c.describeReview(r, review)
			if r.State == client.StatePending {
				c.say("to approve it, unless it is edited meanwhile: perch approve %d --seen %s", id, reservation.Reservation{Nodes: r.Nodes, Start: r.Start, End: r.End}.Seen())
			}
		})
	})
}

func (c *call) describeReview(r *client.Reservation, review *client.Review) {
	if review.Start.After(r.Start) {
		c.say("if approved now, it runs from %s to %s and costs %s %s", moment(review.Start), moment(review.End), review.Cost, r.Unit)
	}
	c.say("%s has %s %s available%s", r.Project, review.Available, r.Unit, onlyIf(!review.Affordable, ", which is not enough"))
	if review.FreeNodes == nil {
		c.say("the scheduler does not answer, so the free nodes are unknown")
		return
	}
	c.say("free for the whole time: %s%s", nodeCount(*review.FreeNodes), onlyIf(*review.FreeNodes < r.Nodes, ", which is not enough"))
	if len(review.Overlaps) > 0 {
		c.table("  ", useListing.rows(review.Overlaps))
	}
}

var useListing = listing[client.Use]{
	header: []string{"TAKEN BY", "NODES", "FROM", "UNTIL"},
	row: func(u client.Use) []string {
		what := "another reservation"
		if u.Job {
			what = "a job"
		} else if u.Reservation != 0 {
			what = fmt.Sprint("reservation ", u.Reservation)
		}
		return []string{what, fmt.Sprint(u.Nodes), moment(u.Start), moment(u.End)}
	},
}
