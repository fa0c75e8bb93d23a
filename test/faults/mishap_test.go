package faults

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"perch/api/client"
	"perch/internal/database"
	"perch/test/slacktest"
	"perch/test/testcluster"
)

// mishap is a fault other than a kill. It calls last while the fault is in force, and then mends it.
type mishap struct {
	name   string
	strike func(last func())
}

// group is mishaps that exclude one another. Those of different groups, and kills, overlap.
type group struct {
	rest    time.Duration // the mean between two
	mishaps []mishap
}

func (c *campaign) groups() []group {
	around := func(begin, end func()) func(func()) {
		return func(last func()) {
			begin()
			defer end()
			last()
		}
	}
	step := func(by time.Duration) func(func()) {
		return around(func() { c.clock.set(by) }, func() { c.clock.set(0) })
	}
	failPosts := func(f slacktest.Fault) func() {
		return func() {
			c.slack.Fail("chat.postMessage", f)
			c.slack.Fail("chat.update", f)
			c.slack.Disconnect()
		}
	}
	storage := []mishap{
		{"disk full", c.fillDisk},
		{"leader paused briefly", c.pauseLeader},
		{"leader paused past its lease", func(last func()) {
			c.pauseLeader(func() {
				time.Sleep(database.Silence)
				last()
			})
		}},
	}
	if p := c.postgres; p != nil {
		storage = append(storage,
			mishap{"PostgreSQL crashed", around(func() { p.Crash(c.t) }, func() { p.Start(c.t) })},
			mishap{"PostgreSQL frozen", around(func() { p.Signal(c.t, syscall.SIGSTOP) }, func() { p.Signal(c.t, syscall.SIGCONT) })})
	}
	return []group{{*calm, storage}, {*calm, []mishap{
		{"slurmctld stopped", c.unusable(false, c.slurm.StopController, c.slurm.StartController)},
		{"slurmctld frozen", c.unusable(false, c.slurm.HangController, c.slurm.ResumeController)},
		{"Slack failing", around(failPosts(slacktest.Fault{Status: http.StatusServiceUnavailable}), failPosts(slacktest.Fault{}))},
		{"Slack frozen", c.slack.Stall},
	}}, {*steady, []mishap{
		{"clock 20 s ahead", step(20 * time.Second)},
		{"clock 20 s behind", step(-20 * time.Second)},
		{"clock 3 h ahead", step(3 * time.Hour)},
		{"clock 3 h behind", step(-3 * time.Hour)},
		// These need a right clock, to be checked to the second.
		{"maintenance", c.unusable(true,
			c.scontrol("create reservation ReservationName=repair StartTime=now Duration=10 Flags=MAINT,IGNORE_JOBS Users=root Nodes=ALL"),
			c.scontrol("delete ReservationName=repair"))},
		{"partitions down", c.unusable(true,
			c.scontrol("update PartitionName=phantom State=DOWN", "update PartitionName=debug State=DOWN"),
			c.scontrol("update PartitionName=phantom State=UP", "update PartitionName=debug State=UP"))},
	}}}
}

// inflict strikes with each mishap of a group in a random order, and again until the kills are done.
func (c *campaign) inflict(g group, random *mathrand.Rand) {
	for round := 0; round == 0 || !c.killsDone(); round++ {
		for _, i := range random.Perm(len(g.mishaps)) {
			if round > 0 && c.killsDone() {
				return
			}
			time.Sleep(time.Duration(random.Int64N(int64(2 * g.rest))))
			length := time.Second + time.Duration(random.Int64N(int64(min(2**calm, 5*time.Second))))
			g.mishaps[i].strike(func() { time.Sleep(length) })
			c.mu.Lock()
			c.mishaps[g.mishaps[i].name]++
			c.mu.Unlock()
		}
	}
}

func (c *campaign) leader() *replica {
	for _, r := range c.balancer.replicas[1:] {
		if leads(r.url) {
			return r
		}
	}
	return c.balancer.replicas[0]
}

func (c *campaign) pauseLeader(last func()) {
	var r *replica
	testcluster.Eventually(c.t, "a leader to pause", func() bool {
		r = c.leader()
		r.victim.Lock()
		c.awaitChange()
		if leads(r.url) && r.signal(syscall.SIGSTOP) {
			return true
		}
		r.victim.Unlock()
		return false
	})
	defer r.victim.Unlock()
	defer r.signal(syscall.SIGCONT)
	last()
}

// fillDisk keeps the disk full until the servers have really met that, which an
// admin's grants with long reasons bring about.
func (c *campaign) fillDisk(last func()) {
	var freed atomic.Bool
	var admin sync.WaitGroup
	defer admin.Wait()
	before := c.databaseTrouble()
	c.disk.Fill(c.t)
	admin.Go(func() {
		for !freed.Load() {
			c.grant()
		}
	})
	testcluster.Eventually(c.t, "the full disk to be felt", func() bool {
		c.disk.Fill(c.t) // the database may have freed some
		return c.databaseTrouble() > before
	})
	last()
	c.disk.Free(c.t)
	freed.Store(true)
	if c.postgres != nil {
		c.postgres.Start(c.t) // it stops if it cannot write its log
	}
}

func (c *campaign) databaseTrouble() int64 {
	count := c.balancer.databaseDown.Load()
	for _, r := range c.balancer.replicas {
		count += int64(r.exits.Load())
	}
	return count
}

// grant adds one unit to the project.
func (c *campaign) grant() {
	var reason strings.Builder
	for reason.Len() < 1900 {
		reason.WriteString(rand.Text()) // which no database compresses
	}
	key := fmt.Sprint("grant/", c.grants.Add(1))
	if _, err := insist(key, func(ctx context.Context) (*client.Entry, error) {
		return c.clients["root"].Grant(ctx, project, client.Posting{Amount: "1", Reason: reason.String()})
	}); err != nil {
		c.t.Errorf("%s: %v", key, err)
	}
}

// kill kills a replica at random. Half of the kills come in the moments after a
// change was sent, when it is being stored or passed to Slurm.
func (c *campaign) kill(random *mathrand.Rand) {
	time.Sleep(time.Duration(random.ExpFloat64() * float64(800*time.Millisecond)))
	r := c.balancer.replicas[random.IntN(len(c.balancer.replicas))]
	aimed, delay := random.IntN(2) == 0, time.Duration(random.ExpFloat64()*float64(20*time.Millisecond))
	if !r.victim.TryLock() {
		return
	}
	defer r.victim.Unlock()
	if aimed {
		c.awaitChange()
		time.Sleep(delay)
	}
	if r.signal(syscall.SIGKILL) {
		c.kills.Add(1)
	}
}

func (c *campaign) awaitChange() {
	select {
	case <-c.balancer.changes:
	case <-time.After(500 * time.Millisecond):
	}
}

func (c *campaign) killsDone() bool { return int(c.kills.Load()) >= *kills }
