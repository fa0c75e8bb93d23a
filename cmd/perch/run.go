package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/internal/lazy"
	"perch/internal/schedulers"
	"perch/internal/span"
	"perch/scheduler"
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
	addTyped(cmd, &nodes, typedCount, "nodes", "N", "use `N` nodes (default: all, or as the script's own lines say)")
	addTyped(cmd, &tasks, typedCount, "tasks", "n", "start `N` tasks (default: one on each node)")
	addTyped(cmd, &limit, span.Parse, "duration", "t", "limit the job to this `DURATION`")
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
		if nodes > r.Nodes {
			return fmt.Errorf("reservation %d has only %s, so a job on %d would wait for ever", id, nodeCount(r.Nodes), nodes)
		}
		place := placeOf(r)
		place.Nodes, place.Tasks, place.Limit = cmp.Or(nodes, min(r.Nodes, cmp.Or(tasks, r.Nodes))), tasks, limit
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

func (c *call) submit(session scheduler.Session, place scheduler.Place, script []string) error {
	job, err := session.Submit(c.ctx, place, script)
	if err != nil {
		return err
	}
	submitted := struct {
		Job string `json:"job"`
	}{job}
	return c.print(submitted, func() { c.say("%s", job) })
}

var directive = lazy.Regexp(`(?m)^#(SBATCH|PBS)\s`)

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
	return !slices.Contains(text, 0) && directive().Match(text)
}

// enter fetches a reservation that the scheduler holds, and adopts that scheduler.
func (c *call) enter(id client.ID) (*client.Reservation, scheduler.Session, error) {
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
func adopt(batch schedulers.Config) (schedulers.Backend, error) {
	for _, pair := range batch.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return schedulers.Open(batch)
}

func placeOf(r *client.Reservation) scheduler.Place {
	return scheduler.Place{Reservation: r.Place.Reservation, Partition: r.Place.Partition, Account: r.Place.Account, Nodes: r.Nodes}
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
	return new(placeOf(r)), nil
}
