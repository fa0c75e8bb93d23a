package database

import (
	"slices"

	"gorm.io/gorm"
)

// Batch is how many rows or keys one statement should carry. Both databases
// limit a statement's parameters, and SQLite's driver slows down with many.
const Batch = 100

// FindIn returns the rows whose column holds one of the keys, however many
// those are. The rows of one key keep the order that query asks for.
func FindIn[Row, Key any](query *gorm.DB, column string, keys []Key) ([]Row, error) {
	var all []Row
	query = query.Session(&gorm.Session{}) // so that conditions do not pile up
	for some := range slices.Chunk(keys, Batch) {
		var rows []Row
		if err := query.Where(column+" IN ?", some).Find(&rows).Error; err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}
