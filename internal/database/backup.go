package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"gorm.io/gorm"
)

// A backup is a SQLite file, whichever database it is of, with the tables of
// that database's own format and one more for its manifest.
const (
	manifestTable = "backup_manifest"
	// backupFormat rises when an older Perch would misread a manifest.
	backupFormat = 1
	// lostIDs is far more than the reservations or inspections made between two
	// backups. A restore skips so many ids, so that an old message's button, or a
	// number that someone noted, never means another reservation.
	lostIDs = 10_000
)

type manifest struct {
	Format int       `json:"format"`
	MadeAt time.Time `json:"made_at"`
	Tables tallies   `json:"tables"`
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
	exists := fmt.Errorf("%s exists, and a backup never overwrites\n  name a new file, such as perch-%s.backup", path, now.Format("2006-01-02-150405"))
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
	defer os.Remove(partial.Name())
	defer partial.Close()

	m := manifest{Format: backupFormat, MadeAt: now.UTC().Truncate(time.Second)}
	if err := db.dump(ctx, partial.Name(), &m); err != nil {
		return Backup{}, fmt.Errorf("no backup was made: %w", err)
	}
	if err := partial.Sync(); err != nil {
		return Backup{}, err
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile.
	if err := os.Link(partial.Name(), path); errors.Is(err, os.ErrExist) {
		return Backup{}, exists
	} else if err != nil {
		return Backup{}, err
	}
	return Backup{path, m.MadeAt, m.Tables.rows()}, syncFolder(filepath.Dir(path))
}

func (db *DB) dump(ctx context.Context, path string, m *manifest) error {
	// Nobody else knows the file, and it may be where locks do not work.
	var file DB
	if err := file.connect(sqliteAt(path, "nolock=1&_pragma=journal_mode(MEMORY)&_pragma=synchronous(OFF)")); err != nil {
		return err
	}
	defer file.Close()
	return db.Snapshot(ctx, func(from *gorm.DB) error {
		format, err := appliedMigrations(from)
		if err != nil {
			return err
		}
		return file.Read(ctx).Transaction(func(to *gorm.DB) error {
			if err := apply(to, format); err != nil {
				return err
			}
			tables, err := tablesOf(to)
			if err != nil {
				return err
			}
			if m.Tables, err = (copier{from: from, to: to, tables: tables}).run(); err != nil {
				return err
			}
			return m.store(to)
		})
	})
}

func (m manifest) store(tx *gorm.DB) error {
	text, err := json.Marshal(m)
	if err != nil {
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

// Unpacked is a private copy of a backup, checked and in today's format. It can
// be changed before it is restored.
type Unpacked struct {
	*DB
	Backup Backup
}

// Unpack refuses a backup that is not whole, or is of a newer Perch. It makes
// its copy in $TMPDIR, and never writes to the file.
func Unpack(ctx context.Context, path string) (_ *Unpacked, err error) {
	dir, err := os.MkdirTemp("", "perch-restore-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
		}
	}()
	size, err := copyFile(path, filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	var m manifest
	db, err := open(dir, "", func(db *DB) error { return m.check(db.Read(ctx), size) })
	switch {
	case errors.Is(err, errNewer):
		return nil, fmt.Errorf("%s was made by a newer Perch\n  restore it with that version", path)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, cut short, or not made by \"perch backup\": %w\n  copy it again, or take an earlier backup", path, err)
	}
	if err := db.exclusively(ctx, db.migrate); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Unpacked{db, Backup{path, m.MadeAt, m.Tables.rows()}}, nil
}

func copyFile(from, to string) (int64, error) {
	source, err := os.Open(from)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(target, source)
	return size, errors.Join(err, target.Close())
}

// check reads the manifest of a file of that size, and holds the file to it.
func (m *manifest) check(tx *gorm.DB, size int64) error {
	var text string
	if err := tx.Raw("SELECT manifest FROM " + manifestTable).Scan(&text).Error; err != nil {
		return err
	}
	// The format comes first, since the rest of a newer manifest may not fit.
	unfit := json.Unmarshal([]byte(text), m)
	if m.Format > backupFormat {
		return errNewer
	} else if unfit != nil {
		return unfit
	}
	if _, err := appliedMigrations(tx); err != nil {
		return err
	}
	var file struct {
		Size    int64
		Verdict string
	}
	err := tx.Raw(`SELECT page_count * page_size AS size, integrity_check AS verdict
		FROM pragma_page_count, pragma_page_size, pragma_integrity_check LIMIT 1`).Scan(&file).Error
	switch {
	case err != nil:
		return err
	case file.Size != size:
		return fmt.Errorf("it has %d bytes, not %d", size, file.Size)
	case file.Verdict != "ok":
		return errors.New(file.Verdict)
	}
	tables, err := tablesOf(tx)
	if err != nil {
		return err
	}
	return compare(tx, tables, m.Tables)
}

// Close removes the copy.
func (u *Unpacked) Close() error {
	return errors.Join(u.DB.Close(), os.RemoveAll(filepath.Dir(u.file)))
}

// Restore replaces all that db holds by a backup, in one transaction. db comes
// from OpenAlone.
func (db *DB) Restore(ctx context.Context, backup *Unpacked) error {
	_, err := db.load(ctx, backup.DB, lostIDs)
	return err
}
