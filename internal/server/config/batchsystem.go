package config

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gorm.io/gorm"

	"perch/broker"
	"perch/internal/database"
	"perch/scheduler/schedulers"
)

// localCluster is the name under which records have the local scheduler.
const localCluster = "the local scheduler"

// BatchSystem is the scheduler section with what it leaves open decided. The
// local scheduler's state belongs to the installation, so it goes in DataDir.
// It never takes the local scheduler unasked on a host of a cluster.
func (c Config) BatchSystem() (schedulers.Config, error) {
	chosen := c.Scheduler
	if sign := chosen.Configured(); sign != "" && schedulers.FallsBack(chosen.Type) {
		return chosen, noCommands("this host is set up for one of them (" + sign + ")")
	}
	var err error
	if chosen.Type, err = schedulers.Detect(chosen.Type, ""); err == nil && chosen.Type == schedulers.Local {
		chosen.StateDir, err = filepath.Abs(cmp.Or(chosen.StateDir, os.Getenv("PERCH_LOCAL_DIR"), filepath.Join(c.DataDir, "local")))
	}
	return chosen, err
}

func noCommands(but string) error {
	return fmt.Errorf("neither Slurm's nor PBS's commands are on PATH, and %s\n"+
		"  put them on this account's PATH; to book and charge this host's own cores instead, set scheduler.type: local", but)
}

// BatchSystemOf is BatchSystem for a database. Unless the site has named a type, it
// refuses any but the one that the database has known.
func (c Config) BatchSystemOf(ctx context.Context, db *database.DB) (schedulers.Config, error) {
	batch, err := c.BatchSystem()
	if err != nil || cmp.Or(c.Scheduler.Type, os.Getenv("PERCH_SCHEDULER")) != "" {
		return batch, err
	}
	var known []string
	if err := db.Read(ctx).Raw("SELECT type FROM known_schedulers ORDER BY type").Scan(&known).Error; err != nil {
		return batch, err
	}
	others := slices.DeleteFunc(slices.Clone(known), func(kind string) bool { return kind == schedulers.Local })
	switch {
	case len(others) > 0 && batch.Type == schedulers.Local:
		return batch, noCommands("this database has been used with " + others[0])
	case len(others) > 0 && !slices.Contains(others, batch.Type):
		return batch, fmt.Errorf("the commands on PATH are those of %s, and this database has been used with %s\n  set scheduler.type to the one that you mean", batch.Type, others[0])
	case batch.Type == schedulers.Local:
		return batch, checkWasLocal(ctx, db, batch.StateDir, len(known) > 0)
	}
	return batch, nil
}

// checkWasLocal looks at the time before a database noted its schedulers.
func checkWasLocal(ctx context.Context, db *database.DB, stateDir string, noted bool) error {
	clusters, err := broker.ClustersOnRecord(ctx, db)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(clusters, func(name string) bool { return name != localCluster }); i >= 0 {
		return noCommands("this database has reservations of " + clusters[i])
	}
	if _, err := os.Stat(stateDir); err == nil || noted || len(clusters) > 0 {
		return nil
	}
	var used bool
	if err := db.Read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM projects)").Row().Scan(&used); err != nil || !used {
		return err
	}
	return noCommands("this database has projects, though the local scheduler has never run with it")
}

// NoteBatchSystem has a database remember that it is used with a type of scheduler.
func NoteBatchSystem(ctx context.Context, db *database.DB, kind string) error {
	var noted bool
	if err := db.Read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM known_schedulers WHERE type = ?)", kind).Row().Scan(&noted); err != nil || noted {
		return err // a server starts on a full disk too
	}
	return db.Write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("INSERT INTO known_schedulers (type) VALUES (?) ON CONFLICT DO NOTHING", kind).Error
	})
}
