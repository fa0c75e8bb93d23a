package database

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnInserterWritesEveryRowOrKeepsItsFirstError(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() (*DB, error)) {
		const count = maxPostgresValues + 7
		db := must(open())
		rows := Insert(db.Read(t.Context()), "used_nonces", "nonce, used_at", "")
		for i := range count {
			rows.Add(fmt.Sprint(i), i)
		}
		must(0, rows.Flush())
		if sum := number(t, db, "SELECT sum(used_at + 1) FROM used_nonces WHERE nonce = CAST(used_at AS TEXT)"); sum != count*(count+1)/2 {
			t.Errorf("the rows add up to %d", sum)
		}

		rows.Add("0", 0)
		for i := range count {
			rows.Add(fmt.Sprint("new", i), i)
		}
		if err := rows.Flush(); err == nil || !strings.Contains(strings.ToLower(err.Error()), "unique") {
			t.Errorf("after a row that was there already: %v", err)
		}
	})
}
