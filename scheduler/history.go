package scheduler

import (
	"context"
	"time"
)

// Historian reads the record of past reservations.
type Historian interface {
	// History lists each Holding that overlaps the time between from and to, without cutting
	// it to that time. It is refused as Missing if the site keeps no such record.
	History(ctx context.Context, from, to time.Time) ([]Holding, error)
}

// JobHistorian reads the record of the jobs in reservations, however short they were.
type JobHistorian interface {
	// JobsIn lists the jobs that run in the reservations with these handles, or
	// ended there after since, also if the reservation is gone. Each task of an
	// array is a job. The records have their Output, and need no Evidence. It runs
	// the same number of commands however many there are.
	JobsIn(ctx context.Context, handles []string, since time.Time) ([]JobRecord, error)
}

// Holding is a period during which a reservation had a fixed number of nodes. One that was
// changed has several, and one that was deleted before its start has none.
type Holding struct {
	// ID is the batch system's own. A reservation that is made again gets another.
	ID string
	// Name is empty if the record lacks it. ID is then the Handle.
	Name     string
	From, To time.Time // To may be in the future
	Nodes    int
}
