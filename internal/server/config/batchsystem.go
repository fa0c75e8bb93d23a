package config

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"perch/broker/schedulerguard"
	"perch/internal/database"
	"perch/scheduler/schedulers"
)

// BatchSystem is the scheduler section with its defaults filled in. The
// local scheduler's state belongs to the installation, so it goes in DataDir.
// It refuses to fall back to the local scheduler on a cluster's host.
func (c Config) BatchSystem() (schedulers.Config, error) {
	chosen := c.Scheduler
	if sign := chosen.Configured(); sign != "" && schedulers.FallsBack(chosen.Type) {
		return chosen, schedulerguard.FallbackError("this host is set up for one of them (" + sign + ")")
	}
	var err error
	if chosen.Type, err = schedulers.Detect(chosen.Type, ""); err == nil && chosen.Type == schedulers.Local {
		chosen.StateDir, err = filepath.Abs(cmp.Or(chosen.StateDir, os.Getenv("PERCH_LOCAL_DIR"), filepath.Join(c.DataDir, "local")))
	}
	return chosen, err
}

// BatchSystemOf is BatchSystem for a database. Unless the site has named a type,
// the detected one must be the one that the database has been used with.
func (c Config) BatchSystemOf(ctx context.Context, db *database.DB) (schedulers.Config, error) {
	batch, err := c.BatchSystem()
	if err != nil || cmp.Or(c.Scheduler.Type, os.Getenv("PERCH_SCHEDULER")) != "" {
		return batch, err
	}
	_, err = os.Stat(batch.StateDir)
	return batch, schedulerguard.Check(ctx, db, schedulerguard.Detected{Type: batch.Type, HasLocalState: err == nil})
}
