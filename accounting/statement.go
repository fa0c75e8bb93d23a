package accounting

import (
	"fmt"
	"time"
)

// maxStatementEntries bounds the memory that one statement takes.
const maxStatementEntries = 100_000

// ErrTooLong is the refusal of a statement with too many entries.
var ErrTooLong = fmt.Errorf("a statement holds at most %d entries", maxStatementEntries)

// Statement is a project's account for a period. Holds are left out: they are
// neither income nor spending.
type Statement struct {
	Project  string
	From, To time.Time // To is the first instant after the period
	// Closing = Opening + Granted − Charged + Refunded.
	Opening, Granted, Charged, Refunded, Closing Amount
	Entries                                      []Entry // by date
}

// Statement lists the entries dated in [from, to).
func (l Ledger) Statement(project string, from, to time.Time) (Statement, error) {
	s := Statement{Project: project, From: from, To: to}
	var sums []struct {
		Kind  Kind
		Total Amount
	}
	err := l.db.Raw(`SELECT kind, CAST(SUM(amount) AS BIGINT) AS total FROM ledger_entries
		WHERE project = ? AND dated_at < ? GROUP BY kind`, project, from.Unix()).Scan(&sums).Error
	if err != nil {
		return s, err
	}
	var before Balance
	for _, sum := range sums {
		before.add(sum.Kind, sum.Total)
	}
	s.Opening = before.Granted - before.Charged

	err = l.db.Where("project = ? AND dated_at >= ? AND dated_at < ? AND kind <> ?", project, from.Unix(), to.Unix(), Hold).
		Order("dated_at, id").Limit(maxStatementEntries + 1).Find(&s.Entries).Error
	if err != nil {
		return s, err
	}
	if len(s.Entries) > maxStatementEntries {
		return Statement{}, ErrTooLong
	}
	for _, e := range s.Entries {
		switch e.Kind {
		case Charge:
			s.Charged += e.Amount
		case Refund:
			s.Refunded += e.Amount
		default:
			s.Granted += e.Amount
		}
	}
	s.Closing = s.Opening + s.Granted - s.Charged + s.Refunded
	return s, nil
}
