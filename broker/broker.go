// Package broker owns projects, policy, the life of a reservation, who may do
// what, the reconciler, the audit trail and the outbox. REST, the web pages,
// Slack and the CLI all reach a rule here and nowhere else. It knows nothing
// of HTTP, Slack or any scheduler's syntax.
//
// A method that changes something writes only its intent, in one transaction.
// Run then brings the scheduler into line with it.
package broker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"perch/broker/internal/policy"
	"perch/internal/database"
	"perch/scheduler"
)

// Policy is the configuration's "policy" section.
type Policy = policy.Policy

// DefaultPolicy is the policy of a site that has set nothing.
func DefaultPolicy() Policy { return policy.Default() }

// Options is what a Broker is made from.
type Options struct {
	DB        *database.DB
	Scheduler scheduler.Operator
	// Historian is the same scheduler, if it tells of its past.
	Historian scheduler.Historian
	// Partition is where nodes come from unless a request names one of the
	// policy's partition_rates. Empty is the scheduler's default.
	Partition string
	// QOS is the quality of service that jobs in reservations ask for, if any.
	QOS       string
	Admins    []string
	Policy    Policy
	Reminders Reminders
	Reports   Reports
	// Channels names the ways in which notices are delivered. The outbox gets
	// a copy of each notice for each.
	Channels  []string
	Inspector Inspector
	// HasAccount reports whether a Unix account exists. Nil takes every name for one.
	HasAccount func(ctx context.Context, name string) (bool, error)

	Poll time.Duration    // how often the scheduler is read; zero is DefaultPoll
	Now  func() time.Time // nil is time.Now
	Log  *slog.Logger     // nil is slog.Default
}

// DefaultPoll is a load that a large controller does not notice. It bounds how
// late Perch learns of what it did not do itself.
const DefaultPoll = 10 * time.Second

// Broker is safe for concurrent use, and several may share one database.
type Broker struct {
	db         *database.DB
	scheduler  scheduler.Operator
	historian  scheduler.Historian
	partition  string
	qos        string
	admins     []string
	policy     Policy
	reminders  Reminders
	reports    Reports
	channels   []string
	couriers   []Courier
	poll       time.Duration
	clock      func() time.Time
	hasAccount func(ctx context.Context, name string) (bool, error)
	log        *slog.Logger

	wake        chan struct{}
	lastLook    lastLook
	pulse       pulse
	term        term
	knownLimits sync.Map // of limitsKey to limitsRead
	limitChecks chan struct{}
	jobChecks   chan struct{}
	inspections inspectionRunner
	// sent holds the messages that have left, and are not yet out of the outbox.
	sent sync.Map
	// lacking holds the partitions whose absence has been logged.
	lacking sync.Map
}

// New checks the settings and returns a Broker. Call Run to drive the scheduler.
func New(o Options) (*Broker, error) {
	if err := errors.Join(o.Policy.Validate(), o.Reminders.Validate()); err != nil {
		return nil, err
	}
	b := &Broker{
		db: o.DB, scheduler: o.Scheduler, historian: o.Historian, partition: o.Partition, qos: o.QOS, admins: o.Admins,
		policy: o.Policy, reminders: o.Reminders, reports: o.Reports, channels: o.Channels,
		poll: cmp.Or(o.Poll, DefaultPoll), clock: o.Now, hasAccount: o.HasAccount, log: cmp.Or(o.Log, slog.Default()),
		wake:        make(chan struct{}, 1),
		lastLook:    lastLook{turn: make(chan struct{}, 1)},
		limitChecks: make(chan struct{}, maxJobChecks),
		jobChecks:   make(chan struct{}, maxJobChecks),
		inspections: inspectionRunner{inspect: o.Inspector, running: new(sync.WaitGroup)},
	}
	b.inspections.ctx, b.inspections.stop = context.WithCancel(context.Background())
	if b.clock == nil {
		b.clock = time.Now
	}
	if b.hasAccount == nil {
		b.hasAccount = func(context.Context, string) (bool, error) { return true, nil }
	}
	return b, nil
}

// Policy returns the site's rules, for showing them.
func (b *Broker) Policy() Policy { return b.policy }

// now is in whole seconds, as everything that is stored or charged is.
func (b *Broker) now() time.Time { return wholeSecond(b.clock()) }

func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
