package main

import (
	"errors"

	"github.com/spf13/cobra"

	"perch/api/client"
)

func init() { register(newReleaseCommand, newKeepCommand, newWithdrawCommand) }

func newReleaseCommand() *cobra.Command {
	var how client.Release
	cmd := &cobra.Command{
		Use:   "release ID",
		Short: "Give nodes back, and stop their charge",
		Long: `Give back all of a reservation's nodes, or some idle ones. The charge stops at
once, however long the scheduler takes. While jobs are in the reservation, a
release is refused and lists them.

With --when-idle it waits for the jobs. Queued ones that have no planned start
are cancelled once nothing has run for 5 minutes. perch keep takes it back.`,
		Example: `  perch release 17
  perch release 17 --when-idle
  perch release 17 --nodes 96     # of 100, keep 4`,
		GroupID: groupReserve,
	}
	cmd.Flags().BoolVar(&how.Force, "force", false, "cancel its jobs")
	cmd.Flags().BoolVar(&how.WhenIdle, "when-idle", false, "release it when its last job ends")
	addTyped(cmd, &how.Nodes, typedCount, "nodes", "N", "give back only `N` idle nodes")
	addTyped(cmd, &how.NodeNames, typedNodes, "node-names", "", "give back only these idle `NODES`, as in n3,n4")
	exclusive(cmd, "force", "when-idle", "nodes", "node-names")
	feeFlag(cmd, &how.AcceptFee)
	repeatable(cmd)
	return previewable(cmd, client.Proposal{Release: &how}, func(c *call, id client.ID) (*client.Reservation, error) {
		return c.Release(c.ctx, id, how)
	})
}

func feeFlag(cmd *cobra.Command, into *client.Amount) {
	cmd.Flags().StringVar(into, "accept-fee", "", "pay up to this `AMOUNT` for cancelling it shortly before its start")
}

func newKeepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "keep ID",
		Short:             "Take back a release that waits for the jobs to end",
		Example:           "  perch release 17 --when-idle\n  perch keep 17",
		GroupID:           groupReserve,
		ValidArgsFunction: reservationIDs(client.StateActive),
	}
	return changing(cmd, func(c *call, id client.ID) (*client.Reservation, error) { return c.Keep(c.ctx, id) })
}

// typedNodes refuses an empty list, which would release everything.
func typedNodes(list string) ([]string, error) {
	names := typedNames(list)
	if len(names) == 0 {
		return nil, errors.New("it names no node")
	}
	return names, nil
}

func newWithdrawCommand() *cobra.Command {
	var how client.Withdrawal
	cmd := &cobra.Command{
		Use:     "withdraw ID",
		Aliases: []string{"cancel", "decline"},
		Short:   "Give up a request or a reservation before its start",
		Long: `Give up a request or a reservation before its start, or decline an approval on
other terms. It costs nothing, unless the site has a cut-off for cancelling; you
are then told the fee, and accept it with --accept-fee.`,
		Example: "  perch withdraw 17",
		GroupID: groupReserve,
	}
	cmd.Flags().BoolVar(&how.Force, "force", false, "cancel the jobs that wait for it")
	feeFlag(cmd, &how.AcceptFee)
	return previewable(cmd, client.Proposal{Withdraw: &how}, func(c *call, id client.ID) (*client.Reservation, error) {
		return c.Withdraw(c.ctx, id, how)
	})
}
