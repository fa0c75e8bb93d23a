package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"perch/api/client"
	"perch/internal/testcluster"
)

// kills is how often the server is killed on each database.
var kills = must(strconv.Atoi(cmp.Or(os.Getenv("PERCH_KILLS"), "12")))

// story is what one user was told of one reservation.
type story struct {
	id                   client.ID
	released             bool
	releaseFrom, release time.Time // when the release was first sent, and when it was answered
}

func TestKillsAtRandomPointsLoseAndDoubleNothing(t *testing.T) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			dsn := ""
			if database == "postgres" {
				dsn = testcluster.Postgres(t)
			}
			s := newSite(t, testcluster.Slurm(t, testcluster.Nodes(1), testcluster.Phantom(2000)), "phantom", dsn)
			stories := s.killUnderUsers()
			s.checkStories(stories)
			t.Logf("%d kills, %d reservations", kills, len(stories))
		})
	}
}

func (s *site) killUnderUsers() (stories []story) {
	var users sync.WaitGroup
	var mu sync.Mutex
	var enough atomic.Bool
	for user := range 4 {
		users.Go(func() {
			for n := 0; !enough.Load(); n++ {
				told := s.live(fmt.Sprint(user, "-", n), 1+n%3, n%5 != 4)
				mu.Lock()
				stories = append(stories, told)
				mu.Unlock()
			}
		})
	}
	random := rand.New(rand.NewPCG(2027, 3))
	for range kills {
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
		s.server.Signal(syscall.SIGKILL)
		s.server.Restart()
	}
	enough.Store(true)
	users.Wait()
	return stories
}

// insist repeats a call under one idempotency key until the server answers it.
func insist[T any](key string, call func(context.Context) (T, error)) (T, error) {
	deadline := time.Now().Add(testcluster.Patience)
	for {
		// The client's own pauses between attempts are for people, and too long here.
		ctx, cancel := context.WithTimeout(client.WithIdempotencyKey(context.Background(), key), 500*time.Millisecond)
		result, err := call(ctx)
		cancel()
		if _, answered := errors.AsType[*client.Problem](err); err == nil || answered || time.Now().After(deadline) {
			return result, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// live takes one reservation through its life, with two admins approving at once.
func (s *site) live(key string, nodes int, release bool) story {
	request := rightNow(nodes)
	id := must(insist(key, func(ctx context.Context) (*client.Reservation, error) { return s.alice.CreateReservation(ctx, request) })).ID

	var admins sync.WaitGroup
	var approvals atomic.Int32
	for _, admin := range []string{"first", "second"} {
		admins.Go(func() {
			if _, err := insist(key+admin, func(ctx context.Context) (*client.Reservation, error) {
				return s.admin.Approve(ctx, id, client.Approval{})
			}); err == nil {
				approvals.Add(1)
			}
		})
	}
	admins.Wait()
	if approvals.Load() != 1 {
		s.t.Errorf("reservation %d was approved %d times", id, approvals.Load())
	}
	for state := client.StateApproved; state == client.StateApproved; time.Sleep(50 * time.Millisecond) {
		state = must(insist("", func(ctx context.Context) (*client.Reservation, error) { return s.alice.GetReservation(ctx, id) })).State
	}
	must(insist(key+"extend", func(ctx context.Context) (*client.Reservation, error) {
		return s.alice.Extend(ctx, id, client.Extension{By: "30m"})
	}))
	time.Sleep(time.Duration(nodes) * 300 * time.Millisecond) // so that there is something to charge

	told := story{id: id, released: release, releaseFrom: time.Now()}
	if release {
		must(insist(key+"release", func(ctx context.Context) (*client.Reservation, error) {
			return s.alice.Release(ctx, id, client.Release{})
		}))
		told.release = time.Now()
	}
	return told
}

func (s *site) checkStories(stories []story) {
	t := s.t
	var live []string
	var owed []int64
	for _, told := range stories {
		if !told.released {
			live = append(live, s.await(told.id, client.StateActive).SchedulerName)
			continue
		}
		r := s.await(told.id, client.StateReleased)
		if !within(r.ReleasedAt, told.releaseFrom, told.release) || r.ChargedNodeSeconds != untilRelease(r) {
			t.Errorf("released between %v and %v, but: %+v", told.releaseFrom, told.release, r)
		}
		if length := r.End.Sub(r.RequestedAt); length < 90*time.Minute || length > 100*time.Minute {
			t.Errorf("reservation %d was not extended exactly once: it lasts %v", r.ID, length)
		}
		owed = append(owed, untilRelease(r))
	}
	if slices.Sort(live); !slices.Equal(s.inSlurm(), live) {
		t.Errorf("Slurm holds %v, and these are live: %v", s.inSlurm(), live)
	}
	if newest := must(s.admin.ListReservations(t.Context(), client.ListReservationsParams{Limit: 500})); len(newest.Items) != min(len(stories), 500) {
		t.Errorf("%d requests were made, and %d exist", len(stories), len(newest.Items))
	}
	for _, told := range stories {
		if !told.released {
			owed = append(owed, untilRelease(must(s.alice.Release(t.Context(), told.id, client.Release{}))))
		}
	}
	s.wantBooksClosed(owed...)
}
