package main

import (
	"time"

	"github.com/spf13/cobra"

	"perch/inspect"
)

func init() { register(newDeadlockCommand) }

func newDeadlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deadlock",
		Short: "Show who waits for whom in an MPI job, and whether it can go on",
		Long: `Watch a running MPI job, and show each rank's call, peer, tag, communicator
and source line. The job needs no relink and no preload. The verdict is one of:

  deadlocked   no call returned, and the waits can never be met
  suspected    it looks hung, and the report says what evidence is missing
  progressing  every waiting rank waits for one that can still act

Exits 1 unless the job is progressing.`,
		Example: `  perch deadlock --job 4815
  perch deadlock --job 4815 --window 30s --html deadlock.html
  perch deadlock --json --pid 2211,2212`,
		Args: argCount(0, 0),
	}
	in := newInspection(cmd, "deadlock")
	window := newDurationFlag(cmd, "window", 2*time.Second, "watch this `DURATION` for a call to return")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return in.run(cmd, inspect.DeadlockOptions{WindowSeconds: window.Seconds()})
	}
	return cmd
}
