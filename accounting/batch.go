package accounting

import (
	"fmt"
	"maps"
	"slices"

	"perch/internal/database"
)

type balanceRow struct {
	Project string `gorm:"primaryKey"`
	Balance
}

func (balanceRow) TableName() string { return "balances" }

// Balances is Balance for many projects. One without entries is left out.
func (l Ledger) Balances(projects []string) (map[string]Balance, error) {
	rows, err := database.FindIn[balanceRow](l.db, "project", projects)
	balances := make(map[string]Balance, len(rows))
	for _, row := range rows {
		balances[row.Project] = row.Balance
	}
	return balances, err
}

// PostGrants is Post for many grants and adjustments, in few statements. Each is
// dated when it is posted.
func (l Ledger) PostGrants(entries []Entry) error {
	var projects []string
	for _, e := range entries {
		projects = append(projects, e.Project)
	}
	slices.Sort(projects)
	balances, err := l.Balances(slices.Compact(projects))
	if err != nil {
		return err
	}
	rows := database.Insert(l.db, Entry{}.TableName(), "project, kind, amount, reservation_id, node_seconds, dated_at, posted_at, actor, reason", "")
	for _, e := range entries {
		b := balances[e.Project]
		if b.add(e.Kind, e.Amount); b.tooLarge() {
			return fmt.Errorf("%s: %w", e.Project, ErrTooLarge)
		}
		balances[e.Project] = b
		rows.Add(e.Project, string(e.Kind), int64(e.Amount), 0, 0, e.PostedAt.Unix(), e.PostedAt.Unix(), e.Actor, e.Reason)
	}
	if err := rows.Flush(); err != nil {
		return fmt.Errorf("post to the ledger: %w", err)
	}
	return l.saveBalances(balances)
}

func (l Ledger) saveBalances(balances map[string]Balance) error {
	rows := database.Insert(l.db, balanceRow{}.TableName(), "project, granted, charged, held",
		"ON CONFLICT (project) DO UPDATE SET granted = excluded.granted, charged = excluded.charged, held = excluded.held")
	for _, project := range slices.Sorted(maps.Keys(balances)) {
		b := balances[project]
		rows.Add(project, int64(b.Granted), int64(b.Charged), int64(b.Held))
	}
	return rows.Flush()
}
