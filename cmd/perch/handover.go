package main

import (
	"github.com/spf13/cobra"

	"perch/api/client"
)

func init() { register(newHandOverCommand) }

func newHandOverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hand-over ID USER",
		Short: "Make another member the owner of a reservation",
		Long: `Make another member of the project the owner of a request or a reservation. This is
for the project's leads and admins. The former owner can still run jobs in it,
unless they have left the project.`,
		Example: "  perch hand-over 17 bob",
		GroupID: groupReserve,
		Args:    argCount(2, 2),
	}
	return changeCommand(cmd, func(c *call, id client.ID) (*client.Reservation, error) {
		return c.HandOver(c.ctx, id, client.HandOver{Owner: c.args[1]})
	})
}
