package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/report/nodeset"
	"perch/inspect/internal/report/rankset"
	"perch/scheduler"
)

// surveyTask is the first round on a job. Its steps number their ranks alike,
// so one must be chosen before any answer is merged.
const surveyTask = "survey"

// survey is what runs on one node.
type survey struct {
	Launches []sighting `json:"launches"`
	// Unidentified counts the processes that may be ranks too.
	Unidentified int `json:"unidentified,omitempty"`
	// Environment is that of the job's other processes, if it has no ranks here.
	Environment node.Environment `json:"environment,omitzero"`
}

// sighting is a node.Launch as it travels.
type sighting struct {
	ID, Step           string
	Size, Local, Nodes int
	Ranks              rankset.Set
	Environment        node.Environment
}

func takeSurvey(processes []node.Process) survey {
	s := survey{Unidentified: node.Unidentified(processes)}
	for _, l := range node.Launches(processes) {
		s.Launches = append(s.Launches, sighting{l.ID, l.Step, l.Size, l.Local, l.Nodes, node.Node{Ranks: l.Ranks}.RankSet(), l.Environment})
		if l.ID == node.Unnumbered { // those that use MPI are among these
			s.Unidentified = max(0, s.Unidentified-len(l.Ranks))
		}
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
	// expected is how many ranks the launcher put on the nodes in placed.
	expected int
}

func (l *launch) add(name string, s sighting) {
	step := cmp.Or(l.Step, s.Step) // mpirun's own node may be outside the step
	if l.count == 0 || s.Ranks.First() < l.Ranks.First() {
		l.sighting = s
	}
	l.Step = step
	l.count += s.Ranks.Len()
	l.expected += s.Local
	l.placed[name] = s.Ranks
}

func hasEnded(job scheduler.JobRecord) bool {
	return job.Outcome != "" || job.State == scheduler.Ending
}

// jobHasEnded is false if there is no job, or the scheduler does not answer.
func (in *inspection) jobHasEnded(ctx context.Context) bool {
	if in.Job == "" {
		return false
	}
	job, err := in.session.Job(ctx, in.Job)
	return err == nil && hasEnded(job)
}

func errJobEnded(job, when string) error {
	return fmt.Errorf("job %s %s\n  to learn why: perch triage --job %[1]s", job, when)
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
		return errJobEnded(in.Job, "has ended")
	case job.State == scheduler.Pending:
		return fmt.Errorf("job %s has not started yet; squeue or qstat says what it waits for", in.Job)
	}
	in.nodes = job.Nodes
	found, err := in.survey(ctx)
	if err != nil {
		return err
	}
	in.environment, in.unidentified = found.environment, found.unidentified()
	if err := in.chooseLaunch(found.launches); err != nil {
		return err
	}
	switch absent := in.absent(); {
	case absent.IsZero():
	case found.complete(in):
		in.skip(absent, "not running: ended, or not yet started")
	case in.unidentified > 0:
		in.skip(absent, "not found, but the job has processes that cannot be read or carry no rank")
	default:
		in.skip(absent, "not found on the nodes that answered")
	}
	return nil
}

// surveys are all nodes' answers to one survey.
type surveys struct {
	launches    map[string]*launch
	environment node.Environment
	// doubts is survey.Unidentified, for each node that answered.
	doubts map[string]int
}

func (in *inspection) survey(ctx context.Context) (surveys, error) {
	all := surveys{launches: map[string]*launch{}, doubts: map[string]int{}}
	err := in.spread(ctx, order{Task: surveyTask, Job: in.Job, Limit: in.Timeout}, func(name string, raw json.RawMessage) error {
		var s survey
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
		all.doubts[name] = s.Unidentified
		return nil
	})
	return all, err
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
	for name, ranks := range l.placed {
		in.placed[name] = in.chosen(ranks)
	}
	all := l.ranks()
	in.launch, in.environment = l.ID, l.Environment
	in.ranks, in.size = in.chosen(all), max(l.Size, all.Last()+1)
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
