package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/internal/text/span"
	"perch/scheduler"
	"perch/scheduler/schedulers"
)

func init() { register(newRunCommand) }

func newRunCommand() *cobra.Command {
	var nodes, tasks int
	var limit time.Duration
	var batch bool
	cmd := &cobra.Command{
		Use:   "run ID [flags] COMMAND [ARGUMENT...]",
		Short: "Run a command or a batch script in a reservation",
		Long: `Run a command on a reservation's nodes and wait for it, as srun would; its exit
status is passed on. A file with #SBATCH or #PBS lines, or any script with
--batch, is queued instead, and the job's id is printed. The job is yours, with
your environment: the server only says where the reservation is.`,
		Example: `  perch run 17 hostname
  perch run 17 --tasks 3600 ./solver -n 50
  perch run 17 job.sh`,
		GroupID: groupReserve,
		Args:    takes(2, anyNumber),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return reservationIDs(client.StateScheduled, client.StateActive)(cmd, args, typed)
		},
	}
	addTyped(cmd, &nodes, typedCount, "nodes", "N", "use `N` nodes (default: all that are usable, or as the script's own lines say)")
	addTyped(cmd, &tasks, typedCount, "tasks", "n", "start `N` tasks (default: one on each node)")
	addTyped(cmd, &limit, span.Parse, "duration", "t", "limit the job to this `DURATION` (default: the script's own, or the time that is left)")
	cmd.Flags().BoolVar(&batch, "batch", false, "queue COMMAND as a batch script")
	// Flags after COMMAND are its own. Cobra stops at ID, and the rest is parsed below.
	cmd.Flags().SetInterspersed(false)

	return onID(cmd, func(c *call, id client.ID) error {
		if err := cmd.Flags().Parse(c.args[1:]); err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		}
		argv := cmd.Flags().Args()
		if c.json = cmd.Flags().Changed("json"); cmd.Flags().Changed("help") {
			return cmd.Help()
		}
		if len(argv) == 0 {
			return fmt.Errorf("name the command to run\n  usage: %s", cmd.UseLine())
		}
		r, session, err := c.enter(id)
		if err != nil {
			return err
		}
		place, err := c.placeIn(r, nodes, limit)
		if err != nil {
			return err
		}
		place.Nodes, place.Tasks = cmp.Or(nodes, min(place.Nodes, cmp.Or(tasks, place.Nodes))), tasks
		if time.Until(r.Start) > 0 {
			c.note("the job waits for the reservation to start, at %s", moment(r.Start))
		}
		if hasDirectives(argv[0]) {
			batch, place.Nodes = true, nodes
		}
		if batch {
			return c.submit(session, place, argv)
		}
		status, err := session.Run(c.ctx, place, argv, scheduler.Stdio{In: cmd.InOrStdin(), Out: c.out, Err: cmd.ErrOrStderr()})
		if err == nil && status != 0 {
			return exitStatus(status)
		}
		return err
	})
}

func (c *call) submit(session scheduler.Submitter, place scheduler.Place, script []string) error {
	job, err := session.Submit(c.ctx, place, script)
	if err != nil {
		return err
	}
	// It is queued, whatever becomes of this.
	if record, err := session.Job(c.ctx, job); err == nil && record.Blocked {
		defer c.note("job %s cannot start yet: %s", job, record.Reason)
	}
	submitted := struct {
		Job string `json:"job"`
	}{job}
	return c.print(submitted, func() { c.say("%s", job) })
}

// directiveLine also matches one that a word processor has spoiled, so that Submit refuses it.
var directiveLine = regexp.MustCompile(`(?m)^(?:[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}] *)*#(SBATCH|PBS)\b`)

func hasDirectives(path string) bool {
	const head = 16 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, head)) // whoever runs it reports why it cannot be read
	return !slices.Contains(text, 0) && directiveLine.Match(text)
}

// enter fetches a reservation that the scheduler holds, and adopts that scheduler.
func (c *call) enter(id client.ID) (*client.Reservation, scheduler.Submitter, error) {
	r, err := c.GetReservation(c.ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if r.Place == nil {
		return nil, nil, fmt.Errorf("reservation %d %s\n  jobs can be sent to it only while it is scheduled or active", id, stateOf(r))
	}
	session, err := adopt(schedulers.Config{Type: r.Place.Scheduler, StateDir: r.Place.StateDir})
	return r, session, err
}

// adopt opens a scheduler, and has this process and its children stay with it.
func adopt(batch schedulers.Config) (scheduler.Backend, error) {
	for _, pair := range batch.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return schedulers.Open(batch)
}

// placeOf is the largest job that can start in a reservation.
func placeOf(r *client.Reservation) scheduler.Place {
	return scheduler.Place{
		Reservation: r.Place.Reservation, Partition: r.Place.Partition, Account: r.Place.Account, QOS: r.Place.QOS,
		Nodes: cmp.Or(r.Place.Nodes, r.Nodes), Room: roomIn(r, r.Place.RoomSeconds),
	}
}

func roomIn(r *client.Reservation, seconds int64) time.Duration {
	room := timeLeft(r)
	// The server's figure is in whole seconds, and could pass for a limit of the site's.
	if capped := time.Duration(seconds) * time.Second; capped > 0 && capped < room-time.Second {
		return capped
	}
	return room
}

func timeLeft(r *client.Reservation) time.Duration {
	return max(time.Second, min(time.Until(r.End), r.End.Sub(r.Start)))
}

// placeIn is placeOf for a job that may name its nodes and its limit. The server
// refuses one that would not start. Notes say where it gets less than was reserved.
func (c *call) placeIn(r *client.Reservation, nodes int, limit time.Duration) (scheduler.Place, error) {
	fit, err := c.FitJob(c.ctx, r.ID, client.FitJobParams{Nodes: nodes, Duration: onlyIf(limit > 0, span.Format(limit))})
	if err != nil {
		return scheduler.Place{}, err
	}
	place := placeOf(r)
	place.Limit, place.Room = limit, roomIn(r, fit.RoomSeconds)
	if r.Unusable != "" {
		c.note("%s", r.Unusable)
	} else if nodes == 0 && place.Nodes < r.Nodes {
		c.note("one job can have only %d of the %s; perch show %d says why", place.Nodes, nodeCount(r.Nodes), r.ID)
	}
	longer := ""
	if spared := r.Place.SparedNodes; spared > 0 && (nodes == 0 || nodes > spared) {
		longer = fmt.Sprintf(", until maintenance; with --nodes %d, %s", spared, span.Words(roomIn(r, r.Place.SparedRoomSeconds).Round(time.Second)))
	}
	switch {
	case fit.Shortened:
		c.note("the job can last at most %s%s", span.Words(place.Room.Round(time.Second)), longer)
	case timeLeft(r) < time.Minute && r.Place.Scheduler == schedulers.Slurm:
		c.note("less than a minute is left: if the nodes are booked right afterwards, Slurm will not start the job")
	}
	return place, nil
}

// reservationPlace is the nodes of an active reservation, for a tool's --reservation.
func reservationPlace(cmd *cobra.Command, typed string) (*scheduler.Place, error) {
	id, err := typedID(typed)
	if err != nil {
		return nil, err
	}
	c := &call{cmd: cmd, ctx: cmd.Context()}
	if c.Client, err = connect(); err != nil {
		return nil, err
	}
	r, _, err := c.enter(id)
	if err != nil {
		return nil, explainCall(err)
	}
	if r.State != client.StateActive {
		return nil, fmt.Errorf("reservation %d starts at %s, and nothing can run on its nodes before", id, moment(r.Start))
	}
	if r.Unusable != "" {
		c.note("%s", r.Unusable)
	}
	return new(placeOf(r)), nil
}
