package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/gorm"
)

// wakeChannel is where PostgreSQL's NOTIFY reaches the leader.
const wakeChannel = "perch_leader"

// sessionLock is PostgreSQL's lease lock: a dedicated session that holds
// leaderLock. It also locks the lease's term, so that other sessions can check
// that this lease still leads.
type sessionLock struct {
	conn *sql.Conn
	term int64
}

func (db *DB) lockSession(ctx context.Context, term int64) (leaseLock, error) {
	ctx, cancel := context.WithTimeout(ctx, StallTimeout)
	defer cancel()
	if err := db.evictStalled(ctx); err != nil {
		return nil, err
	}
	pool, err := db.gorm.DB()
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var won bool
	err = conn.QueryRowContext(ctx, "SELECT pg_try_advisory_lock($1)", leaderLock).Scan(&won)
	if err == nil && !won {
		return nil, conn.Close()
	}
	h := sessionLock{conn, term}
	if err == nil {
		_, err = conn.ExecContext(ctx, fmt.Sprintf("SELECT pg_advisory_lock(%d); LISTEN %s", term, wakeChannel))
	}
	if err != nil {
		h.release()
		return nil, err
	}
	return h, nil
}

func (h sessionLock) renew(ctx context.Context, wake func()) error {
	return h.conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		err := conn.Ping(ctx)
		waiting, cancel := context.WithTimeout(ctx, heartbeat)
		defer cancel()
		for err == nil {
			if _, err = conn.WaitForNotification(waiting); err == nil {
				wake()
			} else if waiting.Err() != nil {
				return nil
			}
		}
		return err
	})
}

func (h sessionLock) verify(db *gorm.DB) error {
	var free bool
	if err := db.Raw("SELECT pg_try_advisory_xact_lock_shared(?)", h.term).Scan(&free).Error; err != nil || !free {
		return err
	}
	return fmt.Errorf("%w: its session in the database has ended", ErrLostLead)
}

// release discards the session, since a pooled session would keep its locks.
func (h sessionLock) release() { _ = h.conn.Raw(func(any) error { return driver.ErrBadConn }) }

// Notify makes the leader's Woken receive once tx has committed. SQLite has no
// such means, so there it does nothing.
func (db *DB) Notify(tx *gorm.DB) error {
	if db.file != "" {
		return nil
	}
	return tx.Exec("NOTIFY " + wakeChannel).Error
}

// evictStalled ends the sessions that hold one of Perch's locks and have left PostgreSQL
// waiting for StallTimeout: their process is paused or cut off, though TCP may never
// say so. One whose statement is merely slow is left alone. Any role may end its
// own sessions, so this needs no privilege.
func (db *DB) evictStalled(ctx context.Context) error {
	err := db.Read(ctx).Exec(`SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 AND a.datname = current_database()
		AND (l.classid::bigint << 32 | l.objid::bigint) IN (?, ?)
		AND a.wait_event_type = 'Client' AND abs(extract(epoch FROM clock_timestamp() - a.state_change)) > ?`,
		writeLock, leaderLock, int64(StallTimeout/time.Second)).Error
	if err != nil {
		return fmt.Errorf("look for a server that has stalled: %w", err)
	}
	return nil
}

// lockWrites takes the write lock for tx, from a stalled holder if need be.
func (db *DB) lockWrites(ctx context.Context, tx *gorm.DB) error {
	waiting, locked := context.WithCancel(ctx)
	defer locked()
	go func() {
		for beats := time.Tick(heartbeat); ; {
			select {
			case <-waiting.Done():
				return
			case <-beats:
				_ = db.evictStalled(ctx) // if the database is in trouble, the wait itself fails
			}
		}
	}()
	return tx.Exec("SELECT pg_advisory_xact_lock(?)", writeLock).Error
}
