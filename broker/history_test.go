package broker

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"perch/accounting"
	"perch/internal/testcluster"
)

func TestMain(m *testing.M) {
	// The defaults of a CI run; -rapid.seed and -rapid.checks override them.
	_, _ = flag.Set("rapid.seed", "20270301"), flag.Set("rapid.checks", "15")
	os.Exit(m.Run())
}

// historyRate does not divide an hour, so that rounding is put to the test.
const historyRate = 1_234_567

// ledgerModel says what a project owes from first principles: for each second,
// the nodes that the user still wants and that the scheduler really holds. It
// reads the fake scheduler, and nothing of the broker's books.
type ledgerModel struct {
	*site
	ids      []int64
	names    map[int64]string
	wanted   map[int64]int
	owed     map[int64]int64 // node-seconds
	refunded accounting.Amount
	silentAt time.Time // when a tick last found the scheduler silent
}

func TestRandomHistoriesMatchAModelOfTheLedger(t *testing.T) {
	t.Parallel()
	for name, dsn := range map[string]func(testcluster.T) string{"sqlite": func(testcluster.T) string { return "" }, "postgres": testcluster.Postgres} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			m := &ledgerModel{names: map[int64]string{}, wanted: map[int64]int{}, owed: map[int64]int64{}}
			m.site = newSite(t, dsn(t), func(o *Options) { o.Policy.Rate = historyRate })
			actions := []func(*rapid.T){m.reserve, m.reserve, m.wait, m.wait, m.wait, m.release, m.releaseSome, m.extend, m.runJob, m.refund, m.tamper, m.outage}
			for range 40 {
				actions[rapid.IntRange(0, len(actions)-1).Draw(t, "action")](t)
				m.settle(t)
				m.check()
			}
			m.fake.silent = false
			m.tick()
			m.advance(200 * time.Hour)
			m.tick()
			m.check()
			m.balance(m.charged(), 0)
		}))
	}
}

// allowed is for calls that the rules may refuse.
func (m *ledgerModel) allowed(err error) bool {
	if !isRefusal(err) {
		m.ok(err)
	}
	return err == nil
}

func (m *ledgerModel) pick(t *rapid.T) int64 {
	if len(m.ids) == 0 {
		return 0
	}
	return rapid.SampledFrom(m.ids[max(0, len(m.ids)-3):]).Draw(t, "id")
}

func seconds(t *rapid.T, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(1, 200).Draw(t, "share")) * most / 200 / time.Second * time.Second
}

func (m *ledgerModel) reserve(t *rapid.T) {
	req := m.ask(rapid.IntRange(1, 5).Draw(t, "nodes"), seconds(t, 60*time.Hour)+7*time.Second)
	req.Start = m.now().Add(seconds(t, time.Hour))
	id := m.must(m.Request(ctx, alice, req)).ID
	if r, err := m.Approve(ctx, root, id, Approval{}); m.allowed(err) {
		m.ids, m.names[id], m.wanted[id] = append(m.ids, id), r.SchedulerName, req.Nodes
	}
}

func (m *ledgerModel) wait(t *rapid.T) { m.advance(seconds(t, 20*time.Hour)) }

func (m *ledgerModel) advance(d time.Duration) {
	for _, id := range m.ids {
		if held := m.fake.find(m.names[id]); held != nil {
			overlap := earlier(held.End, m.now().Add(d)).Sub(later(held.Start, m.now()))
			m.owed[id] += int64(min(m.wanted[id], len(held.Nodes))) * max(0, int64(overlap.Seconds()))
		}
	}
	m.skip(d)
}

func (m *ledgerModel) release(t *rapid.T) {
	if id := m.pick(t); m.allowed(refusal(m.Release(ctx, alice, id, Release{Force: true}))) {
		m.wanted[id] = 0
	}
}

func (m *ledgerModel) releaseSome(t *rapid.T) {
	if id := m.pick(t); m.allowed(refusal(m.Release(ctx, alice, id, Release{Nodes: 1}))) {
		m.wanted[id] = min(m.wanted[id], len(m.fake.find(m.names[id]).Nodes)) - 1
	}
}

func (m *ledgerModel) extend(t *rapid.T) {
	m.allowed(refusal(m.Extend(ctx, alice, m.pick(t), Extension{By: seconds(t, 15*time.Hour)})))
}

func (m *ledgerModel) runJob(t *rapid.T) {
	if held := m.fake.find(m.names[m.pick(t)]); held != nil && !m.fake.silent && !held.Start.After(m.now()) {
		m.fake.start("alice", held.Handle, held.End.Sub(m.now()), held.Nodes[0])
	}
}

func (m *ledgerModel) refund(t *rapid.T) {
	if amount := unit / 3; m.allowed(refusal(m.Refund(ctx, root, m.pick(t), amount, "a bad switch"))) {
		m.refunded += amount
	}
}

// tamper is an admin at the scheduler, behind Perch's back.
func (m *ledgerModel) tamper(t *rapid.T) {
	held := m.fake.find(m.names[m.pick(t)])
	if held == nil || m.fake.silent {
		return
	}
	switch rapid.IntRange(0, 3).Draw(t, "how") {
	case 0:
		m.fake.drop(held.Handle)
	case 1:
		held.Nodes = held.Nodes[:(len(held.Nodes)+1)/2]
	case 2:
		held.End = earlier(held.End, later(held.Start, m.now()).Add(seconds(t, time.Hour)))
	case 3:
		held.Users = []string{"carol"}
	}
}

func (m *ledgerModel) outage(*rapid.T) { m.fake.silent = !m.fake.silent }

// settle runs the reconciler, perhaps through a lost reply or a kill.
func (m *ledgerModel) settle(t *rapid.T) {
	m.fake.loseReply = rapid.IntRange(0, 3).Draw(t, "lose a reply") == 0
	if rapid.IntRange(0, 3).Draw(t, "kill") == 0 {
		m.killAfterWrite()
	}
	m.tick()
	if m.fake.loseReply = false; m.fake.silent {
		m.silentAt = m.now()
	} else {
		m.tick()
	}
	for _, id := range m.ids { // one that was granted short is asked for again under a new name
		m.names[id] = m.get(id).SchedulerName
	}
}

func price(nodeSeconds int64) accounting.Amount {
	return accounting.Amount((nodeSeconds*historyRate + 1800) / 3600)
}

func (m *ledgerModel) charged() accounting.Amount {
	total := -m.refunded
	for _, nodeSeconds := range m.owed {
		total += price(nodeSeconds)
	}
	return total
}

func (m *ledgerModel) check() {
	equal(m.site, "the ledger's disagreements", m.disagreements(), "")
	var live, inScheduler []string
	var toCome accounting.Amount
	for _, id := range m.ids {
		r := m.get(id)
		if r.ChargedNodeSeconds != m.owed[id] {
			m.t.Fatalf("%d is charged %d node-seconds, and owes %d: %s", id, r.ChargedNodeSeconds, m.owed[id], m.history(id))
		}
		if r.State.Live() {
			live = append(live, r.SchedulerName)
		}
		if held := m.fake.find(m.names[id]); held != nil {
			left := int64(len(held.Nodes)) * int64(held.End.Sub(later(held.Start, m.now())).Seconds())
			toCome += price(m.owed[id]+left) - price(m.owed[id])
		}
	}
	p, err := m.Project(ctx, root, "csc000")
	m.ok(err)
	equal(m.site, "what is charged", p.Charged, m.charged())
	if p.Available() < 0 {
		m.t.Fatalf("the project is overdrawn: %+v", p.Balance)
	}
	// During an outage the scheduler, and so the hold, can lag behind. Just after
	// one, what it has no nodes for is still being tried.
	if m.fake.silent || m.lastLook.Load().recovering || m.now().Sub(m.silentAt) < recovery {
		return
	}
	m.balance(m.charged(), toCome)
	for _, r := range m.fake.reservations {
		inScheduler = append(inScheduler, r.Name)
		equal(m.site, "the users", r.Users, []string{"alice"})
	}
	equal(m.site, "the scheduler's reservations", slices.Sorted(slices.Values(inScheduler)), slices.Sorted(slices.Values(live)))
}
