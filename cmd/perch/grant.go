package main

import (
	"errors"

	"github.com/spf13/cobra"

	"perch/api/client"
)

func init() { register(newGrantCommand, newAdjustCommand, newRefundCommand) }

const statementReason = "`TEXT` for the project's statement"

func newGrantCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "grant PROJECT AMOUNT",
		Short:   "Give a project more to spend",
		Long:    "Give a project more to spend, in the site's unit: by default node-hours.",
		Example: `  perch grant csc000 5000 --reason "2027 allocation"`,
		Args:    takes(2, 2),
	}
	cmd.Flags().StringVar(&reason, "reason", "", statementReason)
	return posting(cmd, fromServer(false, projectHandles), func(c *call) (*client.Entry, error) {
		return c.Grant(c.ctx, c.args[0], client.Posting{Amount: c.args[1], Reason: reason})
	})
}

func newAdjustCommand() *cobra.Command {
	var adjustment client.Posting
	cmd := &cobra.Command{
		Use:     "adjust PROJECT --by AMOUNT --reason TEXT",
		Short:   "Correct what a project was granted, up or down",
		Long:    "Correct what a project was granted. The ledger is never edited: this adds an entry.",
		Example: `  perch adjust csc000 --by -500 --reason "granted twice"`,
		Args:    takes(1, 1),
	}
	cmd.Flags().StringVar(&adjustment.Amount, "by", "", "the `AMOUNT`, which may be negative")
	needs(cmd, "by")
	reasonFlag(cmd, &adjustment.Reason, statementReason)
	return posting(cmd, fromServer(false, projectHandles), func(c *call) (*client.Entry, error) { return c.Adjust(c.ctx, c.args[0], adjustment) })
}

func newRefundCommand() *cobra.Command {
	var refund client.Refund
	cmd := &cobra.Command{
		Use:   "refund ID [AMOUNT] --reason TEXT",
		Short: "Give back all or part of a finished reservation's charge",
		Example: `  perch refund 17 --reason "the file system was down"
  perch refund 17 200 --reason "two hours lost to a switch"`,
		Args: takes(1, 2),
	}
	reasonFlag(cmd, &refund.Reason, statementReason)
	return posting(cmd, reservationIDs(client.StateReleased, client.StateEnded), func(c *call) (*client.Entry, error) {
		id, err := typedID(c.args[0])
		if err != nil {
			return nil, err
		}
		if len(c.args) == 2 {
			if refund.Amount = c.args[1]; refund.Amount == "" {
				return nil, errors.New("the amount is empty; to refund everything, leave it out")
			}
		}
		return c.Refund(c.ctx, id, refund)
	})
}

// posting is calling for a command that adds an entry to the ledger.
func posting(cmd *cobra.Command, complete cobra.CompletionFunc, post func(*call) (*client.Entry, error)) *cobra.Command {
	cmd.GroupID, cmd.ValidArgsFunction = groupAdmin, complete
	repeatable(cmd)
	return calling(cmd, func(c *call) error {
		entry, err := post(c)
		if err != nil {
			return err
		}
		return c.print(entry, func() {
			c.say("posted to %s: %s of %s", entry.Project, entry.Kind, entry.Amount)
			// The entry stands, so a failure here must not look like its own.
			if p, err := c.GetProject(c.ctx, entry.Project); err == nil {
				c.facts([][]string{{"available", p.Available + " " + p.Unit}})
			}
		})
	})
}
