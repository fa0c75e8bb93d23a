package broker

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"perch/accounting"
	"perch/scheduler"
	"perch/test/testcluster"
)

func TestMain(m *testing.M) {
	// The defaults of a CI run; -rapid.seed and -rapid.checks override them.
	_, _ = flag.Set("rapid.seed", "20270301"), flag.Set("rapid.checks", "25")
	os.Exit(m.Run())
}

// historyRate does not divide an hour, so that rounding is put to the test.
const historyRate = 1_234_567

// ledgerModel says what a project owes from first principles: for each second,
// the nodes that the user still wants, that the scheduler really holds, and on
// which a job runs or could start. It reads the fake scheduler, and nothing of
// the broker's books.
type ledgerModel struct {
	*site
	ids      []int64
	names    map[int64]string
	wanted   map[int64]int
	owed     map[int64]int64 // node-seconds
	refunded accounting.Amount
	silentAt time.Time // when a tick last found the scheduler silent

	// usable is the node-seconds in which a job ran or could start.
	usable map[int64]int64
	// putOff is the size of each reservation whose release waits for a job.
	putOff map[int64]int
	// doomed are the jobs that someone asked to have cancelled.
	doomed  map[string]bool
	foreign []scheduler.Reservation
	// shown is what the admin last saw of each waiting request, and filed what was first asked for.
	shown, filed map[int64]Terms
}

func TestRandomHistoriesMatchAModelOfTheLedger(t *testing.T) {
	t.Parallel()
	for name, dsn := range map[string]func(testcluster.T) string{"sqlite": func(testcluster.T) string { return "" }, "postgres": testcluster.Postgres} {
		check := rapid.MakeCheck(func(t *rapid.T) {
			m := &ledgerModel{
				names: map[int64]string{}, wanted: map[int64]int{}, owed: map[int64]int64{}, usable: map[int64]int64{},
				putOff: map[int64]int{}, doomed: map[string]bool{}, shown: map[int64]Terms{}, filed: map[int64]Terms{},
			}
			m.site = newSite(t, dsn(t), func(o *Options) { o.Policy.Rate = historyRate })
			actions := []func(*rapid.T){
				m.reserve, m.reserve, m.reserve, m.wait, m.wait, m.wait, m.wait, m.release, m.releaseSome, m.extend, m.extend, m.runJob, m.runJob, m.queueJob,
				m.refund, m.tamper, m.outage, m.file, m.edit, m.decide, m.bookOutside, m.maintain, m.breakNodes, m.limit, m.blink,
			}
			for range 60 {
				// rapid favours small numbers, and would seldom reach the end of the list.
				actions[rapid.Uint64().Draw(t, "action")*2654435761%uint64(len(actions))](t)
				m.settle(t)
				m.check()
			}
			m.fake.silent = false
			m.settle(t)
			m.advance(200 * time.Hour)
			m.tick()
			m.check()
			m.balance(m.charged(), 0)
		})
		t.Run(name, func(t *testing.T) {
			dsn(t) // a skip inside rapid would only discard a case
			check(t)
		})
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

func (m *ledgerModel) request(t *rapid.T) Reservation {
	req := m.ask(rapid.IntRange(1, 5).Draw(t, "nodes"), seconds(t, 60*time.Hour)+7*time.Second)
	req.Start = m.now().Add(seconds(t, rapid.SampledFrom([]time.Duration{time.Hour, 80 * time.Hour}).Draw(t, "notice")))
	r, err := m.Request(ctx, alice, req)
	m.allowed(err)
	return r
}

func (m *ledgerModel) approve(id int64, a Approval) (Reservation, bool) {
	r, err := m.Approve(ctx, root, id, a)
	if m.allowed(err) {
		m.ids, m.names[id], m.wanted[id] = append(m.ids, id), r.SchedulerName, r.Nodes
	}
	return r, err == nil
}

func (m *ledgerModel) reserve(t *rapid.T) { m.approve(m.request(t).ID, Approval{}) }

func (m *ledgerModel) wait(t *rapid.T) { m.advance(seconds(t, 20*time.Hour)) }

func (m *ledgerModel) held(id int64) *scheduler.Reservation { return m.fake.find(m.names[id]) }

// advance polls around each moment at which time alone changes what is usable.
func (m *ledgerModel) advance(d time.Duration) {
	for until := m.now().Add(d); m.now().Before(until); {
		step := m.nextChange(until).Sub(m.now())
		before := m.usableNodes()
		if step > time.Second {
			m.accrue(step-time.Second, before, before)
			m.poll()
		}
		m.accrue(time.Second, before, nil)
		if m.now().Before(until) {
			m.poll()
		}
	}
}

func (m *ledgerModel) poll() {
	m.tick()
	m.follow()
}

// accrue lets time pass. Nodes that are found unusable at its end are free throughout.
func (m *ledgerModel) accrue(d time.Duration, before, after map[int64]int) {
	from, length := m.now(), map[int64]int64{}
	for _, id := range m.ids {
		if held := m.held(id); held != nil {
			length[id] = max(0, int64(earlier(held.End, from.Add(d)).Sub(later(held.Start, from)).Seconds()))
		}
	}
	m.skip(d)
	for _, j := range slices.Clone(m.fake.jobs) {
		if j.State == scheduler.Running && !j.End.After(m.now()) {
			m.fake.finishAt(j.End, j.ID)
		}
	}
	if after == nil {
		after = m.usableNodes()
	}
	for id, seconds := range length {
		paid := before[id]
		if held := m.held(id); !m.fake.silent && held.End.After(m.now()) {
			paid = min(paid, after[id])
		}
		m.usable[id] += int64(before[id]) * seconds
		m.owed[id] += int64(min(m.wanted[id], paid)) * seconds
	}
}

func (m *ledgerModel) release(t *rapid.T) {
	id, force := m.pick(t), rapid.Bool().Draw(t, "force")
	jobs := m.jobsOf(id)
	if !force && m.fake.silent && len(jobs) > 0 && !anyRunning(jobs) || slices.ContainsFunc(jobs, isPending) && m.putOff[id] > 0 {
		return // it would wait for the queue, which the model does not follow
	}
	force = force || m.fake.silent && slices.ContainsFunc(jobs, isPending)
	if !m.allowed(refusal(m.Release(ctx, alice, id, Release{Force: force}))) {
		return
	}
	for _, j := range jobs {
		m.doomed[j.ID] = m.doomed[j.ID] || force
	}
	if force || len(jobs) == 0 {
		delete(m.putOff, id)
	} else if m.wanted[id] > 0 {
		m.putOff[id] = m.wanted[id]
	}
	m.wanted[id] = 0
}

// follow has a release that waited begin or end.
func (m *ledgerModel) follow() {
	for id, nodes := range m.putOff {
		if !m.fake.silent && anyRunning(m.jobsOf(id)) {
			m.wanted[id] = nodes
		} else if !m.fake.silent {
			m.wanted[id] = 0
			delete(m.putOff, id)
		}
	}
}

func (m *ledgerModel) releaseSome(t *rapid.T) {
	if id := m.pick(t); m.putOff[id] == 0 && m.allowed(refusal(m.Release(ctx, alice, id, Release{Nodes: 1}))) {
		m.wanted[id] = min(m.wanted[id], len(m.held(id).Nodes)) - 1
	}
}

func (m *ledgerModel) extend(t *rapid.T) {
	m.allowed(refusal(m.Extend(ctx, alice, m.pick(t), Extension{By: seconds(t, 15*time.Hour)})))
}

func (m *ledgerModel) refund(t *rapid.T) {
	if amount := unit / 3; m.allowed(refusal(m.Refund(ctx, root, m.pick(t), amount, "a bad switch"))) {
		m.refunded += amount
	}
}

// tamper is an admin at the scheduler, behind Perch's back.
func (m *ledgerModel) tamper(t *rapid.T) {
	held := m.held(m.pick(t))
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
	m.term.began = earlier(m.term.began, m.now().Add(-time.Minute)) // so that no write waits for a former leader's
	m.tick()
	if m.fake.loseReply = false; m.fake.silent {
		m.silentAt = m.now()
	} else {
		m.tick()
	}
	m.follow()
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
	m.checkHarm()
	var live, inScheduler []string
	var toCome accounting.Amount
	var anyUnusable bool
	for _, id := range m.ids {
		r := m.get(id)
		if r.ChargedNodeSeconds > m.usable[id] {
			m.t.Fatalf("%d is charged %d node-seconds, of which %d were usable: %s", id, r.ChargedNodeSeconds, m.usable[id], m.history(id))
		}
		if r.ChargedNodeSeconds != m.owed[id] {
			m.t.Fatalf("%d is charged %d node-seconds, and owes %d: %s", id, r.ChargedNodeSeconds, m.owed[id], m.history(id))
		}
		if r.State.Live() {
			live, anyUnusable = append(live, r.SchedulerName), anyUnusable || r.Unusable != ""
		}
		if held := m.held(id); held != nil {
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
	if anyUnusable { // what is held for that time returns when it is over, or at midnight
		toCome = max(toCome, p.Held)
	}
	m.balance(m.charged(), toCome)
	for _, r := range m.fake.reservations {
		if strings.HasPrefix(r.Name, namePrefix) {
			inScheduler = append(inScheduler, r.Name)
			equal(m.site, "the users", r.Users, []string{"alice"})
		}
	}
	equal(m.site, "the scheduler's reservations", slices.Sorted(slices.Values(inScheduler)), slices.Sorted(slices.Values(live)))
}
