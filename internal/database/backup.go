package database

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gorm.io/gorm"
)

// A backup of either database is a SQLite file with that database's tables,
// plus one for the manifest.
const (
	manifestTable = "backup_manifest"
	// backupFormat rises when an older Perch would misread a manifest.
	backupFormat = 1
)

type manifest struct {
	Format int       `json:"format"`
	MadeAt time.Time `json:"made_at"`
	Tables checksums `json:"tables"`
}

// Backup describes a backup file.
type Backup struct {
	File   string           `json:"file"`
	MadeAt time.Time        `json:"made_at"`
	Rows   map[string]int64 `json:"rows"`
}

// BackUp writes the database, as it is at one moment, to a new file that only
// this account can read. Writers go on meanwhile. The file appears whole or not at all.
func (db *DB) BackUp(ctx context.Context, path string, now time.Time) (Backup, error) {
	example := now.Format("perch-2006-01-02-150405.backup")
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.HasSuffix(path, "/") {
		return Backup{}, fmt.Errorf("%s names a folder\n  name a new file, such as %s", path, filepath.Join(path, example))
	}
	exists := fmt.Errorf("%s exists, and a backup never overwrites\n  name a new file, such as %s", path, filepath.Join(filepath.Dir(path), example))
	if _, err := os.Lstat(path); err == nil {
		return Backup{}, exists
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Backup{}, err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return Backup{}, fmt.Errorf("%w\n  name a file in a folder that this account can write", err)
	}
	remove := trackTemporary(partial.Name())
	defer func() { _ = remove() }()
	defer partial.Close()

	m := manifest{Format: backupFormat, MadeAt: now.UTC().Truncate(time.Second)}
	if err := db.dump(ctx, partial.Name(), &m); err != nil {
		// Do not report an interruption as damage.
		return Backup{}, fmt.Errorf("no backup was made: %w", cmp.Or(ctx.Err(), err))
	}
	if err := partial.Sync(); err != nil {
		return Backup{}, err
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile.
	if err := os.Link(partial.Name(), path); errors.Is(err, os.ErrExist) {
		return Backup{}, exists
	} else if err != nil {
		return Backup{}, fmt.Errorf("%w\n  name a file on a file system that has hard links, and copy it from there", err)
	}
	return Backup{path, m.MadeAt, m.Tables.rows()}, syncFolder(filepath.Dir(path))
}

// dump fills an empty file. It takes no lock: nobody else has the file open, and
// its file system may not support locks.
func (db *DB) dump(ctx context.Context, path string, m *manifest) error {
	const unlocked = "nolock=1"
	if db.file != "" {
		if err := db.Read(ctx).Exec("VACUUM INTO ?", sqliteURI(path, unlocked)).Error; err != nil {
			return err
		}
	}
	var file DB
	if err := file.connect(sqliteAt(path, unlocked+"&_pragma=journal_mode(MEMORY)&_pragma=synchronous(OFF)")); err != nil {
		return err
	}
	defer file.Close()
	return file.Read(ctx).Transaction(func(to *gorm.DB) (err error) {
		if db.file != "" {
			m.Tables, err = readBack(to)
		} else {
			m.Tables, err = db.copyTo(ctx, to)
		}
		if err != nil {
			return err
		}
		return m.store(to)
	})
}

// readBack checks and sums a copy that SQLite made. The copy inherits any damage
// to the indexes, which must be found now, and not at the restore.
func readBack(file *gorm.DB) (checksums, error) {
	if err := checkIntegrity(file); err != nil {
		return nil, fmt.Errorf("the database is damaged: %w\n  keep the earlier backups, and check the disk", err)
	}
	tables, err := tablesOf(file)
	if err != nil {
		return nil, err
	}
	return checksumAll(file, tables)
}

func checkIntegrity(file *gorm.DB) error {
	var verdict string
	if err := file.Raw("PRAGMA integrity_check(1)").Scan(&verdict).Error; err != nil || verdict == "ok" {
		return err
	}
	return errors.New(verdict)
}

// copyTo gives an empty SQLite file the format and the rows of a PostgreSQL database.
func (db *DB) copyTo(ctx context.Context, file *gorm.DB) (copied checksums, err error) {
	err = db.Snapshot(ctx, func(from *gorm.DB) error {
		format, err := appliedMigrations(from)
		if err != nil {
			return err
		}
		if err := apply(file, format); err != nil {
			return err
		}
		tables, err := tablesOf(file)
		if err != nil {
			return err
		}
		copied, err = copier{from: from, to: file, tables: tables}.acrossKinds()
		return err
	})
	return copied, err
}

func (m manifest) store(tx *gorm.DB) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// Drop the manifest left by a backup that was copied into place by hand.
	if err := tx.Exec("DROP TABLE IF EXISTS " + manifestTable).Error; err != nil {
		return err
	}
	return tx.Exec("CREATE TABLE "+manifestTable+" AS SELECT ? AS manifest", string(text)).Error
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
