package main

import (
	"time"

	"github.com/spf13/cobra"

	"perch/inspect"
)

func init() { register(newPSCommand) }

func newPSCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ps",
		Short: "Show each rank's state, CPU, memory, binding, I/O and open files",
		Long: `Show each rank's state, CPU, memory, threads, binding, I/O and open files,
without stopping it. A * marks a value that is far from the other ranks'.

Exits 1 if a rank is stopped, swapping, short of file descriptors, bound to
another's CPU or missing.`,
		Example: `  perch ps --job 4815
  perch ps --job 4815 --ranks 0-15 --html ps.html
  perch ps --launcher $(pgrep -n mpirun)`,
		Args: argCount(0, 0),
	}
	in := newInspection(cmd, "ps")
	window := newDurationFlag(cmd, "window", 500*time.Millisecond, "measure CPU use for this `DURATION`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return in.run(cmd, inspect.PSOptions{WindowSeconds: window.Seconds()})
	}
	return cmd
}
