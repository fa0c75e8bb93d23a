package interactive

import (
	"context"

	"perch/broker/cluster"
	"perch/scheduler"
)

// Unchanged reports whether a job would leave the only allocation's row as it is.
func (s *Service) Unchanged(ctx context.Context, j scheduler.Job, snap *cluster.Snapshot) (bool, error) {
	var row allocationRow
	err := s.store.DB.Read(ctx).Take(&row).Error
	return s.updateFrom(row, j, nil, snap, s.store.Now()).same(row), err
}
