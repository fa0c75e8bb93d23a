// Package database opens and migrates SQLite or PostgreSQL, and gives both the
// same two guarantees: one writer at a time, and one leader.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/glebarez/sqlite"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// PostgreSQL's advisory locks. The numbers spell "perch" and a serial.
const (
	writeLock  = 0x7065726368_01
	leaderLock = 0x7065726368_02
)

// maxConnections bounds memory: each SQLite connection has a page cache.
const maxConnections = 8

// DB is an open, migrated database.
type DB struct {
	gorm *gorm.DB
	// file is SQLite's, and empty for PostgreSQL.
	file string
	// turn queues this process's writers, which would otherwise poll for
	// SQLite's lock or fill the pool while they wait for PostgreSQL's.
	turn chan struct{}
	// queue hands a waiting write to the one who has the turn.
	queue chan *write
}

// Open opens the PostgreSQL database at dsn or, if that is empty, the SQLite
// one in dataDir, which it creates if need be. It applies missing migrations.
func Open(ctx context.Context, dataDir, dsn string) (*DB, error) {
	db := &DB{turn: make(chan struct{}, 1), queue: make(chan *write)}
	dialect := postgres.Open(dsn)
	if dsn == "" {
		var err error
		if db.file, err = createFile(dataDir); err != nil {
			return nil, fmt.Errorf("%w\n  set data_dir to a folder that this account can write", err)
		}
		// synchronous(FULL): what was acknowledged survives a power cut.
		dialect = sqlite.Open("file:" + (&url.URL{Path: db.file}).EscapedPath() + "?_txlock=immediate" +
			"&_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)")
	}
	var err error
	db.gorm, err = gorm.Open(dialect, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	pool, err := db.gorm.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	if err := db.exclusively(ctx, db.migrate); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return db, nil
}

// createFile makes SQLite's file private before SQLite would make it public:
// it holds the signing key and users' reports.
func createFile(dataDir string) (string, error) {
	if err := os.MkdirAll(dataDir, 0o755); err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(dataDir, "perch.db"))
	if err != nil {
		return "", err
	}
	// Closing a file that exists would drop this process's SQLite locks on it.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return path, nil
	} else if err != nil {
		return "", err
	}
	return path, f.Close()
}

// Read returns a handle for queries that change nothing.
func (db *DB) Read(ctx context.Context) *gorm.DB { return db.gorm.WithContext(ctx) }

// Snapshot runs fn on the database as it is at one moment, for queries whose
// results must agree. fn must use only tx.
func (db *DB) Snapshot(ctx context.Context, fn func(tx *gorm.DB) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if db.file == "" {
		options.Isolation = sql.LevelRepeatableRead
	}
	return db.gorm.WithContext(ctx).Transaction(fn, options)
}

// Close closes the database.
func (db *DB) Close() error {
	pool, err := db.gorm.DB()
	if err != nil {
		return err
	}
	return pool.Close()
}
