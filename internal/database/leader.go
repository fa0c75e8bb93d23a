package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"os"
	"syscall"
)

// Lease is the right to be the one process that writes to the scheduler and
// sends messages. It ends with Close, or with the process.
type Lease struct {
	file *os.File  // SQLite: a locked file
	conn *sql.Conn // PostgreSQL: the session that holds the advisory lock
}

// Lead returns the lease, or nil if another holds it.
func (db *DB) Lead(ctx context.Context) (*Lease, error) {
	if db.file != "" {
		f, err := os.OpenFile(db.file+".leader", os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, f.Close()
		} else if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return &Lease{file: f}, nil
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
	if err := conn.QueryRowContext(ctx, "SELECT pg_try_advisory_lock($1)", leaderLock).Scan(&won); err != nil || !won {
		return nil, errors.Join(err, conn.Close())
	}
	return &Lease{conn: conn}, nil
}

// Check fails if the lease may have passed to another process.
func (l *Lease) Check(ctx context.Context) error {
	if l.conn == nil {
		return nil
	}
	return l.conn.PingContext(ctx)
}

// Close gives the lease up.
func (l *Lease) Close() {
	if l.conn == nil {
		l.file.Close()
		return
	}
	// Back in the pool, the session would keep its lock; this discards it.
	_ = l.conn.Raw(func(any) error { return driver.ErrBadConn })
}
