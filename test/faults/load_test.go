package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"perch/api/client"
	"perch/internal/database"
	"perch/internal/server/signin"
	"perch/test/testcluster"
)

const (
	loadClients  = 200
	loadProjects = 20
	// meanThinkTime is the time between a client's answer and its next call.
	meanThinkTime = 500 * time.Millisecond
	writeShare    = 0.1
	// flatWithin is how far memory may lie above that of the second fifth of the
	// run, by which the server is warm, in the last fifth.
	flatWithin = 1.1
	// minRunForMemory is the shortest run whose second fifth is warm.
	minRunForMemory = 2 * time.Minute
)

// loadClient is one user with a connection of their own.
type loadClient struct {
	*client.Client
	admin               *client.Client
	project, url, token string
	random              *rand.Rand

	current *client.Reservation // their newest
	stage   int                 // how many changes they have made

	reads, writes []time.Duration
	failures      []error
}

func TestLoadOfTwoHundredClients(t *testing.T) {
	slurm := testcluster.Slurm(t, testcluster.Nodes(1), testcluster.Phantom(1000))
	dsn := testcluster.Postgres(t)
	s := newSite(t, slurm, onSlurm("phantom")+"database: "+dsn)
	clients := s.addClients(dsn)

	var working sync.WaitGroup
	end := time.Now().Add(*loadTime)
	for _, c := range clients {
		working.Go(func() { c.work(t.Context(), end) })
	}
	memory := watchMemory(s.server.PID(), end)
	working.Wait()

	var reads, writes []time.Duration
	var failures []error
	for _, c := range clients {
		reads, writes, failures = append(reads, c.reads...), append(writes, c.writes...), append(failures, c.failures...)
	}
	figure("Run", "%d clients for %s, seed %d", loadClients, *loadTime, *seed)
	figure("Requests", "%d, or %.0f a second; %d failed", len(reads)+len(writes), float64(len(reads)+len(writes))/loadTime.Seconds(), len(failures))
	figure("Reads", "%s", latencies(reads))
	figure("Writes", "%s", latencies(writes))
	cpu := must(must(procfs.NewProc(s.server.PID())).Stat()).CPUTime()
	figure("The server's CPU, without PostgreSQL and Slurm's commands", "%.0f %% of a core", 100*cpu/loadTime.Seconds())
	if len(failures) > 0 {
		t.Errorf("the first failures: %v", errors.Join(failures[:min(len(failures), 10)]...))
	}
	if *loadTime >= minRunForMemory {
		checkMemory(t, memory)
	}
}

func (s *site) addClients(dsn string) (clients []*loadClient) {
	ctx, users := s.t.Context(), testcluster.Accounts(s.t, loadClients)
	db := must(database.Open(ctx, "", dsn))
	defer db.Close()
	tokens := signin.NewTokens(db, signin.DefaultConfig(), time.Now) // "perch token", without 200 processes
	for members := range slices.Chunk(users, loadClients/loadProjects) {
		handle := "of-" + members[0]
		must(s.admin.CreateProject(ctx, client.NewProject{Handle: handle, Members: members}))
		must(s.admin.Grant(ctx, handle, client.Posting{Amount: "1000000"}))
		for _, user := range members {
			token, _, err := tokens.Issue(ctx, signin.Order{User: user})
			check(err)
			c := &loadClient{
				Client: must(client.New(s.server.URL, token)), admin: s.server.Client("root"),
				project: handle, url: s.server.URL, token: token, random: rand.New(rand.NewPCG(*seed, uint64(len(clients)))),
			}
			c.HTTP.Transport = noRetries{c.HTTP.Transport}
			c.admin.HTTP = c.HTTP
			clients = append(clients, c)
		}
	}
	return clients
}

// noRetries makes a failure of each answer that the client would hide by trying again.
type noRetries struct{ http.RoundTripper }

func (n noRetries) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := n.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, errors.New(err.Error())
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // the status says enough
		return nil, fmt.Errorf("%s: %.300s", response.Status, body)
	}
	return response, nil
}

func (c *loadClient) work(ctx context.Context, end time.Time) {
	for {
		time.Sleep(time.Duration(c.random.Int64N(int64(2 * meanThinkTime))))
		if time.Now().After(end) {
			return
		}
		call, times := c.read, &c.reads
		if c.current == nil || c.random.Float64() < writeShare {
			call, times = c.write, &c.writes
		}
		began := time.Now()
		if err := call(ctx); err != nil {
			c.failures = append(c.failures, err)
		}
		*times = append(*times, time.Since(began))
	}
}

// write takes the client's reservation a step through its life, and then begins another.
func (c *loadClient) write(ctx context.Context) error {
	var r *client.Reservation
	var err error
	switch c.stage % 5 {
	case 0:
		request := rightNow(1 + c.random.IntN(4))
		request.Project = c.project
		r, err = c.CreateReservation(ctx, request)
	case 1:
		r, err = c.admin.Approve(ctx, c.current.ID, client.Approval{})
	case 2:
		r, err = c.Extend(ctx, c.current.ID, client.Extension{By: "30m"})
	case 3:
		r, err = c.Share(ctx, c.current.ID, client.Sharing{Add: []string{"carol"}})
	default:
		r, err = c.Release(ctx, c.current.ID, client.Release{})
	}
	if err == nil {
		c.current, c.stage = r, c.stage+1
	}
	return err
}

func (c *loadClient) read(ctx context.Context) (err error) {
	switch percent := c.random.IntN(100); {
	case percent < 40:
		_, err = c.GetReservation(ctx, c.current.ID)
	case percent < 60:
		_, err = c.ListReservations(ctx, client.ListReservationsParams{Project: c.project, Live: true})
	case percent < 75:
		_, err = c.GetProject(ctx, c.project)
	case percent < 85:
		_, err = c.ListEvents(ctx, client.ListEventsParams{Reservation: c.current.ID})
	case percent < 87:
		_, err = c.GetQuote(ctx, client.GetQuoteParams{Project: c.project, Nodes: 4, Duration: "2h"})
	case percent < 89:
		_, err = c.GetStatement(ctx, c.project, client.GetStatementParams{})
	default:
		err = c.browse(ctx)
	}
	return err
}

func (c *loadClient) browse(ctx context.Context) error {
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(c.url, "/reservations/", c.current.ID), nil))
	request.AddCookie(&http.Cookie{Name: "perch-session", Value: c.token})
	response, err := c.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func latencies(all []time.Duration) string {
	if len(all) == 0 {
		return "none"
	}
	ms := func(percent int) float64 { return percentile(all, percent).Seconds() * 1000 }
	return fmt.Sprintf("%d: median %.1f ms, 99th percentile %.0f ms, longest %.0f ms", len(all), ms(50), ms(99), ms(100))
}

// watchMemory returns a process's resident bytes, once a second.
func watchMemory(pid int, end time.Time) (samples []int) {
	for process := must(procfs.NewProc(pid)); time.Now().Before(end); time.Sleep(time.Second) {
		samples = append(samples, must(process.Stat()).ResidentMemory())
	}
	return samples
}

// medians cuts the samples into so many parts.
func medians(samples []int, parts int) (all []int) {
	for i := range parts {
		all = append(all, percentile(slices.Clone(samples[i*len(samples)/parts:(i+1)*len(samples)/parts]), 50))
	}
	return all
}

func growth(samples []int) float64 {
	fifths := medians(samples, 5)
	return float64(fifths[4]) / float64(fifths[1])
}

func checkMemory(t *testing.T, samples []int) {
	var tenths []string
	for _, size := range medians(samples, 10) {
		tenths = append(tenths, fmt.Sprintf("%.0f", float64(size)/1e6))
	}
	figure("Resident memory, median of each tenth", "%s MB", strings.Join(tenths, ", "))
	figure("Last fifth against the second", "%.2f times; flat is at most %.2f", growth(samples), flatWithin)
	if growth(samples) > flatWithin {
		t.Error("memory is not flat")
	}
}

func TestTheRuleForFlatMemoryTellsALeakFromWarmingUp(t *testing.T) {
	var warming, leaking []int
	for second := range 600 {
		warm := 40e6 + min(second, 60)*500e3
		// A hundred bytes are lost in each of 400 requests a second.
		warming, leaking = append(warming, warm), append(leaking, warm+second*400*100)
	}
	if growth(warming) > flatWithin || growth(leaking) <= flatWithin {
		t.Errorf("warming up grows %.2f times, and a leak %.2f", growth(warming), growth(leaking))
	}
}
