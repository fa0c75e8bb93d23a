package main

import "github.com/spf13/cobra"

func init() { register(newCollectivesCommand) }

func newCollectivesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "collectives",
		Short: "Show which ranks are in which collective, and which are not",
		Long: `For each communicator with a collective in progress, show the members that are
in it and where the others are. This is one look at the job; to learn whether it
is stuck, use perch deadlock.`,
		Example: `  perch collectives --job 4815
  perch collectives --launcher $(pgrep -n mpirun) --json`,
		Args: argCount(0, 0),
	}
	in := newInspection(cmd, "collectives")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return in.run(cmd, struct{}{}) }
	return cmd
}
