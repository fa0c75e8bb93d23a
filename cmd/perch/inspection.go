package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/inspect"
	"perch/internal/schedulers"
	"perch/scheduler"
)

// inspection holds the flags that all inspecting commands share: a target and
// an output. A command makes one with newInspection and ends with its run.
type inspection struct {
	target
	*reportOutput
	kind string
}

// newInspection gives cmd the shared flags that suit the kind.
func newInspection(cmd *cobra.Command, kind string) *inspection {
	described, err := inspect.KindNamed(kind)
	if err != nil {
		panic(err) // a command names a kind that is not built in
	}
	cmd.GroupID = groupInspect
	in := &inspection{kind: kind, reportOutput: newReportOutput(cmd, kind)}
	in.addFlags(cmd, described.OnPlace)
	return in
}

// run inspects the target with the kind's options, and shows the report.
func (in *inspection) run(cmd *cobra.Command, options any) error {
	if err := in.check(); err != nil {
		return err
	}
	request, session, err := in.request(cmd, in.kind, options)
	if err != nil {
		return err
	}
	report, err := inspect.Run(cmd.Context(), session, request)
	if err != nil {
		return err
	}
	return in.show(cmd, report)
}

// target is the flags that say what to inspect.
type target struct {
	job, reservation, ranks, scheduler string
	launcher                           int
	pids                               []string
	timeout                            time.Duration
}

func (t *target) addFlags(cmd *cobra.Command, onPlace bool) {
	flags := cmd.Flags()
	flags.StringVarP(&t.job, "job", "j", "", "inspect this `JOB`; JOB.STEP picks a Slurm step")
	flags.IntVar(&t.launcher, "launcher", 0, "inspect the ranks of the srun, mpirun or mpiexec with this `PID`")
	flags.StringArrayVarP(&t.pids, "pid", "p", nil, "inspect these `PIDS` on this host, as in 11,12")
	flags.StringVarP(&t.ranks, "ranks", "r", "", "only these `RANKS`, as in 0-3,7")
	durationFlag(cmd, &t.timeout, "timeout", inspect.DefaultTimeout, "wait this `DURATION` for the nodes")
	flags.StringVar(&t.scheduler, "scheduler", "", "the scheduler's `TYPE`: slurm, pbs or local (default: detected)")
	if onPlace {
		flags.StringVar(&t.reservation, "reservation", "", "use the nodes of the active reservation with this `ID`")
	}
	offer(cmd, "scheduler", schedulers.Types)
	for _, name := range []string{"job", "launcher", "pid", "ranks"} {
		offer(cmd, name, nil)
	}
}

// offer makes a flag complete to these words, and to no file names.
func offer(cmd *cobra.Command, flag string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// request builds the request, and opens the scheduler if it may be needed.
func (t *target) request(cmd *cobra.Command, kind string, options any) (request inspect.Request, session scheduler.Session, err error) {
	request = inspect.Request{Kind: kind, Job: strings.TrimSpace(t.job), Launcher: t.launcher, Ranks: t.ranks, Timeout: t.timeout}
	if request.PIDs, err = parsePIDs(t.pids); err != nil {
		return request, nil, err
	}
	if request.Options, err = json.Marshal(options); err != nil {
		return request, nil, err
	}
	if cmd.Context().Value(optionsOnly{}) != nil {
		return request, nil, ownOptions{request.Options}
	}
	if t.reservation != "" {
		if request.Place, err = reservationPlace(cmd, t.reservation); err != nil {
			return request, nil, err
		}
	}
	if request.Job != "" || request.Launcher != 0 || request.Place != nil {
		session, err = schedulers.ForJob(t.scheduler, request.Job)
	}
	return request, session, err
}

// reportOutput is the flags that say how to show a report.
type reportOutput struct {
	kind, format, html, save string
	json                     bool
}

// newReportOutput gives cmd the output flags. A kind's own formats are among
// the values of --format. The kind is empty if it is not known beforehand.
func newReportOutput(cmd *cobra.Command, kind string) *reportOutput {
	out := &reportOutput{kind: kind}
	flags := cmd.Flags()
	flags.BoolVar(&out.json, "json", false, "print JSON; the same as --format json")
	flags.StringVar(&out.format, "format", "text", "print in this `FORMAT`: "+strings.Join(inspect.Formats(kind), ", "))
	flags.StringVar(&out.html, "html", "", "also write a self-contained page to `FILE`")
	flags.StringVar(&out.save, "save", "", "also save the report as JSON in `FILE`, for perch view")
	exclusive(cmd, "json", "format")
	offer(cmd, "format", inspect.Formats(kind))
	return out
}

// check refuses bad flags before any work is done.
func (out *reportOutput) check() error {
	if formats := inspect.Formats(out.kind); out.kind != "" && !slices.Contains(formats, out.format) {
		return fmt.Errorf("--format %.40q is not one of %s", out.format, strings.Join(formats, ", "))
	}
	if out.html != "" && out.html == out.save {
		return errors.New("--html and --save need different files")
	}
	return nil
}

// show writes the files, prints the report, and returns the exit status. Each
// happens even if another fails, since an inspection may not be repeatable.
func (out *reportOutput) show(cmd *cobra.Command, report *inspect.Report) error {
	format := out.format
	if out.json {
		format = "json"
	}
	err := errors.Join(saveReport(out.save, report, "json"), saveReport(out.html, report, "html"), report.Write(cmd.OutOrStdout(), format))
	if err == nil && report.Troubled {
		return exitFindings
	}
	return err
}

// saveReport makes a new file readable by its owner alone: reports can hold secrets.
func saveReport(path string, report *inspect.Report, format string) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := report.Write(&content, format); err != nil {
		return err
	}
	if err := os.WriteFile(path, content.Bytes(), 0o600); err != nil {
		return fmt.Errorf("the report was not saved: %w", err)
	}
	return nil
}

// parsePIDs takes lists with commas, and with the white space that pgrep and pidof print.
func parsePIDs(lists []string) ([]int, error) {
	var pids []int
	for _, word := range typedNames(lists...) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("--pid: %.40q is not a PID; write them as in 11,12", word)
		}
		pids = append(pids, pid)
	}
	if len(lists) > 0 && len(pids) == 0 {
		return nil, errors.New("--pid names no process")
	}
	return pids, nil
}
