package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"gorm.io/gorm"

	"perch/api/client"
	"perch/internal/database"
	"perch/test/testcluster"
	"perch/test/testserver"
)

const (
	few, many = 1_000, 100_000
	samples   = 301
	// settling is more than a poll, so that the idle server has reconciled.
	settling = 11 * time.Second
)

// history times the same reads on two servers, in turns. All reservations are in
// the reader's one project, which is the worst case.
func (b *bench) history() {
	for _, store := range []struct {
		name string
		dsn  func() string
	}{{"SQLite", func() string { return "" }}, {"PostgreSQL", func() string { return testcluster.Postgres(b) }}} {
		small, large := b.filled(few, store.dsn()), b.filled(many, store.dsn())
		b.compare(store.name+", a member's list page", small, large, "alice", b.listing(client.ListReservationsParams{}))
		b.compare(store.name+", a member's live ones", small, large, "alice", b.listing(client.ListReservationsParams{Live: true}))
		b.compare(store.name+", an admin's pending ones", small, large, "root", b.listing(client.ListReservationsParams{State: []client.State{client.StatePending}}))
		b.compare(store.name+", a balance", small, large, "alice", func(c *client.Client) {
			_, err := c.GetProject(b.ctx, project)
			b.check(err)
		})
		time.Sleep(settling)
		b.memory("after that", large)
		small.Signal(syscall.SIGTERM)
		large.Signal(syscall.SIGTERM)
	}
}

func (b *bench) listing(filter client.ListReservationsParams) func(*client.Client) {
	return func(c *client.Client) {
		page, err := c.ListReservations(b.ctx, filter)
		b.check(err)
		if page.Next == "" {
			b.Fatalf("the page of %+v is not full", filter)
		}
	}
}

func (b *bench) compare(what string, small, large *testserver.Server, user string, read func(*client.Client)) {
	var took [2][]time.Duration
	readers := [2]*client.Client{small.Client(user), large.Client(user)}
	for range samples {
		for i, reader := range readers {
			began := time.Now()
			read(reader)
			took[i] = append(took[i], time.Since(began))
		}
	}
	short, long := median(took[0]).Seconds()*1e3, median(took[1]).Seconds()*1e3
	b.report(what, fmt.Sprintf("%.2f ms at 1,000, %.2f ms at 100,000: %.2f", short, long, long/short), "1.5 or less", long/short <= 1.5)
}

// filled returns a server with n reservations: copies of one that was released
// and, one in ten, of one that is pending, with their ledger entries and events.
func (b *bench) filled(n int, dsn string) *testserver.Server {
	s := b.serve(onLocal + fmt.Sprintf("database: %q", dsn))
	released := b.playOne(s)
	pending, err := s.Client("alice").CreateReservation(b.ctx, nextWeek())
	b.check(err)

	db, err := database.Open(b.ctx, s.DataDir, dsn)
	b.check(err)
	defer db.Close()
	// Until then the reconciler reads it in every tick, and so would each copy.
	testcluster.Eventually(b, "the released reservation's jobs to be on record", func() bool {
		var closing bool
		b.check(db.Read(b.ctx).Raw("SELECT closing FROM reservations WHERE id = ?", released).Row().Scan(&closing))
		return !closing
	})
	b.copyOf(db, released, n-2, "n % 10 <> 0")
	b.copyOf(db, pending.ID, n-2, "n % 10 = 0")
	var count int
	b.check(db.Read(b.ctx).Raw("SELECT count(*) FROM reservations").Scan(&count).Error)
	if count != n {
		b.Fatalf("there are %d reservations, not %d", count, n)
	}
	if dsn != "" {
		b.check(db.Read(b.ctx).Exec("ANALYZE").Error) // as autovacuum would within a minute
	}
	return s
}

func (b *bench) playOne(s *testserver.Server) client.ID {
	admin, request := s.Client("root"), nextWeek()
	request.Owner, request.Start, request.WaiveLeadTime = "alice", time.Now(), "a benchmark"
	r, err := admin.CreateReservation(b.ctx, request)
	b.check(err)
	await := func(ready func() bool) {
		testcluster.Eventually(b, "the first reservation", func() bool {
			r, err = admin.GetReservation(b.ctx, r.ID)
			b.check(err)
			return ready()
		})
	}
	_, err = admin.Approve(b.ctx, r.ID, client.Approval{})
	b.check(err)
	await(func() bool { return r.ChargedNodeSeconds > 0 })
	_, err = admin.Release(b.ctx, r.ID, client.Release{})
	b.check(err)
	await(func() bool { return r.State == client.StateReleased })
	return r.ID
}

// copyOf copies a reservation's rows for each n from 1 to count that meets a
// condition. The copy's id is n + 2.
func (b *bench) copyOf(db *database.DB, id client.ID, count int, condition string) {
	for table, key := range map[string]string{"reservations": "id", "ledger_entries": "reservation_id", "events": "reservation_id"} {
		rows := b.rowsOf(db, table, key, id)
		if len(rows) == 0 {
			continue
		}
		delete(rows[0], key)
		columns := strings.Join(slices.Sorted(maps.Keys(rows[0])), ", ")
		statement := fmt.Sprintf(`WITH RECURSIVE serial(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM serial WHERE n < %d)
			INSERT INTO %s (%s, %s) SELECT n + 2, %[4]s FROM serial, %[2]s WHERE %[3]s = %[5]d AND %[6]s`, count, table, key, columns, id, condition)
		b.check(db.Write(b.ctx, func(tx *gorm.DB) error { return tx.Exec(statement).Error }))
	}
}

// rowsOf returns rows as the server wrote them, without their ids.
func (b *bench) rowsOf(db *database.DB, table, column string, id int64) (rows []map[string]any) {
	b.check(db.Read(b.ctx).Table(table).Where(column+" = ?", id).Find(&rows).Error)
	for _, row := range rows {
		delete(row, "id")
	}
	return rows
}
