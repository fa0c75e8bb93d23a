package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// readiness is the answer of /readyz.
type readiness struct {
	// Status is "ready", "no_database" or "stopping".
	Status string `json:"status"`
	Leader bool   `json:"leader"`
	// Reconciler is "ok" or "failing" on the leader, and otherwise "standby".
	Reconciler string `json:"reconciler"`
}

// Stopping makes /readyz fail from now on, so that a load balancer sends no more requests.
func (m *Monitor) Stopping() { m.stopping.Store(true) }

// serveReadiness stays ready while the scheduler is down. Every replica would
// fail alike, and users could then not even release, which stops their charge.
func (m *Monitor) serveReadiness(c echo.Context) error {
	health := m.broker.Reconciler.Health()
	answer, status := readiness{Status: "ready", Leader: health.Leading, Reconciler: "standby"}, http.StatusOK
	if health.Leading && health.Failing {
		answer.Reconciler = "failing"
	} else if health.Leading {
		answer.Reconciler = "ok"
	}
	if m.stopping.Load() {
		answer.Status, status = "stopping", http.StatusServiceUnavailable
	} else if _, err := sharedQuery(m, "ping", probeTimeout, m.ping); err != nil {
		answer.Status, status = "no_database", http.StatusServiceUnavailable
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.JSON(status, answer)
}

func (m *Monitor) ping(ctx context.Context) (count int64, err error) {
	err = m.db.Read(ctx).Raw("SELECT count(*) FROM migrations").Scan(&count).Error
	return count, err
}

// sharedQuery runs a query, or joins the one of that name that is running.
func sharedQuery[T any](m *Monitor, name string, timeout time.Duration, query func(context.Context) (T, error)) (T, error) {
	answer, err, _ := m.queries.Do(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		answer, err := query(ctx)
		if err != nil {
			m.log.Warn("the database does not answer", "error", err)
		}
		return answer, err
	})
	return answer.(T), err
}
