package main

import (
	"github.com/spf13/cobra"

	"perch/inspect"
)

func init() { register(newQueuesCommand) }

func newQueuesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queues",
		Short: "Show each rank's pending sends and receives, and unexpected messages",
		Long: `Show the sends and receives that each rank has begun and not completed, and
the messages that have arrived with no receive to take them. Peers are ranks of
MPI_COMM_WORLD. A queue whose layout cannot be verified is "unknown".`,
		Example: `  perch queues --job 4815
  perch queues --job 4815 --ranks 0,17 --internal`,
		Args: argCount(0, 0),
	}
	in := newInspection(cmd, "queues")
	var options inspect.QueuesOptions
	cmd.Flags().BoolVar(&options.Internal, "internal", false, "add the library's own messages inside collectives")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return in.run(cmd, options) }
	return cmd
}
