package main

import (
	"time"

	"github.com/spf13/cobra"

	"perch/inspect"
)

func init() { register(newExecCommand) }

func newExecCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command on each of a job's nodes, and fold equal outputs",
		Long: `Run a command once on each node, in the job's environment and working folder,
and print each different output once. With --ranks, only those ranks' nodes run
it. The command sees PERCH_NODE, and that node's PERCH_RANKS and PERCH_PIDS.

Exits 1 if the command fails anywhere.`,
		Example: `  perch exec --job 4815 -- df -h /tmp
  perch exec --job 4815 -- sh -c 'dmesg | tail -3'
  perch exec --job 4815 --each-rank -- grep HugetlbPages /proc/{pid}/status`,
	}
	in := newInspection(cmd, "exec")
	eachRank := cmd.Flags().Bool("each-rank", false, "run it for each rank, with {rank} and {pid} filled in")
	limit := newDurationFlag(cmd, "kill-after", 30*time.Second, "kill the command after this `DURATION`")
	cmd.Flags().SetInterspersed(false) // later flags belong to the user's command
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return in.run(cmd, inspect.ExecOptions{Command: args, EachRank: *eachRank, KillAfterSeconds: limit.Seconds()})
	}
	return cmd
}
