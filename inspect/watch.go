package inspect

import (
	"cmp"
	"context"
	"errors"
	"html/template"
	"io"
	"time"

	"perch/inspect/internal/agent"
	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/hangreport"
	"perch/inspect/internal/process/watch"
	"perch/inspect/internal/report/page"
	"perch/inspect/internal/report/rankset"
	"perch/scheduler"
)

// WatchOptions are the options of the kind "watch".
type WatchOptions struct {
	// IntervalSeconds is the pause between samples. Zero means 2.
	IntervalSeconds float64 `json:"interval_seconds,omitempty"`
	// DurationSeconds is how long to watch. Zero means no limit for Watch, and 10 for Run.
	DurationSeconds float64 `json:"duration_seconds,omitempty"`
	// PatienceSeconds is how long a rank may stay in one MPI call before the
	// job is checked for a deadlock, and the time between checks. Zero means 30.
	PatienceSeconds float64 `json:"patience_seconds,omitempty"`
	// UntilHang stops at a hang, and adds a full report of it.
	UntilHang bool `json:"until_hang,omitempty"`
	// Suspected counts the verdict "suspected" as a hang, besides "deadlocked".
	Suspected bool `json:"suspected,omitempty"`
}

// shortestInterval is long enough to measure a rank's use of CPU.
const shortestInterval = 100 * time.Millisecond

// Check bounds the times.
func (o WatchOptions) Check() error {
	const longest = 30 * 24 * 3600
	switch {
	case min(o.DurationSeconds, o.PatienceSeconds, o.IntervalSeconds) < 0 || max(o.DurationSeconds, o.PatienceSeconds, o.IntervalSeconds) > longest:
		return errors.New("the times of a watch must be from 0 to 30 days")
	case o.IntervalSeconds != 0 && o.IntervalSeconds < shortestInterval.Seconds():
		return errors.New("samples must be at least 100ms apart")
	}
	return nil
}

// watched is the report of perch watch.
type watched struct {
	*watch.Result
	// Full is the kind "report", taken when the job hung.
	Full *Report `json:"full_report,omitempty"`
}

func (r *watched) WriteText(w io.Writer) {
	r.Result.WriteText(w)
	if r.Full != nil {
		r.Full.body.WriteText(w)
	}
}

var sampleTask = agent.NewTask("watch", agent.NeedRanks, watch.Take)

func init() {
	register(kind[WatchOptions, *watched]{
		Kind: Kind{Name: "watch", Summary: "Follow the ranks' activity, progress and memory"},
		run:  runWatch,
		html: page.Body{
			Template: watch.HTML + `{{with .Full}}<h2>At the hang</h2>{{body .}}{{end}}`,
			Funcs:    template.FuncMap{"body": (*Report).bodyHTML}, Style: watch.Style,
		},
	})
}

// Watch is Run for the kind "watch", which also passes each sample to
// progress. When ctx ends it returns the last one.
func Watch(ctx context.Context, session scheduler.Inspector, request Request, progress func(*Report)) (*Report, error) {
	in, err := begin(session, request)
	if err != nil {
		return nil, err
	}
	in.progress = progress
	return in.report(ctx, request.Kind, request.Options)
}

type watcher struct {
	WatchOptions
	in      *inspection
	tracker *watch.Tracker
	latest  *watch.Result
	// The latest deadlock check.
	checkedAt time.Time
	check     string
	hung      bool
}

func runWatch(ctx context.Context, in *inspection, options WatchOptions) (*watched, error) {
	if in.progress == nil {
		options.DurationSeconds = cmp.Or(options.DurationSeconds, 10)
	}
	w := &watcher{WatchOptions: options, in: in, tracker: watch.NewTracker(time.Now())}
	// A busy scheduler may fail to start the agents now and then.
	const maxFailures = 3
	for failures := 0; ; {
		switch err := w.sample(ctx); {
		case err == nil:
			failures = 0
		case w.latest == nil:
			return nil, err
		case ctx.Err() != nil:
		case errors.Is(err, agent.ErrRanksEnded) || in.JobHasEnded(ctx):
			w.latest.Ended = true
			in.ForgetAllFailures()
			return &watched{Result: w.latest}, nil
		case failures == maxFailures:
			in.Skip(in.Ranks(), "the watch gave up: "+err.Error())
			return &watched{Result: w.latest}, nil
		default:
			failures++
		}
		if w.hung && w.UntilHang {
			return w.fullReport(ctx), nil
		}
		if !w.pause(ctx) {
			return &watched{Result: w.latest}, nil
		}
	}
}

// pause shows the latest sample, and reports whether to take another.
func (w *watcher) pause(ctx context.Context) bool {
	if ctx.Err() != nil || w.DurationSeconds > 0 && w.latest.Seconds >= w.DurationSeconds {
		return false
	}
	if w.in.progress != nil {
		w.in.progress(w.in.wrap("watch", &watched{Result: w.latest}))
	}
	// Each sample is a job step, and Slurm allows a job 40,000: a long watch must
	// leave some for the job itself.
	const samplesPerDoubling = 2000
	interval := seconds(cmp.Or(w.IntervalSeconds, 2))
	if w.in.Job != "" {
		interval <<= w.latest.Samples / samplesPerDoubling
	}
	if w.DurationSeconds > 0 {
		interval = min(interval, max(seconds(w.DurationSeconds-w.latest.Seconds), shortestInterval))
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(interval):
		return true
	}
}

// sample looks at the job and, if a rank has waited for long, checks for a deadlock.
func (w *watcher) sample(ctx context.Context) error {
	if err := w.measure(ctx); err != nil {
		return err
	}
	patience := seconds(cmp.Or(w.PatienceSeconds, 30))
	if seconds(w.latest.LongestWait) < patience {
		w.check, w.hung = "", false
	} else if time.Since(w.checkedAt) >= patience {
		if w.checkForDeadlock(ctx); w.hung {
			// The last rank may have joined the deadlock since the sample above.
			_ = w.measure(ctx) // if this fails, the earlier sample stands
		}
	}
	w.latest.Check, w.latest.Hung = w.check, w.hung
	return nil
}

func (w *watcher) measure(ctx context.Context) error {
	in, alive := w.in, false
	var seen rankset.Builder
	err := sampleTask.Gather(ctx, in.Coordinator, struct{}{}, func(name string, sample watch.NodeSample) {
		w.tracker.Add(time.Now(), sample)
		for _, s := range sample.Ranks {
			seen.Add(s.Rank)
		}
		alive = alive || sample.Alive()
		in.ForgetFailure(name)
		if sample.StackError != "" {
			in.Remark("MPI calls cannot be seen on some ranks: %s", sample.StackError)
		}
	})
	if err != nil && !errors.Is(err, agent.ErrRanksEnded) {
		return err
	}
	expected, ended, err := in.Recount(ctx, seen.Set(), alive)
	if err != nil {
		return err
	}
	w.latest = w.tracker.Close(time.Now(), expected, ended)
	// A deadlock check must know of ranks that have died since the watch began.
	in.SetEnded(w.latest.RanksThatAre(watch.Ended))
	return nil
}

// checkForDeadlock leaves the verdict to the kind "deadlock": samples alone
// cannot tell a hang from a loop of calls.
func (w *watcher) checkForDeadlock(ctx context.Context) {
	report, err := w.in.report(ctx, "deadlock", nil)
	w.checkedAt = time.Now()
	switch {
	case ctx.Err() != nil:
	case err != nil:
		w.check, w.hung = "unknown: "+err.Error(), false
	default:
		verdict := report.body.(*hangreport.Deadlock).Verdict
		w.check, w.hung = report.Headline, verdict == hang.Deadlocked || verdict == hang.Suspected && w.Suspected
	}
}

func (w *watcher) fullReport(ctx context.Context) *watched {
	full, err := runFullReport(ctx, w.in, struct{}{})
	if err != nil {
		w.in.Remark("the full report failed: %v", err)
		return &watched{Result: w.latest}
	}
	return &watched{w.latest, newReport("report", full, w.in.Environment.Env...)}
}
