// Package execute runs a user's command beside a job, and folds equal outputs.
package execute

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"perch/inspect/internal/agent/child"
	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/report/rankset"
)

const (
	// maxOutput is how much is kept of one run's output.
	maxOutput = 256 << 10
	// ranksAtOnce keeps a heavy command, such as a debugger, from starving the job.
	ranksAtOnce = 4
)

// Command is what each node is asked to run.
type Command struct {
	Argv     []string
	EachRank bool
	Limit    time.Duration // for all of a node's runs together
}

// Outcome is how a run went. Runs with equal outcomes are folded.
type Outcome struct {
	// Output holds both streams, as they came.
	Output string `json:"output"`
	// Error is empty if the command exited with status 0.
	Error string `json:"error,omitempty"`
	// Truncated is set if the end of the output was dropped.
	Truncated bool `json:"truncated,omitempty"`
}

// Answer is the outcomes on one node, with their ranks if the command ran per rank.
type Answer []struct {
	Outcome
	Ranks rankset.Set
}

// Run runs the command once, or once for each rank.
func Run(ctx context.Context, here node.Node, c Command) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Limit)
	defer cancel()
	if !c.EachRank {
		return Answer{{Outcome: c.run(ctx, here, c.Argv)}}, nil
	}
	answer := make(Answer, len(here.Ranks))
	var group errgroup.Group
	group.SetLimit(ranksAtOnce)
	for i, rank := range here.Ranks {
		group.Go(func() error {
			fill := strings.NewReplacer("{pid}", strconv.Itoa(rank.PID), "{rank}", strconv.Itoa(rank.Rank))
			argv := make([]string, len(c.Argv))
			for i, word := range c.Argv {
				argv[i] = fill.Replace(word)
			}
			answer[i].Outcome, answer[i].Ranks = c.run(ctx, here, argv), rankset.Of(rank.Rank)
			return nil
		})
	}
	return answer, group.Wait()
}

func (c Command) run(ctx context.Context, here node.Node, argv []string) Outcome {
	var pids []string
	for _, rank := range here.Ranks {
		pids = append(pids, strconv.Itoa(rank.PID))
	}
	in := here.WithoutRankVariables()
	in.Env = append(in.Env, "PERCH_NODE="+here.Name, "PERCH_RANKS="+here.RankSet().String(), "PERCH_PIDS="+strings.Join(pids, ","))

	output := &child.Buffer{Limit: maxOutput}
	err := child.Run(ctx, in, output, output, argv...)
	outcome := Outcome{Output: output.String(), Truncated: output.Dropped}
	if errors.Is(err, context.DeadlineExceeded) {
		outcome.Error = fmt.Sprintf("killed after %s; --kill-after allows longer", c.Limit)
	} else if errors.Is(err, exec.ErrNotFound) && strings.Contains(argv[0], " ") {
		outcome.Error = err.Error() + "; no shell reads it, so put sh -c before it"
	} else if err != nil {
		outcome.Error = err.Error()
	}
	return outcome
}
