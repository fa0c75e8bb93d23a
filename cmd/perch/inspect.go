package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/inspect"
)

func init() { register(newInspectCommand, newKeptInspectionsCommand) }

func newInspectCommand() *cobra.Command {
	var task client.NewInspection
	var detach bool
	cmd := &cobra.Command{
		Use:   "inspect ID KIND",
		Short: "Inspect a job in a reservation, and keep the report with it",
		Long: `Have the server run one of the inspecting tools, as the job's owner, and keep the
report with the reservation. Only the owner and admins can read it, until the
owner shares it. The exit status is 1 if it has findings.

Without --job it takes the reservation's only running job or, if there is none
and the tool can, the bare nodes.`,
		Example: `  perch inspect 17 stack --job 4815
  perch inspect 17 deadlock --html hang.html
  perch inspect 17 preflight --options '{"program": "/home/alice/solver"}'`,
		GroupID:           groupReserve,
		Args:              takes(2, 2),
		ValidArgsFunction: completeInspect,
	}
	cmd.Flags().StringVarP(&task.Job, "job", "j", "", "inspect this `JOB`")
	cmd.Flags().StringVarP(&task.Ranks, "ranks", "r", "", "only these `RANKS`, as in 0-3,7")
	addTyped(cmd, &task.Options, typedObject, "options", "", "the tool's own options, as a `JSON` object")
	cmd.Flags().BoolVar(&detach, "detach", false, "print the inspection's id, and do not wait for it")
	out := newReportOutput(cmd, "")

	return onID(cmd, func(c *call, id client.ID) (err error) {
		task.Kind, out.kind = c.args[1], c.args[1]
		if err := out.check(); err != nil {
			return err
		}
		if kind, err := inspect.KindNamed(task.Kind); err == nil && task.Job == "" {
			if task.Job, err = c.onlyRunningJob(id, kind.OnPlace); err != nil {
				return err
			}
		}
		started, err := c.CreateInspection(c.ctx, id, task)
		if err != nil {
			return err
		}
		if detach {
			return c.print(started, func() { c.say("%d", started.ID) })
		}
		c.note("inspection %d; to see it again: perch inspection show %d", started.ID, started.ID)
		return c.showInspection(started.ID, out)
	})
}

func completeInspect(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if len(args) != 1 {
		return reservationIDs(client.StateActive)(cmd, args, typed)
	}
	for _, kind := range inspect.Kinds() {
		words = append(words, cobra.CompletionWithDesc(kind.Name, kind.Summary))
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

func typedObject(text string) (json.RawMessage, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New(`write a JSON object, as in '{"name": "value"}'`)
	}
	return json.RawMessage(text), nil
}

func (c *call) onlyRunningJob(id client.ID, noneWillDo bool) (string, error) {
	jobs, err := c.ListJobs(c.ctx, id, client.ListJobsParams{})
	if err != nil {
		return "", err
	}
	running := slices.DeleteFunc(jobs.Items, func(job client.Job) bool { return !job.End.IsZero() })
	if len(running) == 0 && noneWillDo {
		return "", nil
	}
	if len(running) != 1 {
		return "", fmt.Errorf("%d jobs were last seen running in reservation %d, so name one with --job\n  to see them: perch show %d", len(running), id, id)
	}
	return running[0].ID, nil
}

// showInspection waits for an inspection to finish, and shows its report.
func (c *call) showInspection(id client.ID, out *reportOutput) error {
	var latest *client.Inspection
	err := poll(c.ctx, time.Second, func() (_ bool, err error) {
		latest, err = c.GetInspection(c.ctx, id)
		return err == nil && latest.State != client.InspectionStateRunning, err
	})
	if err != nil {
		return err
	}
	if latest.State == client.InspectionStateFailed {
		return fmt.Errorf("inspection %d failed: %s", id, latest.Summary)
	}
	report, err := inspect.Load(bytes.NewReader(latest.Report))
	if err != nil {
		return err
	}
	return out.show(c.cmd, report)
}

func newKeptInspectionsCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "inspection",
		Short: "List, show and share the reports that are kept with a reservation",
		Example: `  perch inspection list 17
  perch inspection show 5 --html hang.html
  perch inspection share 5`,
		GroupID: groupReserve,
	}, newInspectionListCommand(), newInspectionShowCommand(), newInspectionShareCommand(), newInspectionAttachCommand())
}

var inspectionListing = listing[client.Inspection]{
	none:   "no inspections that you can read",
	header: []string{"ID", "KIND", "JOB", "OWNER", "STARTED", "STATE", "SUMMARY"},
	row: func(i client.Inspection) []string {
		return []string{fmt.Sprint(i.ID), i.Kind, i.Job, i.Owner, moment(i.StartedAt), string(i.State) + onlyIf(i.Shared, ", shared"), i.Summary}
	},
}

func newInspectionListCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:               "list RESERVATION",
		Short:             "List a reservation's inspections that you can read",
		Example:           "  perch inspection list 17",
		ValidArgsFunction: reservationIDs(),
	}
	limitFlag(cmd, &limit)
	return onID(cmd, func(c *call, id client.ID) error {
		found, more, err := collect(int(limit), func(cursor string, limit int) ([]client.Inspection, string, error) {
			page, err := c.ListInspections(c.ctx, id, client.ListInspectionsParams{Cursor: cursor, Limit: limit})
			if err != nil {
				return nil, "", err
			}
			return page.Items, page.Next, nil
		})
		if err != nil {
			return err
		}
		return inspectionListing.print(c, found, more)
	})
}

func newInspectionShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show INSPECTION",
		Short:   "Show an inspection's report, once it is done",
		Example: "  perch inspection show 5\n  perch inspection show 5 --save hang.json",
	}
	out := newReportOutput(cmd, "")
	return onID(cmd, func(c *call, id client.ID) error {
		if err := out.check(); err != nil {
			return err
		}
		return c.showInspection(id, out)
	})
}

func newInspectionShareCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:     "share INSPECTION",
		Short:   "Let the project read a report of yours",
		Long:    "Let all who can see the reservation read a report of yours. Look at it first: it\ncan hold arguments, paths and environment variables.",
		Example: "  perch inspection share 5\n  perch inspection share 5 --undo",
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "make it private again")
	return onID(cmd, func(c *call, id client.ID) error {
		changed, err := c.ShareInspection(c.ctx, id, client.ReportSharing{Shared: new(!undo)})
		if err != nil {
			return err
		}
		return c.printInspection(changed)
	})
}

// printInspection leaves the report out.
func (c *call) printInspection(i *client.Inspection) error {
	i.Report = nil
	return c.print(i, func() { c.table("", inspectionListing.rows([]client.Inspection{*i})) })
}

func newInspectionAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "attach RESERVATION FILE",
		Short:             "Keep a saved report with a reservation",
		Example:           "  perch stack --job 4815 --save hang.json\n  perch inspection attach 17 hang.json",
		Args:              takes(2, 2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	return onID(cmd, func(c *call, id client.ID) error {
		file, err := os.Open(c.args[1])
		if err != nil {
			return err
		}
		defer file.Close()
		report, err := inspect.Load(file)
		if err != nil {
			return fmt.Errorf("%s: %w", c.args[1], err)
		}
		kept, err := attachReport(c.ctx, c.Client, id, report)
		if err != nil {
			return err
		}
		return c.printInspection(kept)
	})
}

// attachReport keeps a report that was made here with a reservation.
func attachReport(ctx context.Context, c *client.Client, reservation client.ID, report *inspect.Report) (*client.Inspection, error) {
	encoded, err := json.Marshal(report)
	if err != nil {
		return nil, err
	}
	return c.AttachReport(ctx, reservation, client.Attachment{Report: encoded})
}
