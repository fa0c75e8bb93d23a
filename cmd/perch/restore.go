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
	"perch/internal/config"
	"perch/internal/database"
	"perch/internal/schedulers"
	"perch/internal/signin"
)

func init() { register(newRestoreCommand) }

// restoration is one run of "perch restore", and its result.
type restoration struct {
	database.Backup
	broker.CatchUpResult
	DryRun bool `json:"dry_run"`
	// Replaced is the backup of what the database held before.
	Replaced string `json:"replaced,omitzero"`

	replace, asIs bool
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
approval. No notice is sent again.`,
		Example: `  perch restore --config perch.yaml --dry-run monday.backup
  perch restore --config perch.yaml --replace monday.backup`,
		GroupID: groupServer,
		Args:    takes(1, 1),
	}
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "only check the backup and show what would change; the server may run")
	cmd.Flags().BoolVar(&r.replace, "replace", false, "replace what the database holds, after saving that as a backup in data_dir")
	cmd.Flags().BoolVar(&r.asIs, "as-is", false, "do not ask the scheduler; the server then makes it match the backup")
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
		return r.catchUp(c, settings, backup.DB)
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
	if err := r.catchUp(c, settings, backup.DB); err != nil {
		return err
	}
	if err := signin.NewTokens(backup.DB, settings.SignIn, time.Now).CatchUp(c.ctx, db); err != nil {
		return err
	}
	if used {
		if err := r.keep(c, db, settings.DataDir); err != nil {
			return fmt.Errorf("save what is to be replaced: %w\n  nothing was changed; to do without that, move perch.db* out of data_dir, or set database to an empty one", err)
		}
	}
	return db.Restore(c.ctx, backup)
}

func (r *restoration) catchUp(c *call, settings config.Config, db *database.DB) error {
	options := broker.Options{DB: db, Admins: settings.Admins, Policy: settings.Policy, Reminders: settings.Reminders, Log: slog.New(slog.DiscardHandler)}
	if !r.asIs {
		batch, err := settings.BatchSystem()
		if err != nil {
			return err
		}
		if options.Scheduler, err = schedulers.Open(batch); err != nil {
			return err
		}
	}
	b, err := broker.New(options)
	if err == nil && !r.asIs {
		err = checkFallback(c.ctx, settings, b, options.Scheduler)
	}
	if err == nil {
		r.CatchUpResult, err = b.CatchUp(c.ctx, c.operator(), broker.CatchUpOptions{MadeAt: r.MadeAt, AsIs: r.asIs})
	}
	return cmp.Or(c.interruption(), err)
}

func (r *restoration) keep(c *call, db *database.DB, dataDir string) error {
	if err := os.MkdirAll(dataDir, 0o755); err != nil {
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
	if len(r.Unrecorded) > 0 {
		c.say("in the scheduler but not in the backup; Perch will neither charge nor delete them:")
		rows := [][]string{{"NAME", "USERS", "NODES", "START", "END"}}
		for _, s := range r.Unrecorded {
			rows = append(rows, []string{s.Name, strings.Join(s.Users, ","), fmt.Sprint(s.Nodes), moment(s.Start), moment(s.End)})
		}
		c.table("  ", rows)
	}
	if !r.DryRun {
		c.say("what was charged after the backup is lost; to find it: perch reconcile")
	}
	if !r.DryRun && r.Replaced == "" {
		c.say("tokens that were revoked after the backup work again; to end all: perch token rotate --revoke-old")
	}
}
