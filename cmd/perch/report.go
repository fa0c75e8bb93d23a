package main

import "github.com/spf13/cobra"

func init() { register(newReportCommand) }

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Gather the deadlock verdict, stacks, queues and processes in one report",
		Long: `Run deadlock, stack, collectives, queues and ps on a job, and put them in one
report: all that is worth keeping before a hung job is cancelled. A part that
fails is marked unknown, and the others are still reported.`,
		Example: `  perch report --job 4815
  perch report --job 4815 --save hang.json --html hang.html`,
		Args: argCount(0, 0),
	}
	in := newInspection(cmd, "report")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return in.run(cmd, struct{}{}) }
	return cmd
}
