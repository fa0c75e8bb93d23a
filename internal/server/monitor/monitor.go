// Package monitor tells a site's monitoring and its load balancer how a server
// is doing: GET /metrics and GET /readyz. Neither names a user, a project or a job.
package monitor

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/singleflight"

	"perch/broker"
	"perch/internal/database"
	"perch/internal/server/secret"
)

// How long the database may take to answer: well within the time that a load balancer
// gives a probe, and Prometheus a scrape.
const (
	probeTimeout  = 2 * time.Second
	scrapeTimeout = 6 * time.Second
)

// Config is the "metrics" section of the configuration.
type Config struct {
	// Token, if set, must come with each scrape. It is not one of Perch's own
	// tokens, which expire, and cannot be checked while the database is down.
	Token secret.Value `yaml:"token"`
}

// Monitor watches one server process.
type Monitor struct {
	token  string
	log    *slog.Logger
	db     *database.DB
	broker *broker.Broker

	stopping atomic.Bool
	// queries lets concurrent callers share one query, since anyone may call.
	queries singleflight.Group

	meters
}

// New returns a Monitor that has seen nothing yet.
func New(c Config, db *database.DB, log *slog.Logger) (*Monitor, error) {
	token, err := c.Token.Reveal()
	if err != nil {
		return nil, fmt.Errorf("metrics.token: %w", err)
	}
	return &Monitor{token: token, db: db, log: log, meters: newMeters()}, nil
}

// Mount adds its routes to a router, and counts the requests to every route.
func (m *Monitor) Mount(router *echo.Echo, b *broker.Broker) {
	m.broker = b
	router.Pre(m.countRequest)
	router.GET("/metrics", m.serveMetrics)
	router.Match([]string{http.MethodGet, http.MethodHead}, "/readyz", m.serveReadiness)
}

var knownMethods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// countRequest labels by the route's pattern, so no client can add a series.
func (m *Monitor) countRequest(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began := time.Now()
		if err := next(c); err != nil {
			c.Error(err)
		}
		method, route, status := c.Request().Method, cmp.Or(c.Path(), "other"), c.Response().Status
		if status == http.StatusMethodNotAllowed || !slices.Contains(knownMethods, method) {
			method, route = "other", "other"
		}
		m.requestTimes.WithLabelValues(method, route).Observe(time.Since(began).Seconds())
		m.requests.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
		return nil
	}
}
