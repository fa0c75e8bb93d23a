// Package schedulerguard ties a database to the scheduler it has been used
// with. Without it, a server whose PATH had lost Slurm's commands would fall
// back to the local scheduler, and charge projects for its own cores.
package schedulerguard

import (
	"context"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"perch/broker/store"
	"perch/internal/database"
)

// The local scheduler, as the table known_schedulers and reservations store it.
const (
	localType    = "local"
	localCluster = "the local scheduler"
)

// Detected is a scheduler that was chosen from PATH, not named by the site.
type Detected struct {
	Type string
	// HasLocalState is set if the local scheduler's state folder exists.
	HasLocalState bool
}

// Check refuses a detected scheduler if the database has been used with another.
func Check(ctx context.Context, db *database.DB, detected Detected) error {
	var known []string
	if err := db.Read(ctx).Raw("SELECT type FROM known_schedulers ORDER BY type").Scan(&known).Error; err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(known), func(kind string) bool { return kind == localType })
	switch {
	case len(others) > 0 && detected.Type == localType:
		return FallbackError("this database has been used with " + others[0])
	case len(others) > 0 && !slices.Contains(others, detected.Type):
		return fmt.Errorf("the commands on PATH are those of %s, and this database has been used with %s\n  set scheduler.type to the one that you mean", detected.Type, others[0])
	case detected.Type == localType:
		return checkWasLocal(ctx, db, detected.HasLocalState || len(known) > 0)
	}
	return nil
}

// checkWasLocal covers databases that are older than the table known_schedulers.
func checkWasLocal(ctx context.Context, db *database.DB, localHasRun bool) error {
	clusters, err := store.ClustersOnRecord(ctx, db)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(clusters, func(name string) bool { return name != localCluster }); i >= 0 {
		return FallbackError("this database has reservations of " + clusters[i])
	}
	if localHasRun || len(clusters) > 0 {
		return nil
	}
	var used bool
	if err := db.Read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM projects)").Row().Scan(&used); err != nil || !used {
		return err
	}
	return FallbackError("this database has projects, though the local scheduler has never run with it")
}

// FallbackError refuses to fall back to the local scheduler, given the evidence
// that the site has a real one.
func FallbackError(evidence string) error {
	return fmt.Errorf("neither Slurm's nor PBS's commands are on PATH, and %s\n"+
		"  put them on this account's PATH; to book and charge this host's own cores instead, set scheduler.type: local", evidence)
}

// Record notes that a database is used with a type of scheduler.
func Record(ctx context.Context, db *database.DB, kind string) error {
	var recorded bool
	if err := db.Read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM known_schedulers WHERE type = ?)", kind).Row().Scan(&recorded); err != nil || recorded {
		return err // without a write, so that a server can start on a full disk
	}
	return db.Write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("INSERT INTO known_schedulers (type) VALUES (?) ON CONFLICT DO NOTHING", kind).Error
	})
}
