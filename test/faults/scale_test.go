package faults

import (
	"testing"
	"time"

	"perch/api/client"
	"perch/test/testcluster"
)

func TestScaleOfAThousandNodes(t *testing.T) {
	t.Parallel()
	const nodes, givenBack = 1000, 400
	slurm := testcluster.Slurm(t, testcluster.Nodes(1), testcluster.Phantom(5000))
	s := newSite(t, slurm, onSlurm("phantom")+"database: "+testcluster.Postgres(t))
	var r *client.Reservation
	step := func(what string, state client.State, inSlurm int, change func() *client.Reservation) (asked period) {
		asked.from = time.Now()
		r = change()
		asked.to = time.Now()
		r = s.await(r.ID, state)
		figure(what, "answered in %d ms, confirmed after %s", asked.to.Sub(asked.from).Milliseconds(), seconds(time.Since(asked.from)))
		if held := showReservations(slurm)[r.SchedulerName].nodes; held != inSlurm {
			t.Fatalf("%s: Slurm holds %d nodes, not %d", what, held, inSlurm)
		}
		return asked
	}
	release := func(how client.Release) func() *client.Reservation {
		time.Sleep(2 * time.Second) // so that there is something to charge
		return func() *client.Reservation { return must(s.alice.Release(t.Context(), r.ID, how)) }
	}

	step("Request and approve 1,000 of 5,000 nodes", client.StateActive, nodes, func() *client.Reservation {
		return must(s.admin.Approve(t.Context(), must(s.alice.CreateReservation(t.Context(), rightNow(nodes))).ID, client.Approval{}))
	})
	confirmed := time.Now()
	some := step("Give back 400", client.StateActive, nodes-givenBack, release(client.Release{Nodes: givenBack}))
	all := step("Release the rest", client.StateReleased, 0, release(client.Release{}))

	if !within(r.Start, readHistory(slurm)[r.SchedulerName].created, confirmed) || !within(r.ReleasedAt, all.from, all.to) {
		t.Fatalf("it is charged from %v to %v", r.Start, r.ReleasedAt)
	}
	for at := some.from.Unix(); at <= some.to.Unix(); at++ {
		first, second := at-r.Start.Unix(), r.ReleasedAt.Unix()-at
		if owed := nodes*first + (nodes-givenBack)*second; owed == r.ChargedNodeSeconds {
			s.wantCharged(owed)
			figure("Charge", "%d node-seconds = 1,000 × %d s + 600 × %d s", owed, first, second)
			return
		}
	}
	t.Errorf("%d node-seconds are charged from %v to %v, with the partial release at %v", r.ChargedNodeSeconds, r.Start, r.ReleasedAt, some.from)
}
