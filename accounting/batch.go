package accounting

import (
	"cmp"
	"fmt"
	"slices"

	"gorm.io/gorm/clause"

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

// PostAll is Post for many entries, in few statements. It sets no ID.
func (l Ledger) PostAll(entries []Entry) error {
	var projects []string
	for _, e := range entries {
		projects = append(projects, e.Project)
	}
	slices.Sort(projects)
	projects = slices.Compact(projects)
	balances, err := l.Balances(projects)
	if err != nil {
		return err
	}
	entries = slices.Clone(entries)
	for i, e := range entries {
		b := balances[e.Project]
		if b.add(e.Kind, e.Amount); b.tooLarge() {
			return fmt.Errorf("%s: %w", e.Project, ErrTooLarge)
		}
		balances[e.Project], entries[i].Date = b, cmp.Or(e.Date, e.PostedAt)
	}
	if err := l.db.CreateInBatches(entries, database.Batch).Error; err != nil {
		return fmt.Errorf("post to the ledger: %w", err)
	}
	rows := make([]balanceRow, len(projects))
	for i, project := range projects {
		rows[i] = balanceRow{project, balances[project]}
	}
	return l.db.Clauses(clause.OnConflict{UpdateAll: true}).CreateInBatches(rows, database.Batch).Error
}
