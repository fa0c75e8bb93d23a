package database

import (
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// table is what a copy must know of one. It is read from a schema, never listed
// by hand, so that no later migration's table or column is left behind.
type table struct {
	name    string
	columns []column
	// serial is the column that numbers the rows, if any.
	serial string
}

type column struct {
	Name, Type string
	PK         int `gorm:"column:pk"`
}

// tablesOf lists the tables of a SQLite database, each after those it refers to.
func tablesOf(tx *gorm.DB) ([]table, error) {
	var names []string
	err := tx.Raw("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('sqlite_sequence', ?, ?) AND name NOT LIKE 'sqlite_stat%' ORDER BY name",
		migrationsTable, manifestTable).Scan(&names).Error
	if err != nil {
		return nil, err
	}
	var tables []table
	seen := map[string]bool{}
	var add func(names []string) error
	add = func(names []string) error {
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			t, parents, err := describe(tx, name)
			if err == nil {
				err = add(parents)
			}
			if err != nil {
				return err
			}
			tables = append(tables, t)
		}
		return nil
	}
	err = add(names)
	return tables, err
}

func describe(tx *gorm.DB, name string) (t table, parents []string, err error) {
	t.name = name
	if err := tx.Raw("SELECT name, type, pk FROM pragma_table_info(?)", name).Scan(&t.columns).Error; err != nil {
		return t, nil, err
	}
	// Only SERIAL_KEY makes an INTEGER: other numbers are BIGINT.
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.PK == 1 && c.Type == "INTEGER" }); i >= 0 {
		t.serial = t.columns[i].Name
	}
	err = tx.Raw(`SELECT DISTINCT "table" FROM pragma_foreign_key_list(?)`, name).Scan(&parents).Error
	return t, parents, err
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (t table) columnList() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = quoted(c.Name)
	}
	return strings.Join(names, ", ")
}

// cell holds a value in the same Go type, whichever database it comes from.
func (c column) cell() (driver.Valuer, error) {
	switch c.Type {
	case "INTEGER", "BIGINT":
		return new(sql.NullInt64), nil
	case "BOOLEAN":
		return new(sql.NullBool), nil
	case "TEXT":
		return new(sql.NullString), nil
	case "BLOB":
		return new(blob), nil
	}
	return nil, fmt.Errorf("column %s is of the type %s, which cannot be copied", c.Name, c.Type)
}

// blob keeps an empty value apart from NULL. SQLite's driver reads it as a nil
// slice, which either driver would write as NULL.
type blob struct{ sql.Null[[]byte] }

func (b blob) Value() (driver.Value, error) {
	if b.Valid && b.V == nil {
		return []byte{}, nil
	}
	return b.Null.Value()
}

// tally sums a table up, so that two can be compared without holding either.
type tally struct {
	Rows int64 `json:"rows"`
	// Digest is the sum of the rows' SHA-256, since the databases order rows differently.
	Digest string `json:"digest"`
}

// read passes each row and its size to visit, unless that is nil.
func (t table) read(tx *gorm.DB, visit func(row []any, size int) error) (tally, error) {
	rows, err := tx.Raw("SELECT " + t.columnList() + " FROM " + quoted(t.name)).Rows()
	if err != nil {
		return tally{}, err
	}
	defer rows.Close()
	var count int64
	var sum, term big.Int
	for ; rows.Next(); count++ {
		row := make([]any, len(t.columns))
		for i, c := range t.columns {
			if row[i], err = c.cell(); err != nil {
				return tally{}, err
			}
		}
		if err := rows.Scan(row...); err != nil {
			return tally{}, err
		}
		hash := sha256.New()
		size := encode(hash, row)
		sum.Add(&sum, term.SetBytes(hash.Sum(nil)))
		if visit != nil {
			if err := visit(row, size); err != nil {
				return tally{}, err
			}
		}
	}
	return tally{count, sum.Text(16)}, rows.Err()
}

// encode writes a row so that no other row gives the same bytes. Backups keep
// the digests of these bytes, so a change here is a new backupFormat.
func encode(w io.Writer, row []any) (size int) {
	for _, cell := range row {
		value, _ := cell.(driver.Valuer).Value() // none of these types fails
		var n int
		switch value := value.(type) {
		case string:
			n, _ = fmt.Fprintf(w, "%d:%s,", len(value), value)
		case []byte:
			n, _ = fmt.Fprintf(w, "%d:%s,", len(value), value)
		default:
			n, _ = fmt.Fprintf(w, "%v,", value)
		}
		size += n
	}
	return size
}

// lastID is the highest number that the serial column has given out.
func (t table) lastID(tx *gorm.DB) (last int64, err error) {
	query := tx.Raw("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", t.name)
	if isPostgres(tx) {
		query = tx.Raw("SELECT coalesce(pg_sequence_last_value(CAST(pg_get_serial_sequence(?, ?) AS regclass)), 0)", t.name, t.serial)
	}
	err = query.Scan(&last).Error
	return last, err
}

// raiseLastID has the serial column go on after last, unless it is past that already.
func (t table) raiseLastID(tx *gorm.DB, last int64) error {
	if own, err := t.lastID(tx); err != nil || own >= last {
		return err
	}
	if isPostgres(tx) {
		return tx.Exec("SELECT setval(pg_get_serial_sequence(?, ?), ?)", t.name, t.serial, last).Error
	}
	if err := tx.Exec("DELETE FROM sqlite_sequence WHERE name = ?", t.name).Error; err != nil {
		return err
	}
	return tx.Exec("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", t.name, last).Error
}
