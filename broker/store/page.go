package store

import (
	"cmp"

	"gorm.io/gorm"
)

// The sizes of a page.
const (
	DefaultPage = 50
	MaxPage     = 500
)

// Page picks part of a list that runs from the newest to the oldest. A list
// method also returns the Before of the following page, or zero at the end.
type Page struct {
	Before int64 // only ids below this; zero for the first page
	Limit  int   // zero is DefaultPage
}

// PageSize applies the default and the maximum to a limit.
func PageSize(limit int) int { return min(cmp.Or(max(limit, 0), DefaultPage), MaxPage) }

// Apply asks for one row more than the page, to learn whether another follows.
func (p Page) Apply(query *gorm.DB) *gorm.DB {
	if p.Before > 0 {
		query = query.Where("id < ?", p.Before)
	}
	return query.Order("id DESC").Limit(PageSize(p.Limit) + 1)
}

// Cut drops the extra row that Apply asked for, and returns the Before of the next page.
func Cut[T any](p Page, rows []T, id func(T) int64) (page []T, next int64) {
	if size := PageSize(p.Limit); len(rows) > size {
		return rows[:size], id(rows[size-1])
	}
	return rows, 0
}
