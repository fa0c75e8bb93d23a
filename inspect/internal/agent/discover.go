package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/report/rankset"
	"perch/internal/host/hostlist"
	"perch/scheduler"
)

// discoverTask is the first task run on a job. Each job step numbers its ranks
// from 0, so one step must be chosen before answers are merged.
const discoverTask = "discover"

// nodeProcesses is what runs on one node.
type nodeProcesses struct {
	Launches []nodeLaunch `json:"launches"`
	// Unidentified counts the processes that may be ranks too.
	Unidentified int `json:"unidentified,omitempty"`
	// Environment is that of the job's other processes, if it has no ranks here.
	Environment node.Environment `json:"environment,omitzero"`
}

// nodeLaunch is a node.Launch as an agent sends it.
type nodeLaunch struct {
	ID, Step           string
	Size, Local, Nodes int
	Ranks              rankset.Set
	Environment        node.Environment
}

func describeProcesses(processes []node.Process) nodeProcesses {
	s := nodeProcesses{Unidentified: node.Unidentified(processes)}
	for _, l := range node.Launches(processes) {
		s.Launches = append(s.Launches, nodeLaunch{l.ID, l.Step, l.Size, l.Local, l.Nodes, node.Node{Ranks: l.Ranks}.RankSet(), l.Environment})
		if l.ID == node.Unnumbered { // these include the unnumbered MPI processes
			s.Unidentified = max(0, s.Unidentified-len(l.Ranks))
		}
	}
	if len(s.Launches) == 0 {
		s.Environment = node.JobEnvironment(processes)
	}
	return s
}

// launch merges one launch's nodeLaunch from every node.
type launch struct {
	nodeLaunch // from the node with the lowest rank
	count      int
	placed     map[string]rankset.Set
	// expected is how many ranks the launcher put on the nodes in placed.
	expected int
}

func (l *launch) add(name string, s nodeLaunch) {
	step := cmp.Or(l.Step, s.Step) // mpirun's own node may be outside the step
	if l.count == 0 || s.Ranks.First() < l.Ranks.First() {
		l.nodeLaunch = s
	}
	l.Step = step
	l.count += s.Ranks.Len()
	l.expected += s.Local
	l.placed[name] = s.Ranks
}

func hasEnded(job scheduler.JobRecord) bool {
	return job.Outcome != "" || job.State == scheduler.Ending
}

// JobHasEnded is false if there is no job, or the scheduler does not answer.
func (c *Coordinator) JobHasEnded(ctx context.Context) bool {
	if c.Job == "" {
		return false
	}
	job, err := c.session.Job(ctx, c.Job)
	return err == nil && hasEnded(job)
}

// ErrJobEnded says that a job is over, and when it ended.
func ErrJobEnded(job, when string) error {
	return fmt.Errorf("job %s %s\n  to learn why: perch triage --job %[1]s", job, when)
}

func (c *Coordinator) locateJob(ctx context.Context) error {
	if err := c.RequireSession(); err != nil {
		return err
	}
	job, err := c.session.Job(ctx, c.Job)
	switch {
	case err != nil:
		return err
	case hasEnded(job):
		return ErrJobEnded(c.Job, "has ended")
	case job.State == scheduler.Pending:
		return fmt.Errorf("job %s has not started yet; squeue or qstat says what it waits for", c.Job)
	}
	c.nodes = job.Nodes
	found, err := c.discover(ctx)
	if err != nil {
		return err
	}
	c.Environment, c.unidentified = found.environment, found.unidentified()
	if err := c.chooseLaunch(found.launches); err != nil {
		return err
	}
	switch absent := c.absent(); {
	case absent.IsZero():
	case found.complete(c):
		c.Skip(absent, "not running: ended, or not yet started")
	case c.unidentified > 0:
		c.Skip(absent, "not found, but the job has processes that cannot be read or carry no rank")
	default:
		c.Skip(absent, "not found on the nodes that answered")
	}
	return nil
}

// jobProcesses is what runs on all nodes.
type jobProcesses struct {
	launches    map[string]*launch
	environment node.Environment
	// unidentifiedOn is nodeProcesses.Unidentified, for each node that answered.
	unidentifiedOn map[string]int
}

func (c *Coordinator) discover(ctx context.Context) (jobProcesses, error) {
	all := jobProcesses{launches: map[string]*launch{}, unidentifiedOn: map[string]int{}}
	err := c.spread(ctx, order{Task: discoverTask, Job: c.Job, Limit: c.Timeout}, func(name string, raw json.RawMessage) error {
		var s nodeProcesses
		if err := json.Unmarshal(raw, &s); err != nil {
			return err
		}
		for _, seen := range s.Launches {
			if all.launches[seen.ID] == nil {
				all.launches[seen.ID] = &launch{placed: map[string]rankset.Set{}}
			}
			all.launches[seen.ID].add(name, seen)
		}
		if len(s.Environment.Env) > len(all.environment.Env) {
			all.environment = s.Environment
		}
		all.unidentifiedOn[name] = s.Unidentified
		return nil
	})
	return all, err
}

// chooseLaunch takes the launch that was asked for, or else the largest.
func (c *Coordinator) chooseLaunch(byID map[string]*launch) error {
	launches := slices.SortedFunc(maps.Values(byID), func(a, b *launch) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.Step, b.Step), cmp.Compare(a.ID, b.ID))
	})
	asked := c.step != "" || c.launch != ""
	// Stray programs and interactive shells count only if nothing else runs.
	incidental := func(l *launch) bool { return l.ID == node.Unnumbered || l.Environment.OnlyWraps() }
	if parallel := slices.DeleteFunc(slices.Clone(launches), incidental); !asked && len(parallel) > 0 {
		launches = parallel
	}
	i := slices.IndexFunc(launches, func(l *launch) bool {
		return !asked || l.ID == c.launch || c.step != "" && l.Step == c.step
	})
	switch {
	case i >= 0:
		c.useLaunch(launches[i])
	case asked:
		return fmt.Errorf("job %s has no ranks in step %s; to inspect its other steps: --job %[1]s", c.Job, cmp.Or(c.step, c.launch))
	}
	if !asked && len(launches) > 1 {
		const maxNamed = 8
		for _, other := range launches[1:min(len(launches), maxNamed)] {
			how := "--launcher and its launcher's PID"
			if other.Step != "" {
				how = "--job " + c.Job + "." + other.Step
			}
			c.Remark("the job also runs %s (%d of its ranks); inspect that with %s", filepath.Base(other.Environment.Program), other.count, how)
		}
	}
	return nil
}

func (c *Coordinator) useLaunch(l *launch) {
	if l.ID == node.Unnumbered {
		c.numberAcross(l.placed)
	}
	for name, ranks := range l.placed {
		c.placed[name] = c.chosen(ranks)
	}
	all := l.ranks()
	c.launch, c.Environment = l.ID, l.Environment
	c.ranks, c.size = c.chosen(all), max(l.Size, all.Last()+1)
}

// numberAcross gives each node's unnumbered processes, which all count from 0, a range of their own.
func (c *Coordinator) numberAcross(placed map[string]rankset.Set) {
	next := 0
	for _, name := range slices.SortedFunc(maps.Keys(placed), hostlist.Compare) {
		placed[name] = rankset.Range(next, next+placed[name].Len()-1)
		next += placed[name].Len()
	}
	c.numbering = placed
}
