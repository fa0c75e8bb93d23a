package inspect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/report/rankset"
)

var (
	jobID = regexp.MustCompile(`^\w[\w.+@\[\]-]*$`)
	// PBS puts its server's name after the dot, and Slurm a step's number.
	jobStep = regexp.MustCompile(`^([\d_+]+)\.(\d+)$`)
)

func splitStep(id string) (job, step string) {
	if m := jobStep.FindStringSubmatch(id); m != nil {
		return m[1], m[2]
	}
	return id, ""
}

func hostName() string {
	name, _ := os.Hostname() // it cannot fail on Linux
	return name
}

// locate finds the target's nodes and ranks, once.
func (in *inspection) locate(ctx context.Context) (err error) {
	if in.located {
		return nil
	}
	switch {
	case len(in.PIDs) > 0:
		err = in.locatePIDs()
	case in.Launcher != 0:
		err = in.locateLauncher(ctx)
	case in.Job != "":
		err = in.locateJob(ctx)
	case in.Place != nil:
		in.environment, err = ownEnvironment(ctx), in.requireSession()
	default:
		in.environment = ownEnvironment(ctx)
		in.local = &node.Node{Name: hostName(), Environment: in.environment}
	}
	in.located = err == nil
	return err
}

func (in *inspection) requireSession() error {
	if in.session == nil {
		return errors.New("no scheduler was found on this host; name the processes with --launcher or --pid")
	}
	return nil
}

func (in *inspection) requireRanks() error {
	switch {
	case !in.ranks.IsZero():
		return nil
	case in.size > 0 && !in.filter.IsZero():
		return fmt.Errorf("no rank was found among %s; the ranks go from 0 to %d", in.filter.String(), in.size-1)
	case in.unidentified > 0:
		return fmt.Errorf("the processes of job %s cannot be read, as when they are set-id or not dumpable; run a plain, readable copy of the program", in.Job)
	case len(in.silent) > 0:
		return in.errNoRanks()
	case in.Job != "":
		return fmt.Errorf("job %s runs no program just now, only shells or launchers; try again once it has started one", in.Job)
	}
	return errors.New("there are no ranks to inspect; name a job, a launcher or PIDs")
}

func (in *inspection) locatePIDs() error {
	in.given = nil
	seen := map[int]bool{}
	for _, pid := range in.PIDs {
		if seen[pid] {
			continue
		}
		seen[pid] = true
		p, err := node.Read(pid)
		if err != nil {
			return err
		}
		in.given = append(in.given, p)
	}
	in.useLocal(node.Given(in.given))
	return nil
}

func (in *inspection) useLocal(launch node.Launch) {
	in.size = max(launch.Size, launch.Ranks[len(launch.Ranks)-1].Rank+1)
	in.environment = launch.Environment
	in.local = &node.Node{Name: hostName(), Ranks: choose(launch.Ranks, in.filter), Size: in.size, Environment: launch.Environment}
	in.ranks = in.local.RankSet()
}

func (in *inspection) locateLauncher(ctx context.Context) error {
	trace, err := node.TraceLauncher(in.Launcher)
	if err != nil {
		return err
	}
	here := trace.Launch
	allHere := here.ID != node.Unnumbered && len(here.Ranks) > 0 && len(here.Ranks) >= here.Size
	if !allHere && trace.Job != "" && in.session != nil {
		in.Job, in.step = trace.Job, trace.Step
		if in.step == "" && here.ID != node.Unnumbered {
			in.launch = here.ID
		}
		return in.locateJob(ctx)
	}
	if len(here.Ranks) == 0 {
		return fmt.Errorf("process %d has no ranks below it and belongs to no job; to inspect the process itself, use --pid %[1]d", in.Launcher)
	}
	in.useLocal(here)
	if absent := in.absent(); !absent.IsZero() {
		in.skip(absent, "ended, or on another host, which only a scheduler's job can reach")
	}
	return nil
}

// absent returns the chosen ranks of the launch that were not found.
func (in *inspection) absent() rankset.Set {
	return in.chosen(rankset.Range(0, in.size-1)).Minus(in.ranks)
}

func (in *inspection) chosen(ranks rankset.Set) rankset.Set {
	if in.filter.IsZero() {
		return ranks
	}
	return ranks.Intersect(in.filter)
}
