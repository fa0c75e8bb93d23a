package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"perch/api/client"
	"perch/test/testcluster"
)

// plan is what a user means to do with a request.
type plan int

const (
	denied    plan = iota
	withdrawn      // after Slurm holds it, and before its start
	runsOut        // it lasts a few seconds
	kept           // to the end of the campaign
	forced         // released with a job in it
	released
)

var plans = []plan{denied, withdrawn, runsOut, kept, forced, released, released, released}

const extension = 30 * time.Minute

var errNotMade = errors.New("it is not scheduled")

// scenario records what one user did with one request and what Perch answered. Its times
// are the host's.
type scenario struct {
	key   string // the request's reason, and the start of its idempotency keys
	owner string
	plan  plan
	nodes int

	id        client.ID // zero unless the request was acknowledged
	approvals int
	start     time.Time // as approved
	end       time.Time // as approved, plus each extension that was acknowledged
	users     []string
	givenBack int
	job       string // the one that it has in the reservation, if any
	runs      bool   // that job does, on all of its nodes
	// approvedUnseen: an approval that named no terms went through after an edit.
	approvedUnseen bool
	seen           client.SeenTerms // the terms that the admin has seen since that edit

	whole      period
	confirmed  time.Time // when it was first seen scheduled
	givingBack period
	releasing  period
	forced     time.Time // when its jobs were first asked to be cancelled
	// failure is the answer that cut the scenario short. The period of a call that got it stays open.
	failure error
}

// player carries out a scenario.
type player struct {
	*scenario
	random      *rand.Rand
	user, admin *client.Client
	campaign    *campaign
}

func (c *campaign) playScenario(owner string, serial int, random *rand.Rand) *scenario {
	t := player{&scenario{
		key: fmt.Sprint(owner, "/", serial), owner: owner, users: []string{owner},
		plan: plans[serial%len(plans)], nodes: 2 + random.IntN(5), whole: period{from: time.Now()},
	}, random, c.clients[owner], c.clients["root"], c}

	steps := map[plan][]func() error{
		denied:    {t.request, t.deny},
		withdrawn: {t.request, t.approve, t.awaitSlurm, t.extend, t.withdraw},
		runsOut:   {t.request, t.approve, t.awaitSlurm},
		kept:      {t.request, t.approve, t.awaitSlurm, t.submit, t.extend, t.share, t.giveBack},
		forced:    {t.request, t.edit, t.approve, t.awaitSlurm, t.submit, t.extend, t.release},
		released:  {t.request, t.approve, t.awaitSlurm, t.extend, t.extend, t.giveBack, t.share, t.release},
	}
	for _, step := range steps[t.plan] {
		time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
		if t.failure = step(); t.failure != nil {
			break
		}
	}
	t.whole.to = time.Now()
	return t.scenario
}

// change makes one change to the scenario's reservation.
func change[Body any](t player, step string, call func(context.Context, client.ID, Body) (*client.Reservation, error), body Body) (*client.Reservation, error) {
	r, err := retry(t.key+"/"+step, func(ctx context.Context) (*client.Reservation, error) { return call(ctx, t.id, body) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", step, err)
	}
	return r, nil
}

func (t player) request() error {
	request := client.NewReservation{Project: project, Nodes: t.nodes, Start: t.campaign.clock.now(), Duration: "1h", Reason: t.key}
	switch t.plan {
	case withdrawn:
		request.Start = request.Start.Add(48 * time.Hour)
	case runsOut:
		request.Duration = "10s"
	}
	r, err := retry(t.key, func(ctx context.Context) (*client.Reservation, error) { return t.user.CreateReservation(ctx, request) })
	if err == nil {
		t.id = r.ID
	}
	return err
}

func (t player) deny() error {
	_, err := change(t, "deny", t.admin.Deny, client.Denial{Reason: "not now"})
	return err
}

// edit asks for one more node, and then tries an approval that names no terms.
func (t player) edit() error {
	r, err := change(t, "edit", t.user.EditReservation, client.ReservationEdit{Nodes: t.nodes + 1})
	if err != nil {
		return err
	}
	t.nodes++
	_, err = change(t, "blind", t.admin.Approve, client.Approval{})
	t.approvedUnseen, t.seen = err == nil, client.SeenTerms{Nodes: r.Nodes, Start: r.Start, End: r.End}
	return nil
}

// approve is two admins' clicks at once.
func (t player) approve() error {
	var admins sync.WaitGroup
	var answers [2]*client.Reservation
	var refusals [2]error
	for i := range answers {
		admins.Go(func() {
			answers[i], refusals[i] = change(t, "approve"+strconv.Itoa(i), t.admin.Approve, client.Approval{Seen: t.seen})
		})
	}
	admins.Wait()
	for _, r := range answers {
		if r != nil {
			t.approvals, t.start, t.end = t.approvals+1, r.Start, r.End
		}
	}
	if t.approvals == 0 {
		return errors.Join(refusals[:]...)
	}
	return nil
}

// settled waits until no change is under way.
func (t player) settled() (*client.Reservation, error) {
	for deadline := time.Now().Add(2 * testcluster.Patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		r, err := retry("", func(ctx context.Context) (*client.Reservation, error) { return t.user.GetReservation(ctx, t.id) })
		if err != nil || !r.Changing {
			return r, err
		}
	}
	return nil, errors.New("a change never reached Slurm")
}

func (t player) awaitSlurm() error {
	r, err := t.settled()
	if t.confirmed = time.Now(); err == nil && r.State != client.StateScheduled && r.State != client.StateActive {
		return fmt.Errorf("%w, but %s: %s", errNotMade, r.State, r.Note)
	}
	return err
}

func (t player) extend() error {
	_, err := change(t, "extend"+t.end.Format(time.TimeOnly), t.user.Extend, client.Extension{By: extension.String()})
	if err == nil {
		t.end = t.end.Add(extension)
	}
	return err
}

func (t player) share() error {
	_, err := change(t, "share", t.user.Share, client.Sharing{Add: []string{"carol"}})
	if err == nil {
		t.users = []string{"carol", t.owner}
	}
	return err
}

func (t player) giveBack() error {
	count := 1 + t.random.IntN(t.nodes-1)
	t.givingBack.from = time.Now()
	if _, err := change(t, "some", t.user.Release, client.Release{Nodes: count}); err != nil {
		return err
	}
	t.givenBack, t.givingBack.to = count, time.Now()
	return nil
}

// submit queues a job, unless Slurm does not answer.
func (t player) submit() error {
	r, err := t.settled()
	if err == nil {
		id, _ := t.campaign.slurm.Command(t.owner, strings.Fields("timeout 20 sbatch --parsable --hold -p phantom -o /dev/null --wrap true --reservation="+r.SchedulerName)...).Output()
		t.job = strings.TrimSpace(string(id))
	}
	return err
}

func (t player) withdraw() error {
	_, err := change(t, "withdraw", t.user.Withdraw, client.Withdrawal{})
	return err
}

func (t player) release() error { return t.releaseAs("release", t.plan == forced) }

func (t player) releaseAs(step string, force bool) error {
	if t.releasing.from.IsZero() {
		t.releasing.from = time.Now()
	}
	if force && t.forced.IsZero() {
		t.forced = time.Now()
	}
	_, err := change(t, step, t.user.Release, client.Release{Force: force})
	if err == nil {
		t.releasing.to = time.Now()
	}
	return err
}
