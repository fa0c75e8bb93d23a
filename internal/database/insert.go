package database

import (
	"strconv"
	"strings"

	"gorm.io/gorm"
)

// One INSERT ends once it has so many values, or so many bytes. SQLite's driver
// searches the whole list for each value, and PostgreSQL costs a round trip.
const (
	maxSQLiteValues   = 150
	maxPostgresValues = 6000
	maxInsertBytes    = 1 << 20
)

// Inserter writes many rows to one table in few statements, without gorm's
// reflection, which would cost more than the database does.
type Inserter struct {
	tx         *gorm.DB
	head, tail string
	width      int
	values     []any
	bytes      int
	// statement is the last one's text, for that many values.
	statement string
	count     int
	err       error
}

// Insert begins rows with these columns, which commas part. suffix, such as an
// ON CONFLICT clause, may be empty.
func Insert(tx *gorm.DB, table, columns, suffix string) *Inserter {
	return &Inserter{tx: tx, head: "INSERT INTO " + table + " (" + columns + ") VALUES ", tail: " " + suffix, width: strings.Count(columns, ",") + 1}
}

// Add takes one row. After an error it does nothing, and Flush returns that.
func (in *Inserter) Add(row ...any) {
	if in.err != nil {
		return
	}
	in.values = append(in.values, row...)
	for _, value := range row {
		switch value := value.(type) {
		case string:
			in.bytes += len(value)
		case []byte:
			in.bytes += len(value)
		}
	}
	most := maxSQLiteValues
	if isPostgres(in.tx) {
		most = maxPostgresValues
	}
	if len(in.values) >= most || in.bytes >= maxInsertBytes {
		in.err = in.Flush()
	}
}

// Flush writes the rows that still wait.
func (in *Inserter) Flush() error {
	if in.err != nil || len(in.values) == 0 {
		return in.err
	}
	if in.count != len(in.values) {
		in.count, in.statement = len(in.values), in.head+in.placeholders()+in.tail
	}
	_, in.err = in.tx.Statement.ConnPool.ExecContext(in.tx.Statement.Context, in.statement, in.values...)
	in.values, in.bytes = in.values[:0], 0
	return in.err
}

func (in *Inserter) placeholders() string {
	rows := make([]string, len(in.values)/in.width)
	marks := make([]string, in.width)
	for r := range rows {
		for c := range marks {
			if marks[c] = "?"; isPostgres(in.tx) {
				marks[c] = "$" + strconv.Itoa(r*in.width+c+1)
			}
		}
		rows[r] = "(" + strings.Join(marks, ",") + ")"
	}
	return strings.Join(rows, ",")
}
