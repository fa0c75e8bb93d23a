package inspections

import (
	"context"
	"time"

	"gorm.io/gorm"

	"perch/broker/access"
	"perch/broker/internal/background"
	"perch/broker/store"
	"perch/internal/database"
)

// An inspection runs on the replica that received the request, which need not be the leader.
// That replica increments a heartbeat, and the leader fails an inspection whose heartbeat has
// stopped. It is a counter, so that the replicas' clocks need not agree.
const (
	heartbeatEvery = 2 * time.Second
	// deadAfter exceeds the longest wait for the write lock behind a stalled replica.
	deadAfter = database.StallTimeout + 5*time.Second
)

// keepHeartbeat shows that an inspection is being worked on, until stop is called.
func (s *Service) keepHeartbeat(id int64) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for background.Pause(ctx, heartbeatEvery) {
			background.Warn(ctx, s.store.Log, "cannot show that an inspection runs", s.store.DB.Write(ctx, func(tx *gorm.DB) error {
				return tx.Exec("UPDATE inspections SET heartbeat = heartbeat + 1 WHERE id = ?", id).Error
			}))
		}
	}()
	return stop
}

// retry retries saving an inspection's result during a database outage, up to
// the inspection time limit.
func (r runner) retry(write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), inspectionLimit)
	defer cancel()
	for {
		if err := write(ctx); !database.Unavailable(err) || ctx.Err() != nil || !background.Pause(r.ctx, heartbeatEvery) {
			return err
		}
	}
}

type heartbeat struct{ ID, Heartbeat int64 }

// heartbeatWatch holds when the leader first saw each running inspection's present heartbeat.
type heartbeatWatch struct {
	store *store.Store
	seen  map[heartbeat]time.Time
}

// WatchHeartbeats begins a watch. Each new leader needs its own.
func (s *Service) WatchHeartbeats() *heartbeatWatch { return &heartbeatWatch{store: s.store} }

// FailDead fails the inspections whose server has stopped. now must be
// monotonic. A server that was only paused still records its result.
func (w *heartbeatWatch) FailDead(ctx context.Context, now time.Time) error {
	var running []heartbeat
	if err := w.store.DB.Read(ctx).Raw("SELECT id, heartbeat FROM inspections WHERE state = 'running'").Scan(&running).Error; err != nil {
		return err
	}
	before := w.seen
	w.seen = map[heartbeat]time.Time{}
	for _, p := range running {
		since, known := before[p]
		if !known {
			since = now
		}
		if w.seen[p] = since; now.Sub(since) < deadAfter {
			continue
		}
		_, err := w.store.Change(ctx, access.Perch, func(t *store.Tx) (int64, error) {
			return 0, t.DB.Exec("UPDATE inspections SET state = ?, summary = ?, finished_at = ? WHERE id = ? AND heartbeat = ? AND state = 'running'",
				Failed, interrupted, t.Now.Unix(), p.ID, p.Heartbeat).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}
