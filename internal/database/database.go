// Package database opens and migrates SQLite or PostgreSQL, and gives both the
// same two guarantees: one writer at a time, and one leader. It also copies one
// database into another, which is a backup, a restore or a move.
package database

import (
	"context"
	"database/sql"
	"os"

	"gorm.io/gorm"
)

// PostgreSQL's advisory locks. The numbers spell "perch" and a serial.
const (
	writeLock  = 0x7065726368_01
	leaderLock = 0x7065726368_02
)

// DB is an open database.
type DB struct {
	gorm *gorm.DB
	// file is the SQLite file, or "" for PostgreSQL.
	file string
	// Each process shows that it has the database open: by a shared lock on
	// SQLite's folder, or by the name of its PostgreSQL sessions.
	folder  *os.File
	session string
	// turn queues this process's writers, which would otherwise poll for
	// SQLite's lock or fill the pool while they wait for PostgreSQL's.
	turn chan struct{}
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
	if db.folder != nil {
		defer db.folder.Close()
	}
	return db.disconnect()
}

func (db *DB) disconnect() error {
	pool, err := db.gorm.DB()
	if err != nil {
		return err
	}
	return pool.Close()
}
