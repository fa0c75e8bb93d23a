package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/broker"
	"perch/internal/database"
	"perch/internal/server/accounts"
	"perch/internal/server/config"
	"perch/internal/server/signin"
	"perch/internal/text/plain"
	"perch/scheduler/schedulers"
)

func init() { register(newRestoreCommand) }

// restoration is one run of "perch restore", and its result.
type restoration struct {
	database.Backup
	broker.CatchUpResult
	DryRun bool `json:"dry_run"`
	// Replaced is the backup of what the database held before.
	Replaced string `json:"replaced,omitzero"`
	// Access is what the restore brings back or, unless Compared, may bring back.
	Access []accounts.Access `json:"access"`
	// Compared: the replaced database showed what was taken away after the backup.
	Compared bool `json:"access_compared"`

	replace, asIs, revoke bool
}

func newRestoreCommand() *cobra.Command {
	var r restoration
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
		Args:    takes(1, 1),
	}
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "only check the backup and show what would change; the server may run")
	cmd.Flags().BoolVar(&r.replace, "replace", false, "replace what the database holds, after saving that as a backup in data_dir")
	cmd.Flags().BoolVar(&r.asIs, "as-is", false, "do not ask the scheduler; the server then makes it match the backup")
	cmd.Flags().BoolVar(&r.revoke, "revoke-access", false, "end every token, calendar, Slack link and sharing of a report that the backup has")
	return onDatabase(cmd, func(c *call, settings config.Config) error {
		if err := r.run(c, settings); err != nil {
			return err
		}
		return c.print(r, func() { r.say(c) })
	})
}

func (r *restoration) run(c *call, settings config.Config) error {
	backup, err := database.Unpack(c.ctx, c.args[0])
	if err != nil {
		return err
	}
	defer backup.Close()
	r.Backup = backup.Backup
	if r.DryRun {
		return r.catchUp(c, settings, backup, nil)
	}

	db, err := settings.OpenDatabaseWith(c.ctx, database.OpenAlone)
	if errors.Is(err, database.ErrInUse) || err != nil && (settings.Database.IsSet() || errors.Is(err, os.ErrPermission)) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w\n  if it is damaged, move perch.db* out of data_dir", err)
	}
	defer db.Close()
	used, err := db.HasData(c.ctx)
	if err != nil {
		return err
	}
	if used && !r.replace {
		return errors.New("the database already holds a site's data, so nothing was changed\n  to replace it, and keep a backup of it: --replace")
	}
	if err := r.catchUp(c, settings, backup, db); err != nil {
		return err
	}
	if used {
		if err := r.keep(c, db, settings.DataDir); err != nil {
			return fmt.Errorf("save what is to be replaced: %w\n  nothing was changed; to do without that, move perch.db* out of data_dir, or set database to an empty one", err)
		}
	}
	return db.Restore(c.ctx, backup)
}

// catchUp brings the backup up to the present. replaced is nil in a dry run.
func (r *restoration) catchUp(c *call, settings config.Config, backup *database.Unpacked, replaced *database.DB) (err error) {
	how := accounts.Restore{Revoke: r.revoke, By: c.operator()}
	if replaced != nil {
		if r.Compared, err = backup.Precedes(c.ctx, replaced); err != nil {
			return err
		} else if r.Compared {
			how.Later = replaced
		}
	}
	if err := r.catchUpReservations(c, settings, backup.DB); err != nil {
		return err
	}
	// An earlier restore may have skipped to the very ids that this one would.
	if err := backup.SkipIDs(c.ctx, "reservations", r.LastID()); err != nil {
		return err
	}
	if err := signin.NewTokens(backup.DB, settings.SignIn, time.Now).CatchUp(c.ctx, replaced); err != nil {
		return err
	}
	r.Access, err = (&accounts.Registry{DB: backup.DB, Now: time.Now}).CatchUp(c.ctx, how)
	return err
}

func (r *restoration) catchUpReservations(c *call, settings config.Config, db *database.DB) error {
	options := broker.Options{DB: db, Admins: settings.Admins, Policy: settings.Policy, Reminders: settings.Reminders, Log: slog.New(slog.DiscardHandler)}
	if !r.asIs {
		batch, err := settings.BatchSystemOf(c.ctx, db)
		if err != nil {
			return err
		}
		options.Partition, options.QOS = batch.Partition, batch.QOS
		if options.Scheduler, err = schedulers.Open(batch); err != nil {
			return err
		}
	}
	b, err := broker.New(options)
	if err == nil {
		r.CatchUpResult, err = b.CatchUp(c.ctx, c.operator(), broker.CatchUpOptions{MadeAt: r.MadeAt, AsIs: r.asIs})
	}
	return cmp.Or(c.interruption(), err)
}

func (r *restoration) keep(c *call, db *database.DB, dataDir string) error {
	if err := os.MkdirAll(dataDir, database.DataDirMode); err != nil {
		return err
	}
	now := time.Now()
	kept, err := db.BackUp(c.ctx, filepath.Join(dataDir, now.Format("replaced-2006-01-02-150405.000.backup")), now)
	r.Replaced = kept.File
	return err
}

func (r *restoration) say(c *call) {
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
	r.sayUnrecorded(c)
	r.sayAccess(c)
	if !r.DryRun {
		c.say("what was charged after the backup is lost; to find it: perch reconcile")
	}
}

func (r *restoration) sayUnrecorded(c *call) {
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

func takeUpCommand(s broker.UnrecordedReservation) string {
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

func (r *restoration) sayAccess(c *call) {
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
	if !r.Compared && !r.revoke {
		c.say("to end every token, calendar and Slack link at once, restore with --revoke-access%s", onlyIf(!r.DryRun, " and --replace"))
	}
}
