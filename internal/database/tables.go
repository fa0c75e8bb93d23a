package database

import (
	"slices"
	"strings"

	"gorm.io/gorm"
)

// table describes a table for copying. It is read from a schema, never listed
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

// lastID is the highest number that the serial column has given out.
func (t table) lastID(tx *gorm.DB) (last int64, err error) {
	query := tx.Raw("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", t.name)
	if isPostgres(tx) {
		query = tx.Raw("SELECT coalesce(pg_sequence_last_value(CAST(pg_get_serial_sequence(?, ?) AS regclass)), 0)", t.name, t.serial)
	}
	err = query.Scan(&last).Error
	return last, err
}

// raiseLastID makes the serial column continue after last, unless it is past that already.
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
