package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"perch/test/testcluster"
)

// postman is a courier that fails for the recipients in trouble.
type postman struct {
	*site
	channel, fallback string
	trouble           map[string]error
	got               []Notice
	pause             time.Duration
}

func (s *site) postman() *postman {
	return &postman{site: s, channel: "test", trouble: map[string]error{}}
}

// round delivers what is due, and wants "kind>recipient" for each try, with a ! if it failed.
func (p *postman) round(want string) {
	p.t.Helper()
	var tries []string
	var err error
	p.got = nil
	p.pause, err = p.deliverDue(ctx, p.lease, Courier{Channel: p.channel, Fallback: p.fallback, Send: func(_ context.Context, n Notice) error {
		try := string(n.Kind) + ">" + n.Recipient
		if p.trouble[n.Recipient] != nil {
			try += "!"
		}
		tries, p.got = append(tries, try), append(p.got, n)
		return p.trouble[n.Recipient]
	}})
	p.ok(err)
	equal(p.site, "the tries", strings.Join(tries, " "), want)
}

var errOutage = errors.New("no route to host")

func TestAFailureHoldsUpOnlyItsRecipientWhoseOrderIsKept(t *testing.T) {
	onBoth(t, func(s *site) {
		p := s.postman()
		s.active(1, time.Hour)
		p.trouble["alice"] = errOutage
		p.round("approved>alice! approved>")
		for _, wait := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 120, 120} {
			s.skip((wait - 1) * time.Second)
			p.round("")
			s.skip(time.Second)
			p.round("approved>alice!")
		}
		s.restart()
		clear(p.trouble)
		s.skip(longestRetry)
		p.round("approved>alice started>alice")
		equal(s, "the outbox", s.notices(), "")
	})
}

func TestRetryAfterPausesTheWholeChannel(t *testing.T) {
	onBoth(t, func(s *site) {
		p := s.postman()
		s.scheduled(1, time.Hour)
		p.trouble["alice"] = &SendError{Err: errOutage, RetryAfter: 30 * time.Second}
		p.round("approved>alice!")
		equal(s, "the pause", p.pause, 30*time.Second)
	})
}

func TestWhatCannotBeDeliveredFallsBackOrEntersTheHistory(t *testing.T) {
	onBoth(t, func(s *site) {
		first, second := s.postman(), s.postman()
		first.fallback, second.channel = "mail", "mail"
		r := s.scheduled(1, time.Hour)
		first.trouble = map[string]error{"alice": &SendError{Err: errOutage, Permanent: true}, theAdmins: errOutage}
		second.trouble = first.trouble
		first.round("approved>alice! approved>!")
		second.round("approved>alice!")
		equal(s, "how many were given up", strings.Count(s.history(r.ID), ":undelivered"), 1)

		s.skip(fallBackAfter)
		first.round("approved>!")
		second.round("approved>!")
		s.skip(giveUpAfter)
		second.round("approved>!")
		equal(s, "how many were given up", strings.Count(s.history(r.ID), ":undelivered"), 2)
		equal(s, "the outbox", s.notices(), "")
	})
}

func TestAReminderThatIsNoLongerTrueIsDropped(t *testing.T) {
	onBoth(t, func(s *site) {
		p := s.postman()
		r := s.active(1, 8*time.Hour)
		s.notices()
		for range 3 {
			s.pass(30 * time.Minute)
		}
		s.skip(10 * time.Minute)
		p.round("idle_escalated>lena idle_escalated>alice")
		equal(s, "the seconds that it tells of", p.got[0].Reservation.ChargedNodeSeconds, 100*60)

		s.pass(30 * time.Minute)
		job := s.fake.start("alice", r.SchedulerName, time.Hour, "n1")
		s.pass(time.Minute)
		s.fake.finish(job)
		s.pass(time.Minute)
		p.round("") // idle again, but a job has run since

		s.pass(30 * time.Minute)
		s.must(s.Snooze(ctx, alice, r.ID, 10*time.Hour))
		p.round("")

		s.pass(r.End.Sub(s.now()) - time.Minute)
		s.must(s.Extend(ctx, alice, r.ID, Extension{By: time.Hour}))
		p.round("")

		s.must(s.Edit(ctx, alice, r.ID, Edit{AutoRelease: new(20 * time.Minute)}))
		s.must(s.Snooze(ctx, alice, r.ID, time.Second))
		s.pass(time.Second)
		s.must(s.Edit(ctx, alice, r.ID, Edit{AutoRelease: new(time.Duration(0))}))
		p.round("")
	})
}

func TestARequestComesWithItsReviewAndOnlyInItsLastForm(t *testing.T) {
	onBoth(t, func(s *site) {
		p := s.postman()
		s.must(s.Edit(ctx, alice, s.pending(1, time.Hour), Edit{Terms: Terms{Nodes: 3}}))
		p.round("requested>")
		equal(s, "the nodes asked for and free", []int{p.got[0].Reservation.Nodes, p.got[0].Review.Free}, []int{3, 8})
	})
}

func TestOnlyTheLeaderDelivers(t *testing.T) {
	onBoth(t, func(s *site) {
		const requests = 10
		s.lease.Close()
		var mu sync.Mutex
		var sentBy string
		running, stop := context.WithCancel(ctx)
		var replicas sync.WaitGroup
		for i := range 3 {
			replica, err := New(s.options)
			s.ok(err)
			replica.Employ(Courier{Channel: "test", Send: func(context.Context, Notice) error {
				time.Sleep(beat / 5) // long enough for a second sender to take the same one
				mu.Lock()
				defer mu.Unlock()
				sentBy += fmt.Sprint(i)
				return nil
			}})
			replicas.Go(func() { replica.Run(running) })
		}
		for range requests {
			s.pending(1, time.Hour)
		}
		testcluster.Eventually(s.t, "an empty outbox", func() bool {
			var left int64
			return s.db.Read(ctx).Model(&message{}).Count(&left).Error == nil && left == 0
		})
		stop()
		replicas.Wait()
		equal(s, "who sent each", sentBy, strings.Repeat(sentBy[:1], requests))
	})
}
