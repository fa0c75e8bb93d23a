package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/broker/store"
	"perch/internal/admin/restore"
	"perch/internal/server/config"
	"perch/internal/text/plain"
)

func init() { register(newRestoreCommand) }

func newRestoreCommand() *cobra.Command {
	var options restore.Options
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup back, into SQLite or PostgreSQL",
		Long: `Check a backup, and load it into the configuration's database, whichever kind it
was made of. Stop every server first. It is all or nothing.

Users have gone on since the backup, so its reservations are first compared with
the scheduler, which is only read. Extensions are kept, what is gone is charged
only until it was last seen, and what may have been withdrawn needs a new
approval. A request that was approved since takes its reservation up when it is
approved again. No notice is sent again.

With --replace, credentials that were revoked since stay revoked. Whatever access
comes back, or may, is listed and audited.`,
		Example: `  perch restore --config perch.yaml --dry-run monday.backup
  perch restore --config perch.yaml --replace monday.backup`,
		GroupID: groupServer,
		Args:    argCount(1, 1),
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only check the backup and show what would change; the server may run")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "replace what the database holds, after saving that as a backup in data_dir")
	cmd.Flags().BoolVar(&options.AsIs, "as-is", false, "do not ask the scheduler; the server then makes it match the backup")
	cmd.Flags().BoolVar(&options.RevokeAccess, "revoke-access", false, "end every token, calendar, Slack link and sharing of a report that the backup has")
	return onDatabase(cmd, func(c *call, settings config.Config) error {
		options.File, options.By = c.args[0], c.operator()
		result, err := restore.Run(c.ctx, settings, options)
		if err != nil {
			return err
		}
		return c.print(result, func() { printRestore(c, result, options.RevokeAccess) })
	})
}

func printRestore(c *call, r restore.Result, revoked bool) {
	if r.DryRun {
		c.say("the backup of %s is whole, and nothing was changed (%s)", moment(r.MadeAt), contents(r.Rows))
	} else {
		c.say("restored the backup of %s (%s)", moment(r.MadeAt), contents(r.Rows))
	}
	c.facts([][]string{{"replaced data", r.Replaced}, {"unsent notices dropped", onlyIf(r.NoticesDropped > 0, fmt.Sprint(r.NoticesDropped))}})
	if len(r.Changes) > 0 {
		c.say("changed to agree with the scheduler and the clock; their owners are not told:")
		rows := [][]string{{"ID", "OWNER", "WAS", "NOW", "WHY"}}
		for _, change := range r.Changes {
			rows = append(rows, []string{fmt.Sprint(change.Reservation), change.Owner, string(change.Was), string(change.State), change.Detail})
		}
		c.table("  ", rows)
	}
	printUnrecorded(c, r)
	printRestoredAccess(c, r, revoked)
	if !r.DryRun {
		c.say("what was charged after the backup is lost; to find it: perch reconcile")
	}
}

func printUnrecorded(c *call, r restore.Result) {
	if len(r.Unrecorded) == 0 {
		return
	}
	c.say("in the scheduler but not in the backup; each is left alone, and not charged, until an approval takes it up:")
	rows := [][]string{{"NAME", "USERS", "NODES", "START", "END", "TO TAKE IT UP"}}
	for _, s := range r.Unrecorded {
		rows = append(rows, []string{s.Name, strings.Join(s.Users, ","), fmt.Sprint(s.Nodes), moment(s.Start), moment(s.End), takeUpCommand(s)})
	}
	c.table("  ", rows)
}

func takeUpCommand(s store.UnrecordedReservation) string {
	if s.Request != 0 {
		return fmt.Sprint("perch approve ", s.Request)
	}
	who := "--for OWNER --users " + plain.Shell(strings.Join(s.Users, ","))
	if len(s.Users) == 1 {
		who = "--for " + plain.Shell(s.Users[0])
	}
	return fmt.Sprintf("perch request %s --project PROJECT%s --nodes %d --start %s --end %s --waive-lead-time restored, and approve that",
		who, onlyIf(s.Partition != "", " --partition "+plain.Shell(s.Partition)), s.Nodes,
		cmp.Or(onlyIf(s.Start.Before(time.Now()), "now"), s.Start.UTC().Format(time.RFC3339)), s.End.UTC().Format(time.RFC3339))
}

func printRestoredAccess(c *call, r restore.Result, revoked bool) {
	switch {
	case len(r.Access) == 0:
		return
	case r.Compared:
		c.say("access that was taken away after the backup, and is now back:")
	default:
		c.say("access that the backup has; whatever of it was revoked or removed since %s again:", cmp.Or(onlyIf(r.DryRun, "may work"), "works"))
	}
	rows := [][]string{{"USER", "HAS"}}
	for rest := r.Access; len(rest) > 0; {
		own := 1
		for own < len(rest) && rest[own].User == rest[0].User {
			own++
		}
		rows, rest = append(rows, []string{rest[0].User, accessList(rest[:own])}), rest[own:]
	}
	c.table("  ", rows)
	c.say("to take it away: perch token revoke ID, perch user reset USER, perch project remove PROJECT USER")
	if !r.Compared && !revoked {
		c.say("to end every token, calendar and Slack link at once, restore with --revoke-access%s", onlyIf(!r.DryRun, " and --replace"))
	}
}
