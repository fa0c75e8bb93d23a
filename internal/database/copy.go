package database

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// One INSERT ends once it has so many values, or so many bytes.
const (
	maxBatchValues = 500
	maxBatchBytes  = 1 << 20
)

// tallies sums a database up, by table.
type tallies map[string]tally

func (all tallies) rows() map[string]int64 {
	counts := map[string]int64{}
	for name, t := range all {
		counts[name] = t.Rows
	}
	return counts
}

// copier makes one database hold what another of the same format does. Both
// handles are transactions.
type copier struct {
	from, to *gorm.DB
	tables   []table
	// skipIDs is how many numbers each serial column is to leave out.
	skipIDs int64
}

// run copies every table, and then reads the copy back and compares.
func (c copier) run() (tallies, error) {
	if err := c.clear(); err != nil {
		return nil, fmt.Errorf("empty the tables: %w", err)
	}
	copied := tallies{}
	for _, t := range c.tables {
		var err error
		if copied[t.name], err = c.copyRows(t); err == nil {
			err = c.copySerial(t)
		}
		if err != nil {
			return nil, fmt.Errorf("copy the table %s: %w", t.name, err)
		}
	}
	if err := compare(c.to, c.tables, copied); err != nil {
		return nil, fmt.Errorf("check the copy: %w", err)
	}
	return copied, nil
}

func (c copier) clear() error {
	var names []string
	for _, t := range slices.Backward(c.tables) {
		names = append(names, quoted(t.name))
	}
	if isPostgres(c.to) {
		return c.to.Exec("TRUNCATE " + strings.Join(names, ", ")).Error
	}
	return c.to.Exec("DELETE FROM " + strings.Join(names, "; DELETE FROM ")).Error
}

func (c copier) copyRows(t table) (tally, error) {
	tuple := ",(?" + strings.Repeat(",?", len(t.columns)-1) + ")"
	var values []any
	var bytes int
	flush := func() error {
		if len(values) == 0 {
			return nil
		}
		tuples := strings.Repeat(tuple, len(values)/len(t.columns))[1:]
		err := c.to.Exec("INSERT INTO "+quoted(t.name)+" ("+t.columnList()+") VALUES "+tuples, values...).Error
		values, bytes = nil, 0
		return err
	}
	read, err := t.read(c.from, func(row []any, size int) error {
		if values, bytes = append(values, row...), bytes+size; len(values) < maxBatchValues && bytes < maxBatchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return read, err
	}
	return read, flush()
}

func (c copier) copySerial(t table) error {
	if t.serial == "" {
		return nil
	}
	last, err := t.lastID(c.from)
	if err != nil {
		return err
	}
	return t.raiseLastID(c.to, last+c.skipIDs)
}

func compare(tx *gorm.DB, tables []table, want tallies) error {
	if len(tables) != len(want) {
		return fmt.Errorf("it has %d tables, not %d", len(tables), len(want))
	}
	for _, t := range tables {
		switch got, err := t.read(tx, nil); {
		case err != nil:
			return fmt.Errorf("read the table %s: %w", t.name, err)
		case got.Rows != want[t.name].Rows:
			return fmt.Errorf("the table %s has %d rows, not %d", t.name, got.Rows, want[t.name].Rows)
		case got != want[t.name]:
			return fmt.Errorf("the rows of the table %s are not those that were written", t.name)
		}
	}
	return nil
}

// load replaces all that db holds by what a SQLite database does, or changes nothing.
func (db *DB) load(ctx context.Context, source *DB, skipIDs int64) (copied tallies, err error) {
	err = source.Snapshot(ctx, func(from *gorm.DB) error {
		tables, err := tablesOf(from)
		if err != nil {
			return err
		}
		return db.exclusively(ctx, func(to *gorm.DB) (err error) {
			if err = db.checkAlone(to); err == nil {
				copied, err = copier{from, to, tables, skipIDs}.run()
			}
			return err
		})
	})
	return copied, err
}

// HasData reports whether anybody has done anything. Every change is audited.
func (db *DB) HasData(ctx context.Context) (has bool, err error) {
	err = db.Read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM events) OR EXISTS (SELECT 1 FROM projects)").Row().Scan(&has)
	return has, err
}

// Moved is the result of Move.
type Moved struct {
	Rows map[string]int64 `json:"rows"`
	// Kept is the new name of the SQLite file.
	Kept string `json:"kept"`
}

// Move copies the SQLite database in dataDir into an empty PostgreSQL one. It
// then renames the file, so that no second reconciler is ever started on it.
func Move(ctx context.Context, dataDir, dsn string) (Moved, error) {
	if err := checkExists(dataDir); err != nil {
		return Moved{}, err
	}
	source, err := OpenAlone(ctx, dataDir, "")
	if err != nil {
		return Moved{}, err
	}
	defer source.Close()
	moved := Moved{Kept: source.file + ".moved"}
	if _, err := os.Lstat(moved.Kept); err == nil {
		return Moved{}, fmt.Errorf("%s is left from an earlier move, so nothing was changed\n  remove it, or give it another name", moved.Kept)
	}
	target, err := OpenAlone(ctx, "", dsn)
	if err != nil {
		return Moved{}, err
	}
	defer target.Close()
	if used, err := target.HasData(ctx); err != nil {
		return Moved{}, err
	} else if used {
		return Moved{}, errors.New("the PostgreSQL database already holds a site's data, so nothing was changed\n  set database to an empty one")
	}
	copied, err := target.load(ctx, source, 0)
	if err != nil {
		return Moved{}, err
	}
	moved.Rows = copied.rows()
	// Disconnecting folds SQLite's log into the file. The folder stays locked.
	if err = source.disconnect(); err == nil {
		err = os.Rename(source.file, moved.Kept)
	}
	if err != nil {
		return moved, fmt.Errorf("the data is in PostgreSQL, but: %w\n  put %s out of every server's reach", err, source.file)
	}
	return moved, nil
}
