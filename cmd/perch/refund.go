package main

import (
	"errors"

	"github.com/spf13/cobra"

	"perch/api/client"
)

func init() { register(newRefundCommand) }

func newRefundCommand() *cobra.Command {
	var refund client.Refund
	cmd := &cobra.Command{
		Use:   "refund ID [AMOUNT] --reason TEXT",
		Short: "Give back all or part of a finished reservation's charge",
		Example: `  perch refund 17 --reason "the file system was down"
  perch refund 17 200 --reason "two hours lost to a switch"`,
		Args: argCount(1, 2),
	}
	reasonFlag(cmd, &refund.Reason, statementReason)
	return postingCommand(cmd, reservationIDs(client.StateReleased, client.StateEnded), func(c *call) (*client.Entry, error) {
		id, err := parseID(c.args[0])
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
