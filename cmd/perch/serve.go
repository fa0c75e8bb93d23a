package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/spf13/cobra"

	"perch/api"
	"perch/broker"
	"perch/inspect"
	"perch/internal/admin/setup"
	"perch/internal/database"
	"perch/internal/server/accounts"
	"perch/internal/server/config"
	"perch/internal/server/listen"
	"perch/internal/server/monitor"
	"perch/internal/server/signin"
	"perch/scheduler"
	"perch/scheduler/schedulers"
)

func init() { register(newServeCommand) }

// configUsage describes --config.
const configUsage = "the server's configuration `FILE` (default " + config.InstalledFile + ", if it exists)"

func newServeCommand() *cobra.Command {
	var file string
	var sample, checkOnly bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the REST service, and keep the scheduler's reservations in line with it.
It needs no root: only the scheduler's operator role. It logs to standard error.
SIGTERM lets running requests finish; reservations outlive the server.`,
		Example: `  perch serve --sample-config > perch.yaml
  perch serve --config perch.yaml`,
		GroupID: groupServer,
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if sample {
				_, err := fmt.Fprint(cmd.OutOrStdout(), config.Sample)
				return err
			}
			settings, err := config.Load(file)
			if err != nil {
				return err
			} else if checkOnly {
				return checkSettings(&call{cmd: cmd, ctx: cmd.Context()}, file, settings)
			}
			return serve(cmd.Context(), settings, settings.Log.To(cmd.ErrOrStderr()))
		},
	}
	cmd.Flags().StringVarP(&file, "config", "c", "", configUsage)
	cmd.Flags().BoolVar(&sample, "sample-config", false, "print a configuration that explains every key, and exit")
	cmd.Flags().BoolVar(&checkOnly, "check", false, "only check the configuration, and the files that it names")
	return cmd
}

// checkSettings goes as far as it can without the database and the scheduler.
func checkSettings(c *call, file string, settings config.Config) error {
	if config.Find(file) == "" {
		c.note("warning: there is no %s, so the defaults were checked; name another file with --config", config.InstalledFile)
	}
	for _, warning := range warningsOf(c.ctx, settings) {
		c.note("warning: %s", warning)
	}
	unset, err := settings.CheckFiles()
	for _, name := range unset {
		c.note("warning: %s is not set here; the server needs it", name)
	}
	return err
}

// warningsOf says what works in a configuration, but most likely not as meant.
func warningsOf(ctx context.Context, settings config.Config) (warnings []string) {
	if missing, _ := accounts.Missing(ctx, settings.Admins); settings.SignIn.RequireAccount { // sign-in reports a failure
		for _, admin := range missing {
			warnings = append(warnings, "the admin "+admin+" is not a Unix account on this host, and so cannot sign in")
		}
	}
	if warning := settings.OIDC.Warning(); warning != "" {
		warnings = append(warnings, warning)
	}
	// Only an installed server goes through sudo, and so depends on that file.
	batch, err := settings.BatchSystem()
	if err != nil || settings.DataDir != config.InstalledDataDir || os.Geteuid() == 0 {
		return warnings
	}
	if missing, err := setup.MissingEnvironment(batch.Environ()); err != nil {
		warnings = append(warnings, err.Error())
	} else if len(missing) > 0 {
		warnings = append(warnings, "inspections read "+setup.EnvironmentFile+" and not this configuration; add there: "+strings.Join(missing, " and "))
	}
	return warnings
}

// clock is the time by which the server decides and charges.
var clock = time.Now

// site is the parts of a running server.
type site struct {
	config config.Config
	log    *slog.Logger
	// url is where users reach it.
	url      *url.URL
	db       *database.DB
	broker   *broker.Broker
	gate     *signin.Gate
	accounts *accounts.Registry
	router   *echo.Echo
	monitor  *monitor.Monitor
	// workers run beside the listeners, until the last request is answered.
	workers []func(context.Context)
}

// siteParts add routes and workers once the broker and the API exist. A part's
// file appends to it from init.
var siteParts []func(context.Context, *site) error

func serve(ctx context.Context, settings config.Config, log *slog.Logger) error {
	listeners, err := listen.Open(settings.Config, log)
	if err != nil {
		return err
	}
	defer listeners.Close()
	s := &site{config: settings, log: log}
	if s.db, err = settings.OpenDatabase(ctx); err != nil {
		return err
	}
	defer s.db.Close()
	if settings.Database.IsSet() && database.HasSQLite(settings.DataDir) {
		log.Warn(`data_dir holds a SQLite database, which is not used; to bring its data over, stop and run "perch move-database"`)
	}
	if err := s.assemble(ctx, listeners.Address()); err != nil {
		return err
	}

	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	for _, work := range s.workers {
		workers.Go(func() { work(working) })
	}
	err = listeners.Serve(s.untilDrained(ctx), s.router, log)
	stop()
	workers.Wait()
	log.Info("stopped")
	return err
}

// untilDrained returns a context that ends shutdown_delay after ctx does.
func (s *site) untilDrained(ctx context.Context) context.Context {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		s.monitor.Stopping()
		s.log.Info("stopping", "delay", s.config.ShutdownDelay.Duration())
		time.AfterFunc(s.config.ShutdownDelay.Duration(), stop)
	})
	return serving
}

func (s *site) assemble(ctx context.Context, address string) error {
	batch, err := s.config.BatchSystemOf(ctx, s.db)
	if err != nil {
		return err
	}
	for _, warning := range warningsOf(ctx, s.config) {
		s.log.Warn(warning)
	}
	var hasAccount func(context.Context, string) (bool, error)
	if s.accounts = s.config.Accounts(s.db, clock); s.accounts != nil {
		hasAccount = s.accounts.IsOpen
		s.workers = append(s.workers, func(ctx context.Context) { s.accounts.Run(ctx, s.log) })
	}
	backend, err := schedulers.Open(batch)
	if err != nil {
		return err
	}
	if s.monitor, err = monitor.New(s.config.Metrics, s.db, s.log); err != nil {
		return err
	}
	historian, _ := backend.(scheduler.Historian)
	s.broker, err = broker.New(broker.Options{
		DB: s.db, Scheduler: s.monitor.Time(backend), Historian: historian, Partition: batch.Partition, QOS: batch.QOS, Admins: s.config.Admins,
		Policy: s.config.Policy, Reminders: s.config.Reminders, Reports: s.config.Reports, Poll: s.config.Poll.Duration(),
		Inspector: inspect.Delegate{Environ: batch.Environ()}.Run, Channels: s.config.Notify.Channels(), Log: s.log, Now: clock,
		HasAccount: hasAccount,
	})
	if err != nil {
		return err
	}
	if err := config.NoteBatchSystem(ctx, s.db, batch.Type); err != nil {
		return err
	}
	s.workers = append(s.workers, s.broker.Run)

	var hosts []string
	if s.url, hosts, err = ownAddresses(s.config, address); err != nil {
		return err
	}
	s.gate = signin.NewGate(s.db, s.config.SignIn, hosts, clock)
	s.gate.Tokens.Accounts = s.accounts
	s.router, err = api.New(api.Options{
		Broker: s.broker, Gate: s.gate, URL: s.url.String(), Scheduler: batch, Limits: s.config.Limits, Log: s.log, Now: clock,
		Contacts: s.contacts(), HasSlack: s.config.Notify.Slack.On(),
	})
	if err != nil {
		return err
	}
	s.monitor.Mount(s.router, s.broker)
	for _, add := range siteParts {
		if err := add(ctx, s); err != nil {
			return err
		}
	}
	s.log.Info("serving", "url", s.url.String(), "listen", address, "socket", s.config.Socket, "scheduler", batch.Type, "admins", s.config.Admins)
	return nil
}

// ownAddresses returns the server's URL, and every host and port by which a
// client can mean this server and no other.
func ownAddresses(settings config.Config, bound string) (*url.URL, []string, error) {
	host, _, _ := net.SplitHostPort(settings.Listen) // checked on loading
	_, port, _ := net.SplitHostPort(bound)
	names := []string{host}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		name, err := os.Hostname()
		if err != nil {
			return nil, nil, err
		}
		names = []string{name}
	} else if listen.IsLoopback(host) {
		names = append(names, "localhost", "127.0.0.1")
	}
	var hosts []string
	for _, name := range names {
		hosts = append(hosts, net.JoinHostPort(strings.ToLower(name), port))
	}
	own := &url.URL{Scheme: "http", Host: hosts[0]}
	if settings.TLS.On() {
		own.Scheme = "https"
	}
	if settings.URL != "" {
		var err error
		if own, err = url.Parse(settings.URL); err != nil {
			return nil, nil, err
		}
		hosts = append(hosts, signin.Audience(own))
	}
	return own, slices.Compact(slices.Sorted(slices.Values(hosts))), nil
}
