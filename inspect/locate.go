package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"perch/inspect/internal/node"
	"perch/inspect/internal/nodeset"
	"perch/inspect/internal/rankset"
	"perch/scheduler"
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
		return fmt.Errorf("none of the chosen %s is running; the ranks go from 0 to %d", in.filter.Label(), in.size-1)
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

// surveyTask is the first round on a job. Its steps number their ranks alike,
// so one must be chosen before any answer is merged.
const surveyTask = "survey"

// survey is what runs on one node.
type survey struct {
	Launches []sighting `json:"launches"`
	// Environment is that of the job's other processes, if it has no ranks here.
	Environment node.Environment `json:"environment,omitzero"`
}

type sighting struct {
	ID, Step    string
	Size        int
	Ranks       rankset.Set
	Environment node.Environment
}

func takeSurvey(processes []node.Process) survey {
	var s survey
	for _, l := range node.Launches(processes) {
		s.Launches = append(s.Launches, sighting{l.ID, l.Step, l.Size, node.Node{Ranks: l.Ranks}.RankSet(), l.Environment})
	}
	if len(s.Launches) == 0 {
		s.Environment = node.JobEnvironment(processes)
	}
	return s
}

// launch is the sightings of one launch on all nodes.
type launch struct {
	sighting // of the node with the lowest rank
	count    int
	placed   map[string]rankset.Set
}

func (l *launch) add(name string, s sighting) {
	step := cmp.Or(l.Step, s.Step) // mpirun's own node may be outside the step
	if l.count == 0 || s.Ranks.First() < l.Ranks.First() {
		l.sighting = s
	}
	l.Step = step
	l.count += s.Ranks.Len()
	l.placed[name] = s.Ranks
}

func hasEnded(job scheduler.JobRecord) bool {
	return job.Outcome != "" || job.State == scheduler.Ending
}

func (in *inspection) locateJob(ctx context.Context) error {
	if err := in.requireSession(); err != nil {
		return err
	}
	job, err := in.session.Job(ctx, in.Job)
	switch {
	case err != nil:
		return err
	case hasEnded(job):
		return fmt.Errorf("job %s has ended\n  to learn why: perch triage --job %[1]s", in.Job)
	case job.State == scheduler.Pending:
		return fmt.Errorf("job %s has not started yet", in.Job)
	}
	in.nodes = job.Nodes

	launches := map[string]*launch{}
	err = in.spread(ctx, order{Task: surveyTask, Job: in.Job, Limit: in.Timeout}, func(name string, raw json.RawMessage) error {
		var s survey
		if err := json.Unmarshal(raw, &s); err != nil {
			return err
		}
		for _, seen := range s.Launches {
			if launches[seen.ID] == nil {
				launches[seen.ID] = &launch{placed: map[string]rankset.Set{}}
			}
			launches[seen.ID].add(name, seen)
		}
		if len(s.Environment.Env) > len(in.environment.Env) {
			in.environment = s.Environment
		}
		return nil
	})
	if err != nil {
		return err
	}
	return in.chooseLaunch(launches)
}

// chooseLaunch takes the launch that was asked for, or else the largest.
func (in *inspection) chooseLaunch(byID map[string]*launch) error {
	launches := slices.SortedFunc(maps.Values(byID), func(a, b *launch) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.Step, b.Step), cmp.Compare(a.ID, b.ID))
	})
	asked := in.step != "" || in.launch != ""
	// Stray programs and interactive shells count only if nothing else runs.
	incidental := func(l *launch) bool { return l.ID == node.Unnumbered || l.Environment.OnlyWraps() }
	if parallel := slices.DeleteFunc(slices.Clone(launches), incidental); !asked && len(parallel) > 0 {
		launches = parallel
	}
	i := slices.IndexFunc(launches, func(l *launch) bool {
		return !asked || l.ID == in.launch || in.step != "" && l.Step == in.step
	})
	switch {
	case i >= 0:
		in.useLaunch(launches[i])
	case asked:
		return fmt.Errorf("job %s has no ranks in step %s; to inspect what it does run: --job %[1]s", in.Job, cmp.Or(in.step, in.launch))
	}
	if !asked && len(launches) > 1 {
		const maxNamed = 8
		for _, other := range launches[1:min(len(launches), maxNamed)] {
			how := "--launcher and its launcher's PID"
			if other.Step != "" {
				how = "--job " + in.Job + "." + other.Step
			}
			in.remark("the job also runs %s (%d of its ranks); inspect that with %s", filepath.Base(other.Environment.Program), other.count, how)
		}
	}
	return nil
}

func (in *inspection) useLaunch(l *launch) {
	if l.ID == node.Unnumbered {
		in.numberAcross(l.placed)
	}
	var found rankset.Builder
	for name, ranks := range l.placed {
		found.AddSet(ranks)
		in.placed[name] = in.chosen(ranks)
	}
	all := found.Set()
	in.launch, in.environment = l.ID, l.Environment
	in.ranks, in.size = in.chosen(all), max(l.Size, all.Last()+1)
	switch absent := in.absent(); {
	case absent.IsZero():
	case len(in.silent) == 0:
		in.ended = absent
		in.skip(absent, "not running: ended, or not yet started")
	default:
		in.skip(absent, "not found on the nodes that answered")
	}
}

// numberAcross gives each node's unnumbered processes, which all count from 0, a range of their own.
func (in *inspection) numberAcross(placed map[string]rankset.Set) {
	next := 0
	for _, name := range slices.SortedFunc(maps.Keys(placed), nodeset.Compare) {
		placed[name] = rankset.Range(next, next+placed[name].Len()-1)
		next += placed[name].Len()
	}
	in.numbering = placed
}
