package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/report/nodeset"
	"perch/inspect/internal/report/rankset"
	"perch/scheduler"
)

// inspection is one request being carried out. It is not safe for concurrent use.
type inspection struct {
	// Request is as it was made, except that Job never names a step, and is
	// set once a launcher has been traced to its job.
	Request
	session scheduler.Inspector
	// progress, if set, is shown interim reports.
	progress func(*Report)

	// The fields below are set by locate, which every task's gather calls.

	// ranks are the chosen ranks that were found running.
	ranks rankset.Set
	// size is the number of ranks in the launch, chosen or not.
	size int
	// ended are chosen ranks that have been shown to have exited.
	ended rankset.Set
	// environment is the job's own or, with no job, this process's.
	environment node.Environment

	located bool
	filter  rankset.Set
	step    string                 // the step asked for
	launch  string                 // the ID of the chosen launch
	given   []node.Process         // those of Request.PIDs
	local   *node.Node             // set if no agents are needed
	nodes   []string               // those expected to answer, if known
	placed  map[string]rankset.Set // the chosen ranks of each node
	// unidentified counts the job's processes that may be ranks, but were not taken for any.
	unidentified int
	// numbering is order.Numbering.
	numbering map[string]rankset.Set

	answered map[string]bool
	silent   map[string]string // by node, why it did not answer
	skipped  map[string]*rankset.Builder
	remarks  []string
}

func begin(session scheduler.Inspector, request Request) (*inspection, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	in := &inspection{
		Request: request, session: session, placed: map[string]rankset.Set{},
		answered: map[string]bool{}, silent: map[string]string{}, skipped: map[string]*rankset.Builder{},
	}
	in.Timeout = cmp.Or(in.Timeout, DefaultTimeout)
	in.Job, in.step = splitStep(in.Job)
	var err error
	in.filter, err = rankset.Parse(request.Ranks)
	return in, err
}

// hasTarget reports whether the request names a job, processes or a place.
func (in *inspection) hasTarget() bool {
	return in.Job != "" || in.Launcher != 0 || len(in.PIDs) > 0 || in.Place != nil
}

// endedMeanwhile is the reason to skip ranks that were found and then were gone.
const endedMeanwhile = "ended during the inspection"

// unreadable is the reason to skip ranks whose processes the kernel protects.
const unreadable = "its process cannot be read, as when it is set-id or not dumpable"

// skip records that ranks, if any, could not be inspected. Equal reasons are folded.
func (in *inspection) skip(ranks rankset.Set, reason string) {
	if ranks.IsZero() {
		return
	}
	if in.skipped[reason] == nil {
		in.skipped[reason] = new(rankset.Builder)
	}
	in.skipped[reason].AddSet(ranks)
}

// remark adds a line that qualifies the report.
func (in *inspection) remark(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(in.remarks, line) {
		in.remarks = append(in.remarks, line)
	}
}

// report runs one kind on the target.
func (in *inspection) report(ctx context.Context, kind string, options json.RawMessage) (*Report, error) {
	k, err := lookUp(kind)
	if err != nil {
		return nil, err
	}
	body, err := k.run(ctx, in, options)
	if err != nil {
		return nil, err
	}
	return in.wrap(kind, body), nil
}

// wrap gives a result its header.
func (in *inspection) wrap(kind string, body result) *Report {
	r := newReport(kind, body, in.environment.Env...)
	r.Job, r.Remarks = in.Job, slices.Clone(in.remarks)
	r.InspectedRanks = in.ranks.String()
	r.InspectedNodes = nodeset.Fold(slices.Collect(maps.Keys(in.answered)))
	r.Unanswered = in.unanswered()
	r.Troubled = r.Troubled || len(r.Unanswered) > 0
	scrubberFor(in.environment.Env).Scrub(&r.Header)
	return r
}

// unanswered lists the nodes and ranks that have failed to answer so far.
func (in *inspection) unanswered() []Unanswered {
	byReason := map[string][]string{}
	for name, reason := range in.silent {
		byReason[reason] = append(byReason[reason], name)
	}
	var list []Unanswered
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		var ranks rankset.Builder
		for _, name := range byReason[reason] {
			ranks.AddSet(in.placed[name])
		}
		list = append(list, Unanswered{Nodes: nodeset.Fold(byReason[reason]), Ranks: ranks.Set().String(), Reason: reason})
	}
	for _, reason := range slices.Sorted(maps.Keys(in.skipped)) {
		list = append(list, Unanswered{Ranks: in.skipped[reason].Set().String(), Reason: reason})
	}
	return list
}

// labelRanks words a Header's list of ranks for people.
func labelRanks(list string) string {
	ranks, err := rankset.Parse(list)
	if err != nil || ranks.IsZero() {
		return list
	}
	return ranks.Label()
}
