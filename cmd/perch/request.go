package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
)

func init() { register(newRequestCommand, newEditCommand) }

const earliest = "earliest"

func newRequestCommand() *cobra.Command {
	var request client.NewReservation
	var start string
	cmd := &cobra.Command{
		Use:   "request",
		Short: "Ask for nodes at a time",
		Long: `Ask for nodes. An admin approves or denies the request, unless the site lets
small ones through. The project pays from the start until you release them, used
or not.

` + timesHelp,
		Example: `  perch request --project csc000 --nodes 100 --start "2027-03-03 09:00" --duration 8h
  perch request --tasks 3600 --start earliest --duration 1-00 --users bob --reason "hang at scale"`,
		GroupID: groupReserve,
		Args:    takes(0, 0),
	}
	flags := cmd.Flags()
	projectFlag(cmd, &request.Project, "the `PROJECT` that pays (default: your only one)")
	sizeFlags(cmd, &request.Nodes, &request.Tasks, &request.Partition)
	flags.StringVar(&start, "start", "", "the `TIME` at which it starts, or earliest")
	endFlags(cmd, &request.End, &request.Duration)
	flags.StringArrayVar(&request.Users, "users", nil, "other `USERS` who may run jobs in it, as in bob,carol")
	flags.StringVar(&request.Reason, "reason", "", "`TEXT` that tells the admins why")
	settingFlags(cmd, &request.Program, &request.WatchHangs, &request.AutoRelease)
	flags.StringVar(&request.Owner, "for", "", "admins: ask on behalf of this `USER`")
	waiverFlag(cmd, &request.WaiveLeadTime)
	offer(cmd, "start", []string{earliest, "now"})
	needs(cmd, "start")
	repeatable(cmd)
	patience := waitFlag(cmd)

	return calling(cmd, func(c *call) (err error) {
		if request.End.IsZero() && request.Duration == "" {
			return errors.New("say how long: give --duration or --end")
		}
		request.Users = typedNames(request.Users...)
		if request.Project, err = c.ownProject(request.Project); err != nil {
			return err
		}
		if err := setStart(&request, start); err != nil {
			return err
		}
		made, err := c.CreateReservation(client.WithoutWaiting(c.ctx), request)
		if err != nil {
			return offerQueue(hintAtEarliest(err), request)
		}
		return c.outcome(made, "", *patience)
	})
}

func sizeFlags(cmd *cobra.Command, nodes, tasks *int, partition *string) {
	addTyped(cmd, nodes, typedCount, "nodes", "N", "`N` whole nodes")
	addTyped(cmd, tasks, typedCount, "tasks", "n", "instead of --nodes, as many as hold `N` tasks, one to a CPU")
	cmd.Flags().StringVarP(partition, "partition", "p", "", "the `PARTITION` or queue (default: the site's)")
	needs(cmd, "nodes", "tasks")
	exclusive(cmd, "nodes", "tasks")
}

func endFlags(cmd *cobra.Command, end *time.Time, duration *client.Duration) {
	addTyped(cmd, duration, typedDuration, "duration", "t", "how long it lasts, as a `DURATION`")
	addTyped(cmd, end, typedTime, "end", "", "instead of --duration, the `TIME` at which it ends")
	exclusive(cmd, "duration", "end")
}

func settingFlags(cmd *cobra.Command, program *string, watchHangs *bool, autoRelease *client.Duration) {
	cmd.Flags().Var(&typedFlag[string]{into: program, parse: fullPath}, "program", "check at the start that the program in `FILE` will run on the nodes")
	cmd.Flags().BoolVar(watchHangs, "watch-hangs", false, "check its running jobs for deadlock")
	addTyped(cmd, autoRelease, typedDuration, "auto-release", "", "release it after this `DURATION` without a job")
}

func fullPath(path string) (string, error) {
	if path == "" || strings.HasPrefix(path, "~/") {
		return path, nil
	}
	return filepath.Abs(path)
}

func waiverFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "waive-lead-time", "", "admins: let it start sooner than policy allows, for this `REASON`")
}

func setStart(request *client.NewReservation, typed string) (err error) {
	request.Earliest = strings.EqualFold(typed, earliest)
	if request.Earliest && request.Duration == "" {
		return errors.New("--start earliest needs --duration, not --end")
	}
	if request.Earliest {
		return nil
	}
	if request.Start, err = typedTime(typed); err != nil {
		return fmt.Errorf("--start: %w", err)
	}
	return nil
}

func hintAtEarliest(err error) error {
	problem, refused := errors.AsType[*client.Problem](err)
	if !refused || problem.EarliestStart.IsZero() || problem.Hint != "" {
		return err
	}
	problem.Hint = "to take the first start that is allowed and free: --start earliest"
	return problem
}

func newEditCommand() *cobra.Command {
	var edit client.ReservationEdit
	var reason, program string
	var watchHangs bool
	cmd := &cobra.Command{
		Use:   "edit ID",
		Short: "Change a request, or a reservation's settings",
		Long: `Change the nodes or the time before the start, or the settings at any time. New
terms for an approved reservation give up its nodes and need a new approval, so
try them with --dry-run first. The lead time counts afresh if they start earlier,
add nodes, cost more, or put the start off by more than the site's max_extension.

` + timesHelp,
		Example: `  perch edit 17 --start "2027-03-04 09:00"
  perch edit 17 --auto-release 2h --watch-hangs`,
		GroupID: groupReserve,
	}
	termFlags(cmd, &edit.Nodes, &edit.Start, &edit.End, &edit.Duration, &edit.WaiveLeadTime)
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` that tells the admins why")
	settingFlags(cmd, &program, &watchHangs, &edit.AutoRelease)
	cmd.Flags().BoolVar(&edit.GiveUpNodes, "give-up-nodes", false, "give up its nodes even for terms that cannot be paid for or placed now")

	beforeRun(cmd, func() error {
		edit.Reason, edit.Program, edit.WatchHangs = given(cmd, "reason", reason), given(cmd, "program", program), given(cmd, "watch-hangs", watchHangs)
		if edit == (client.ReservationEdit{}) {
			return errors.New("say what to change\n  see: perch edit --help")
		}
		return nil
	})
	return previewable(cmd, client.Proposal{Edit: &edit}, func(c *call, id client.ID) (*client.Reservation, error) {
		return c.EditReservation(c.ctx, id, edit)
	})
}

// termFlags are for changing terms that exist.
func termFlags(cmd *cobra.Command, nodes *int, start, end *time.Time, duration *client.Duration, waiver *string) {
	addTyped(cmd, nodes, typedCount, "nodes", "N", "`N` nodes instead")
	addTyped(cmd, start, typedTime, "start", "", "start at this `TIME` instead; alone, it keeps the length")
	endFlags(cmd, end, duration)
	waiverFlag(cmd, waiver)
}

// given is a flag's value if it was typed, and otherwise nil.
func given[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}
