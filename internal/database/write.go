package database

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
)

const (
	// maxGroup bounds how many writes wait for one commit.
	maxGroup = 16
	// groupLimit ends a transaction whose database hangs. No caller's context
	// can, since the transaction is not theirs alone.
	groupLimit = time.Minute
)

var errNotCommitted = errors.New("the transaction was not committed")

// write is one call of Write.
type write struct {
	fn   func(tx *gorm.DB) error
	err  error
	done chan struct{}
}

// Write runs fn as a transaction that no other Write overlaps, in any process.
// So what fn reads stays true until it commits, and rules that span rows, such
// as a balance or a cap, need no locks of their own. It must be quick, use only
// tx, and not call Write. ctx ends only the wait for its turn; if it is Within
// a lease that has ended, fn does not run.
//
// Writes that are waiting share one commit, and so one wait for the disk. Each
// still succeeds or fails alone, and none returns before that commit.
func (db *DB) Write(ctx context.Context, fn func(tx *gorm.DB) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &write{fn: fenced(ctx, fn), done: make(chan struct{})}
	select {
	case db.queue <- w:
	case db.turn <- struct{}{}:
		db.commitGroup(w)
	case <-ctx.Done():
		return ctx.Err()
	}
	<-w.done
	return w.err
}

// commitGroup runs first and the writes that wait behind it, and gives up the turn.
func (db *DB) commitGroup(first *write) {
	group, err := []*write{first}, errNotCommitted
	defer func() { // also on a panic
		<-db.turn
		for _, w := range group {
			// A refusal may rest on what an earlier write of the group did.
			if err != nil {
				w.err = err
			}
			close(w.done)
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), groupLimit)
	defer cancel()
	err = db.exclusively(ctx, func(tx *gorm.DB) error {
		if err := first.fn(tx); err != nil {
			return err
		}
		for len(group) < maxGroup {
			select {
			case w := <-db.queue:
				group = append(group, w)
				if err := w.runWithin(tx); err != nil {
					return err
				}
			default:
				return nil
			}
		}
		return nil
	})
}

// runWithin undoes only w if it fails. It returns an error if the whole
// transaction is lost, as it is when the disk fills.
func (w *write) runWithin(tx *gorm.DB) error {
	if err := tx.Exec("SAVEPOINT write").Error; err != nil {
		return err
	}
	if w.err = w.fn(tx); w.err != nil {
		return tx.Exec("ROLLBACK TO SAVEPOINT write").Error
	}
	return nil
}

// exclusively runs fn in a transaction that keeps other processes' writers out.
func (db *DB) exclusively(ctx context.Context, fn func(tx *gorm.DB) error) error {
	return db.gorm.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if db.file == "" {
			if err := db.lockWrites(ctx, tx); err != nil {
				return err
			}
		}
		return fn(tx)
	})
}
