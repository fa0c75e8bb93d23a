package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"perch/internal/database"
)

const (
	createRounds = 9
	batch        = 240
	// clients is how many requests, or bare transactions, are under way at once.
	clients = 8
)

// create compares requests over HTTP with transactions that insert the same row
// into the same file and do nothing else. The two take turns, so that a change
// in the machine's load falls on both.
func (b *bench) create() {
	// Not the isolation's own folders, which are in memory.
	dir, err := os.MkdirTemp("/var/tmp", "perch-bench")
	b.check(err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	s := b.serve(onLocal + "data_dir: " + dir)
	defer s.Signal(syscall.SIGTERM)
	alice := s.Client("alice")
	alice.HTTP.Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	overHTTP := func() error {
		_, err := alice.CreateReservation(b.ctx, nextWeek())
		return err
	}
	b.check(overHTTP())

	db, err := database.Open(b.ctx, s.DataDir, "")
	b.check(err)
	defer db.Close()
	row := b.rowsOf(db, "reservations", "id", 1)[0]
	var turn sync.Mutex // spares the writers SQLite's polling for its lock
	bare := func() error {
		turn.Lock()
		defer turn.Unlock()
		return db.Read(b.ctx).Transaction(func(tx *gorm.DB) error { return tx.Table("reservations").Create(maps.Clone(row)).Error })
	}

	var served, direct rounds
	var ratios []float64
	for range createRounds {
		ratios = append(ratios, served.add(b, overHTTP, s.PID())/direct.add(b, bare, os.Getpid()))
	}
	figure := fmt.Sprintf("%.0f/s over HTTP, %.0f/s bare: %.2f", median(served.rates), median(direct.rates), median(ratios))
	b.report("creating requests, SQLite on disk", figure, "0.5 or more", median(ratios) >= 0.5)
	const milliseconds = 1e3 / (createRounds * batch)
	fmt.Printf("  CPU for each: %.2f ms in the server, %.2f ms bare\n", served.cpu*milliseconds, direct.cpu*milliseconds)
}

// rounds holds the rounds of one way to create.
type rounds struct {
	rates []float64 // calls for each second of wall-clock time
	cpu   float64   // seconds in all, of the process that writes
}

// add runs a round, and returns its rate.
func (s *rounds) add(b *bench, call func() error, writer int) float64 {
	var group errgroup.Group
	group.SetLimit(clients)
	cpu, began := b.process(writer).CPUTime(), time.Now()
	for range batch {
		group.Go(call)
	}
	b.check(group.Wait())
	rate := batch / time.Since(began).Seconds()
	s.rates, s.cpu = append(s.rates, rate), s.cpu+b.process(writer).CPUTime()-cpu
	return rate
}

// rowsOf returns rows as the server wrote them, without their ids.
func (b *bench) rowsOf(db *database.DB, table, column string, id int64) (rows []map[string]any) {
	b.check(db.Read(b.ctx).Table(table).Where(column+" = ?", id).Find(&rows).Error)
	for _, row := range rows {
		delete(row, "id")
	}
	return rows
}
