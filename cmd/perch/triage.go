package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"perch/inspect"
	"perch/scheduler"
	"perch/scheduler/schedulers"
)

func init() { register(newTriageCommand) }

func newTriageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "triage [FILE... | JOB]",
		GroupID: groupInspect,
		Short:   "Find why a job failed, from its output and the scheduler's record",
		Long: `Find the root cause of a job's failure: its class, the first rank and node to
fail, the lines that prove it, and the next step. Give a job's id, its output
files (- is standard input), or both. All the files are taken as one job's.

Exits 0 if the job succeeded, and 1 if it failed or the output does not tell.`,
		Example: `  perch triage --job 4815
  perch triage relax.o70355 relax.e70355
  perch triage --job 4815 rsl.error.*
  ssh cluster cat old.out.gz | perch triage -
  perch triage --explain 0xc0000409`,
	}
	out := newReportOutput(cmd, "triage")
	flags := cmd.Flags()
	job := flags.StringP("job", "j", "", "read the output and record of this `JOB`")
	choice := flags.String("scheduler", "", "the scheduler's `TYPE`: slurm, pbs or local (default: detected)")
	rules := flags.StringArray("rules", nil, "also use the rules in this `FILE` or folder")
	status := flags.String("explain", "", "only say what this exit `CODE` or signal name means")
	completeWith(cmd, "scheduler", schedulers.Types)
	completeWith(cmd, "job", nil)
	notEmpty(cmd, "job")
	completeWith(cmd, "explain", nil)
	for _, other := range []string{"job", "json", "format", "html", "save"} {
		exclusive(cmd, "explain", other)
	}
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if *status != "" {
			return explainStatus(cmd, *status)
		}
		if err := out.check(); err != nil {
			return err
		}
		id := strings.TrimSpace(*job)
		if id == "" && len(files) == 1 && namesJob(files[0]) {
			id, files = files[0], nil
		}
		if id == "" && len(files) == 0 {
			return errors.New("name a job or its output: perch triage --job ID, or perch triage FILE")
		}
		var session scheduler.Inspector
		if id != "" {
			var err error
			if session, err = schedulers.ForJob(*choice, id); err != nil {
				return err
			}
		}
		input := inspect.TriageInput{Files: files, Rules: *rules}
		if slices.Contains(files, "-") {
			input.Stdin = inputOf(cmd)
		}
		report, err := inspect.Triage(cmd.Context(), session, id, input)
		if err != nil {
			return err
		}
		return out.show(cmd, report)
	}
	return cmd
}

func explainStatus(cmd *cobra.Command, status string) error {
	meaning, err := inspect.ExplainStatus(status)
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), meaning)
	}
	return err
}

// namesJob reports whether an argument is a job's id rather than a file.
func namesJob(argument string) bool {
	_, err := os.Stat(argument)
	return errors.Is(err, fs.ErrNotExist) && schedulers.IsBareJobID(argument)
}
