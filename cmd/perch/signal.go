package main

import (
	"github.com/spf13/cobra"

	"perch/inspect"
)

func init() { register(newSignalCommand) }

func newSignalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "signal SIGNAL",
		Short: "Send a signal to chosen ranks, or to all",
		Long: `Send a signal to the ranks themselves, never to their launchers, shells or
wrappers. SIGNAL is a name such as USR1 or SIGUSR1, or a number.`,
		Example: `  perch signal USR1 --job 4815              # ask every rank for a checkpoint
  perch signal ABRT --job 4815 --ranks 17   # a core file of one rank
  perch signal STOP --job 4815; perch signal CONT --job 4815`,
		Args:      argCount(1, 1),
		ValidArgs: []string{"ABRT", "CONT", "HUP", "INT", "KILL", "QUIT", "STOP", "TERM", "USR1", "USR2"},
	}
	in := newInspection(cmd, "signal")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return in.run(cmd, inspect.SignalOptions{Signal: args[0]})
	}
	return cmd
}
