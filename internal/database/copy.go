package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// attached is the schema name under which SQLite attaches the source database.
const attached = "source"

// copier replaces one database's contents with those of another of the same
// format. Both handles are transactions.
type copier struct {
	from, to *gorm.DB
	tables   []table
	// skipIDs is how many ids each serial column skips.
	skipIDs int64
}

// acrossKinds copies between the two kinds of database, and then reads the copy
// back and compares, since each value has been converted.
func (c copier) acrossKinds() (checksums, error) {
	copied := checksums{}
	err := c.eachTable(func(t table) (err error) {
		copied[t.name], err = c.copyRows(t)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := compare(c.to, c.tables, copied); err != nil {
		return nil, fmt.Errorf("check the copy: %w", err)
	}
	return copied, nil
}

// copyRows streams a table in batches, which are bounded in bytes too, since
// one row can hold a whole report.
func (c copier) copyRows(t table) (checksum, error) {
	const maxBytes = 1 << 20
	var rows []any
	var size int
	flush := func() error {
		if len(rows) == 0 {
			return nil
		}
		values := "?" + strings.Repeat(", ?", len(rows)-1)
		err := c.to.Exec("INSERT INTO "+quoted(t.name)+" ("+t.columnList()+") VALUES "+values, rows...).Error
		rows, size = nil, 0
		return err
	}
	copied, err := t.read(c.from, func(row []any) error {
		rows, size = append(rows, slices.Clone(row)), size+len(encode(nil, row))
		if len(rows) < rowsPerInsert(c.to) && size < maxBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return checksum{}, err
	}
	return copied, flush()
}

// withinSQLite has SQLite itself copy from the attached database.
func (c copier) withinSQLite() (map[string]int64, error) {
	rows := map[string]int64{}
	return rows, c.eachTable(func(t table) error {
		copied := c.to.Exec(fmt.Sprintf("INSERT INTO main.%s (%s) SELECT %[2]s FROM %s.%[1]s", quoted(t.name), t.columnList(), attached))
		rows[t.name] = copied.RowsAffected
		return copied.Error
	})
}

func (c copier) eachTable(copyTable func(table) error) error {
	if err := c.clear(); err != nil {
		return fmt.Errorf("empty the tables: %w", err)
	}
	for _, t := range c.tables {
		err := copyTable(t)
		if err == nil {
			err = c.copySerial(t)
		}
		if err != nil {
			return fmt.Errorf("copy the table %s: %w", t.name, err)
		}
	}
	return nil
}

// names lists each table before those it refers to.
func (c copier) names() (names []string) {
	for _, t := range slices.Backward(c.tables) {
		names = append(names, quoted(t.name))
	}
	return names
}

func (c copier) clear() error {
	if isPostgres(c.to) {
		return c.to.Exec("TRUNCATE " + strings.Join(c.names(), ", ")).Error
	}
	return c.to.Exec("DELETE FROM main." + strings.Join(c.names(), "; DELETE FROM main.")).Error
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

// load atomically replaces db's contents with those of a SQLite database. It
// returns the number of rows in each table.
func (db *DB) load(ctx context.Context, source *DB, skipIDs int64) (rows map[string]int64, err error) {
	err = source.Snapshot(ctx, func(from *gorm.DB) (err error) {
		c := copier{from: from, skipIDs: skipIDs}
		if c.tables, err = tablesOf(from); err != nil {
			return err
		}
		// db has the same migrations, so a table that it lacks is another program's.
		var own []string
		if own, err = db.Read(ctx).Migrator().GetTables(); err != nil {
			return err
		}
		c.tables = slices.DeleteFunc(c.tables, func(t table) bool { return !slices.Contains(own, t.name) })
		if db.file == "" {
			rows, err = db.loadPostgres(ctx, c)
		} else {
			rows, err = db.loadSQLite(ctx, c, source.file)
		}
		return err
	})
	return rows, err
}

func (db *DB) loadPostgres(ctx context.Context, c copier) (map[string]int64, error) {
	var copied checksums
	err := db.exclusively(ctx, func(to *gorm.DB) (err error) {
		if err := db.checkAlone(to); err != nil {
			return err
		}
		c.to = to
		if copied, err = c.acrossKinds(); err != nil {
			return err
		}
		// Otherwise queries would be planned for empty tables until autovacuum runs.
		return to.Exec("ANALYZE " + strings.Join(c.names(), ", ")).Error
	})
	return copied.rows(), err
}

func (db *DB) loadSQLite(ctx context.Context, c copier, file string) (rows map[string]int64, err error) {
	if err := db.checkAlone(db.Read(ctx)); err != nil {
		return nil, err
	}
	err = db.Read(ctx).Connection(func(conn *gorm.DB) error {
		conn = conn.Session(&gorm.Session{}) // so that one statement's error is not the next one's
		if err := conn.Exec("ATTACH ? AS "+attached, file).Error; err != nil {
			return err
		}
		err := conn.Transaction(func(to *gorm.DB) (err error) {
			c.to = to
			rows, err = c.withinSQLite()
			return err
		})
		return errors.Join(err, conn.WithContext(context.WithoutCancel(ctx)).Exec("DETACH "+attached).Error)
	})
	return rows, err
}

// CopyTables overwrites the named tables of a SQLite database from another of the
// same format. No other table may refer to them.
func (db *DB) CopyTables(ctx context.Context, source *DB, names ...string) error {
	return source.Snapshot(ctx, func(from *gorm.DB) error {
		return db.Write(ctx, func(to *gorm.DB) error {
			tables, err := tablesOf(to)
			if err != nil {
				return err
			}
			c := copier{from: from, to: to, tables: slices.DeleteFunc(tables, func(t table) bool { return !slices.Contains(names, t.name) })}
			_, err = c.acrossKinds()
			return err
		})
	})
}

// HasData reports whether there is any project or audit event. Every change is audited.
func (db *DB) HasData(ctx context.Context) (has bool, err error) {
	err = db.Read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM events) OR EXISTS (SELECT 1 FROM projects)").Row().Scan(&has)
	return has, err
}
