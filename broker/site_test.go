package broker

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/internal/database"
	"perch/internal/wording"
	"perch/test/testcluster"
)

// The project csc000 has 1,000 node-hours, the members alice and bob, and the
// lead lena. carol belongs to nothing.
var (
	root  = Actor{Name: "root", Via: "test"}
	alice = Actor{Name: "alice", Via: "test"}
	bob   = Actor{Name: "bob", Via: "test"}
	lena  = Actor{Name: "lena", Via: "test"}
	carol = Actor{Name: "carol", Via: "test"}

	// epoch is a Monday.
	epoch = time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)
	ctx   = context.Background()
)

const unit = accounting.Unit

// failer is what both testing and rapid provide.
type failer interface {
	testcluster.T
	Errorf(format string, args ...any)
}

// site is a broker with a fake scheduler of 8 nodes, a clock that only the test
// moves, and a reconciler that only the test runs.
type site struct {
	*Broker
	t       failer
	fake    *fakeScheduler
	options Options
	lease   *database.Lease
	elapsed atomic.Int64
}

func noLeadTime(o *Options) { o.Policy.LeadTime = policy.LeadTime{} }

// onBoth runs a test on SQLite and on PostgreSQL, with no lead time unless an option sets one.
func onBoth(t *testing.T, test func(*site), options ...func(*Options)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(newSite(t, "", options...)) })
	t.Run("postgres", func(t *testing.T) { test(newSite(t, testcluster.Postgres(t), options...)) })
}

func newSite(t failer, dsn string, options ...func(*Options)) *site {
	s := &site{t: t}
	now := func() time.Time { return epoch.Add(time.Duration(s.elapsed.Load())) }
	db, err := database.Open(ctx, testcluster.Dir(t), dsn)
	s.ok(err)
	t.Cleanup(func() { s.lease.Close(); db.Close() })

	s.fake = newFake(8, now)
	s.options = Options{DB: db, Scheduler: s.fake, Admins: []string{"root"}, Policy: DefaultPolicy(), Reminders: DefaultReminders(),
		Channels: []string{"test"}, Now: now, Log: slog.New(slog.DiscardHandler)}
	s.options.Policy.TimeZone.Location = time.UTC
	noLeadTime(&s.options)
	for _, option := range options {
		option(&s.options)
	}
	s.restart()
	_, err = s.CreateProject(ctx, root, NewProject{Handle: "csc000", Members: []string{"alice", "bob"}, Leads: []string{"lena"}})
	s.ok(err)
	_, err = s.Grant(ctx, root, "csc000", 1000*unit, "")
	s.ok(err)
	return s
}

// restart forgets all but the database.
func (s *site) restart() {
	var err error
	s.Broker, err = New(s.options)
	s.ok(err)
	if s.lease != nil {
		s.lease.Close()
	}
	testcluster.Eventually(s.t, "it leads", func() bool {
		s.lease, err = s.db.Lead(ctx)
		return err == nil && s.lease != nil
	})
	s.term = term{began: s.now()}
}

func (s *site) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("unexpected: %v", err)
	}
}

func (s *site) must(r Reservation, err error) Reservation {
	s.t.Helper()
	s.ok(err)
	return r
}

// refusal picks the error out of a call's results.
func refusal[T any](_ T, err error) error { return err }

// refused wants a refusal with that code, whose text has the fragments.
func (s *site) refused(err error, code string, fragments ...string) Refusal {
	s.t.Helper()
	r, is := errors.AsType[*Refusal](err)
	if !is || r.Code != code {
		s.t.Fatalf("got %#v, want a refusal with the code %s", err, code)
	}
	s.contains(r.Error()+"\n  "+wording.NextStep(r.Next).Terminal, fragments...)
	return *r
}

func (s *site) contains(text string, fragments ...string) {
	s.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			s.t.Errorf("%q lacks %q", text, fragment)
		}
	}
}

func equal[T any](s *site, what string, got, want T) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func (s *site) tick() {
	s.t.Helper()
	if _, err := s.reconcile(ctx, s.lease); !errors.Is(err, errTimedOut) {
		s.ok(err)
	}
}

// skip lets time pass unwatched, and pass then runs the reconciler.
func (s *site) skip(d time.Duration) { s.elapsed.Add(int64(d)) }

func (s *site) pass(d time.Duration) {
	s.t.Helper()
	s.skip(d)
	s.tick()
}

// ask is a request that starts in an hour.
func (s *site) ask(nodes int, length time.Duration) Request {
	return Request{Project: "csc000", Nodes: nodes, Start: s.now().Add(time.Hour), Duration: length}
}

func (s *site) pending(nodes int, length time.Duration) int64 {
	s.t.Helper()
	return s.must(s.Request(ctx, alice, s.ask(nodes, length))).ID
}

func (s *site) scheduled(nodes int, length time.Duration) Reservation {
	s.t.Helper()
	r := s.must(s.Approve(ctx, root, s.pending(nodes, length), Approval{}))
	s.tick()
	return s.want(r.ID, Scheduled)
}

// active returns one of alice's that has just begun.
func (s *site) active(nodes int, length time.Duration) Reservation {
	s.t.Helper()
	r := s.scheduled(nodes, length)
	s.pass(time.Hour)
	return s.want(r.ID, Active)
}

func (s *site) get(id int64) Reservation {
	s.t.Helper()
	return s.must(s.Reservation(ctx, root, id))
}

func (s *site) want(id int64, state State) Reservation {
	s.t.Helper()
	r := s.get(id)
	equal(s, "the state", r.State, state)
	return r
}

// balance wants these amounts, and a ledger whose entries add up to its balances.
func (s *site) balance(charged, held accounting.Amount) {
	s.t.Helper()
	p, err := s.Project(ctx, root, "csc000")
	s.ok(err)
	equal(s, "charged and held", []accounting.Amount{p.Charged, p.Held}, []accounting.Amount{charged, held})

	var sums accounting.Balance
	s.ok(s.db.Read(ctx).Raw(`SELECT
		CAST(SUM(CASE WHEN kind IN ('grant', 'adjustment') THEN amount ELSE 0 END) AS BIGINT) AS granted,
		CAST(SUM(CASE kind WHEN 'charge' THEN amount WHEN 'refund' THEN -amount ELSE 0 END) AS BIGINT) AS charged,
		CAST(SUM(CASE kind WHEN 'hold' THEN amount ELSE 0 END) AS BIGINT) AS held
		FROM ledger_entries WHERE project = 'csc000'`).Scan(&sums).Error)
	stored, err := accounting.In(s.db.Read(ctx)).Balance("csc000")
	s.ok(err)
	equal(s, "the stored balance", stored, sums)
	equal(s, "the ledger's disagreements", s.disagreements(), "")
}

// notices empties the outbox, and returns "kind>recipient" for each message.
func (s *site) notices() string {
	s.t.Helper()
	var rows []message
	s.ok(s.db.Read(ctx).Order("id").Find(&rows).Error)
	s.ok(s.db.Read(ctx).Exec("DELETE FROM outbox").Error)
	var all []string
	for _, m := range rows {
		all = append(all, string(m.Kind)+">"+m.Recipient)
	}
	return strings.Join(all, " ")
}

// history is "actor:action" for each of a reservation's events, oldest first.
func (s *site) history(id int64) string {
	s.t.Helper()
	events, _, err := s.Events(ctx, root, EventFilter{Reservation: id}, Page{})
	s.ok(err)
	var line string
	for _, e := range events {
		line = e.Actor + ":" + e.Action + " " + line
	}
	return strings.TrimSpace(line)
}
