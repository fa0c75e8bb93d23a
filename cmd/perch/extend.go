package main

import (
	"errors"

	"github.com/spf13/cobra"

	"perch/api/client"
)

func init() { register(newExtendCommand, newShareCommand, newSnoozeCommand) }

func newExtendCommand() *cobra.Command {
	var extension client.Extension
	cmd := &cobra.Command{
		Use:   "extend ID",
		Short: "Keep the nodes longer",
		Long: `Move a reservation's end later. Without an admin, extensions at most double its
approved length, within the site's max_extension. The time limits of its running
jobs move by as much, as far as the site allows; it is an error if they cannot.

` + timesHelp,
		Example: `  perch extend 17 --by 2h
  perch extend 17 --end "today 20:00" --dry-run`,
		GroupID: groupReserve,
	}
	addTyped(cmd, &extension.By, typedDuration, "by", "", "this `DURATION` longer")
	addTyped(cmd, &extension.End, typedTime, "end", "", "until this `TIME`")
	cmd.Flags().StringVar(&extension.Override, "override", "", "admins: go past the site's limits, for this `REASON`")
	needs(cmd, "by", "end")
	exclusive(cmd, "by", "end")
	repeatable(cmd)
	return previewable(cmd, client.Proposal{Extend: &extension}, func(c *call, id client.ID) (*client.Reservation, error) {
		return c.Extend(c.ctx, id, extension)
	})
}

func newShareCommand() *cobra.Command {
	var remove []string
	cmd := &cobra.Command{
		Use:   "share ID [USER...]",
		Short: "Let other users run jobs in a reservation",
		Long: `Let other users run jobs in a reservation, or take them out. They need not be in
the project, which still pays. A removed user's running job runs on.`,
		Example: `  perch share 17 bob carol
  perch share 17 --remove bob`,
		GroupID: groupReserve,
		Args:    takes(1, anyNumber),
	}
	cmd.Flags().StringArrayVar(&remove, "remove", nil, "take these `USERS` out")
	return changing(cmd, func(c *call, id client.ID) (*client.Reservation, error) {
		sharing := client.Sharing{Add: typedNames(c.args[1:]...), Remove: typedNames(remove...)}
		if len(sharing.Add)+len(sharing.Remove) == 0 {
			return nil, errors.New("name the users to let in, or to --remove")
		}
		return c.Share(c.ctx, id, sharing)
	})
}

func newSnoozeCommand() *cobra.Command {
	snooze := client.Snooze{Duration: "1h"}
	cmd := &cobra.Command{
		Use:               "snooze ID",
		Short:             "Hold back idle reminders and an automatic release",
		Example:           "  perch snooze 17 --duration 2h",
		GroupID:           groupReserve,
		ValidArgsFunction: reservationIDs(client.StateActive),
	}
	addTyped(cmd, &snooze.Duration, typedDuration, "duration", "t", "for this `DURATION` (default 1h)")
	return changing(cmd, func(c *call, id client.ID) (*client.Reservation, error) { return c.Snooze(c.ctx, id, snooze) })
}
