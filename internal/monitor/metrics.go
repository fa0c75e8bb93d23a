package monitor

import (
	"bytes"
	"crypto/subtle"
	"net/http"
	"runtime"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/procfs"

	"perch/broker"
)

func (m *Monitor) serveMetrics(c echo.Context) error {
	given := c.Request().Header.Get(echo.HeaderAuthorization)
	if m.token != "" && subtle.ConstantTimeCompare([]byte(given), []byte("Bearer "+m.token)) != 1 {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="perch metrics"`)
		return c.String(http.StatusUnauthorized, "send the configuration's metrics.token as a bearer token\n")
	}
	var text bytes.Buffer
	p := page{&text}
	m.requests.write(p, "perch_http_requests_total", "Requests answered.")
	m.requestTimes.write(p, "perch_http_request_duration_seconds", "Time taken to answer a request.")
	m.schedulerErrors.write(p, "perch_scheduler_errors_total", "Calls that the scheduler refused, or that failed.")
	m.schedulerTimes.write(p, "perch_scheduler_call_duration_seconds", "Time taken by the scheduler's commands for one call.")
	p.pulse(m.broker.Pulse())

	// An outage is when the rest is wanted most, so it leaves out only the census.
	census, err := ask(m, "census", scrapePatience, m.broker.Census)
	p.one(gauge, "perch_database_up", "Whether the database answered this scrape.", oneIf(err == nil))
	if err == nil {
		p.census(census)
	}
	if err := p.process(); err != nil {
		m.log.Debug("cannot read this process's figures", "error", err)
	}
	return c.Blob(http.StatusOK, contentType, text.Bytes())
}

func (p page) pulse(pulse broker.Pulse) {
	p.one(gauge, "perch_leader", "Whether this process runs the reconciler.", oneIf(pulse.Leading))
	p.many(counter, "perch_reconciler_ticks_total", "Passes of the reconciler in this process.", map[labels]float64{
		label("result", "ok"): float64(pulse.Successes), label("result", "failed"): float64(pulse.Failures),
	})
	p.one(gauge, "perch_reconciler_last_success_timestamp_seconds", "When this process last finished a pass; 0 if never.",
		float64(max(0, pulse.LastSuccess.Unix())))
}

func (p page) census(c broker.Census) {
	count := func(n int64) float64 { return float64(n) }
	p.many(gauge, "perch_reservations", "Reservations and requests on record.", by("state", c.Reservations, count))
	p.many(gauge, "perch_reserved_nodes", "Nodes of the reservations that are not over.", by("state", c.Nodes, count))
	p.many(gauge, "perch_inspections", "Inspections on record.", by("state", c.Inspections, count))
	p.one(gauge, "perch_report_bytes", "Size of the reports that are kept.", float64(c.ReportBytes))
	p.many(gauge, "perch_outbox_messages", "Notices that have yet to leave.",
		by("channel", c.Outbox, func(b broker.Backlog) float64 { return float64(b.Messages) }))
	p.many(gauge, "perch_outbox_oldest_age_seconds", "How long the oldest notice has waited.",
		by("channel", c.Outbox, func(b broker.Backlog) float64 { return b.Oldest.Seconds() }))
}

// process uses the names that Prometheus's clients do, which dashboards expect.
func (p page) process() error {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	p.one(gauge, "go_goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	p.one(gauge, "go_memstats_heap_inuse_bytes", "Heap that is in use.", float64(memory.HeapInuse))
	p.one(gauge, "process_start_time_seconds", "When the process started.", float64(started.Unix()))

	self, err := procfs.Self()
	if err != nil {
		return err
	}
	stat, err := self.Stat()
	if err != nil {
		return err
	}
	p.one(gauge, "process_resident_memory_bytes", "Resident memory.", float64(stat.ResidentMemory()))
	p.one(counter, "process_cpu_seconds_total", "User and system time.", stat.CPUTime())
	open, err := self.FileDescriptorsLen()
	if err == nil {
		p.one(gauge, "process_open_fds", "Open file descriptors.", float64(open))
	}
	return err
}

// started is not read from /proc/stat, which a hardened unit may hide.
var started = time.Now()

func by[K ~string, V any](name string, items map[K]V, value func(V) float64) map[labels]float64 {
	values := map[labels]float64{}
	for key, item := range items {
		values[label(name, string(key))] = value(item)
	}
	return values
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
