package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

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

func pageSize(limit int) int { return min(cmp.Or(max(limit, 0), DefaultPage), MaxPage) }

// of asks for one row more than the page, to learn whether another follows.
func (p Page) of(query *gorm.DB) *gorm.DB {
	if p.Before > 0 {
		query = query.Where("id < ?", p.Before)
	}
	return query.Order("id DESC").Limit(pageSize(p.Limit) + 1)
}

func cut[T any](p Page, rows []T, id func(T) int64) (page []T, next int64) {
	if size := pageSize(p.Limit); len(rows) > size {
		return rows[:size], id(rows[size-1])
	}
	return rows, 0
}

// Filter narrows a list of reservations. What is zero does not.
type Filter struct {
	Project, Owner string
	States         []State
	// From and To keep those that overlap that period.
	From, To time.Time
}

func (f Filter) of(query *gorm.DB) *gorm.DB {
	if f.Project != "" {
		query = query.Where("project = ?", strings.ToLower(storable(f.Project)))
	}
	if f.Owner != "" {
		query = query.Where("owner = ?", storable(f.Owner))
	}
	if !f.From.IsZero() {
		query = query.Where("end_at > ?", f.From.Unix())
	}
	if !f.To.IsZero() {
		query = query.Where("start_at < ?", f.To.Unix())
	}
	return query
}

// Reservations lists those that the actor can see.
func (b *Broker) Reservations(ctx context.Context, who Actor, f Filter, p Page) ([]Reservation, int64, error) {
	db := b.db.Read(ctx)
	sources, err := b.sources(db, who, f.States)
	if err != nil {
		return nil, 0, err
	}
	var ids []int64
	for _, source := range sources {
		var some []int64
		if err := p.of(f.of(source.Table("reservations"))).Pluck("id", &some).Error; err != nil {
			return nil, 0, err
		}
		ids = append(ids, some...)
	}
	slices.SortFunc(ids, func(a, b int64) int { return cmp.Compare(b, a) })
	ids, next := cut(p, slices.Compact(ids), func(id int64) int64 { return id })

	var rows []*record
	if err := db.Where("id IN ?", ids).Order("id DESC").Find(&rows).Error; err != nil {
		return nil, 0, err
	}
	now := b.now()
	views := make([]Reservation, len(rows))
	for i, r := range rows {
		views[i] = b.view(r, now)
	}
	return views, next, errors.Join(addRefunds(db, views), b.reading(ctx, who).addShortfalls(rows, views))
}

// sources splits what the actor can see into queries that each follow one index
// from its end, so that a page costs the same however long the history is. One
// query with OR would sort all of it.
func (b *Broker) sources(db *gorm.DB, who Actor, states []State) ([]*gorm.DB, error) {
	const (
		theirProjects = "SELECT project FROM members WHERE username = ?"
		asGuest       = "id IN (SELECT reservation_id FROM guests WHERE username = ?)"
	)
	var sources []*gorm.DB
	for _, state := range slices.Compact(slices.Sorted(slices.Values(states))) {
		source := db.Where("state = ?", storable(string(state)))
		if !b.IsAdmin(who.Name) {
			source = source.Where("owner = ? OR project IN ("+theirProjects+") OR "+asGuest, who.Name, who.Name, who.Name)
		}
		sources = append(sources, source)
	}
	if len(sources) > 0 {
		return sources, nil
	}
	if b.IsAdmin(who.Name) {
		return []*gorm.DB{db}, nil
	}
	var projects []string
	err := db.Raw(theirProjects, who.Name).Scan(&projects).Error
	for _, project := range projects {
		sources = append(sources, db.Where("project = ?", project))
	}
	return append(sources, db.Where("owner = ?", who.Name), db.Where(asGuest, who.Name)), err
}
