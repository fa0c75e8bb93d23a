package command

import (
	"context"

	"perch/scheduler"
)

// OnTerminal runs a command on the user's own streams for as long as it takes,
// and returns its status.
func OnTerminal(ctx context.Context, env []string, stdio scheduler.Stdio, argv ...string) (int, error) {
	cmd := New(ctx, env, argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio.In, stdio.Out, stdio.Err
	return Wait(ctx, cmd)
}
