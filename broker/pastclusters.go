package broker

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"perch/internal/database"
)

// ClustersOnRecord names the clusters that have held a database's reservations.
func ClustersOnRecord(ctx context.Context, db *database.DB) (clusters []string, err error) {
	const batch = 1000
	var records []*record
	err = db.Read(ctx).Select("id", "book").FindInBatches(&records, batch, func(*gorm.DB, int) error {
		for _, r := range records {
			if name := r.Book.Held.Cluster; name != "" && !slices.Contains(clusters, name) {
				clusters = append(clusters, name)
			}
		}
		return nil
	}).Error
	return clusters, err
}
