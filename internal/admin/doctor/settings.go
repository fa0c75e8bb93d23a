package doctor

import (
	"perch/internal/server/config"
	"perch/scheduler/schedulers"
)

// UseSettings sets the site up from a server's configuration, and opens its scheduler.
func (s *Site) UseSettings(settings config.Config) error {
	batch, err := settings.BatchSystem()
	if err != nil {
		return err
	}
	s.Settings, s.Environ, s.Place.Partition = &settings, batch.Environ(), batch.Partition
	s.Batch, err = schedulers.Open(batch)
	return err
}
