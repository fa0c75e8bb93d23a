package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/internal/text/span"
)

// previewable is changing for a command with --dry-run. proposal points to what its flags fill in.
func previewable(cmd *cobra.Command, proposal client.Proposal, send change) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "show what it would do and cost, and change nothing; exit with 1 if something is in the way")
	forReal := sending(cmd, send)
	return onID(cmd, func(c *call, id client.ID) error {
		if !*dryRun {
			return forReal(c, id)
		}
		p, err := c.PreviewChange(c.ctx, id, proposal)
		if err != nil {
			return err
		}
		needsNodes := proposal.Extend != nil || p.GivesUpNodes
		if err := c.print(p, func() { c.describePreview(p, needsNodes) }); err != nil || len(p.Obstacles) == 0 {
			return err
		}
		return exitFindings
	})
}

func (c *call) describePreview(p *client.Preview, needsNodes bool) {
	r, free := &p.After, onlyIf(needsNodes, "unknown, since the scheduler does not answer")
	if p.FreeNodes != nil {
		free = nodeCount(*p.FreeNodes)
	}
	state := string(r.State)
	if r.State == client.StateReleasing {
		state = string(client.StateReleased)
	}
	var jobs []string
	for _, j := range p.Jobs {
		jobs = append(jobs, fmt.Sprintf("%s (%s, %s)", j.ID, j.User, j.State))
	}
	c.say("nothing was changed; reservation %d would be %s%s", r.ID, state, onlyIf(r.WhenIdle, ", and released when its jobs have ended"))
	rows := [][]string{
		{"gives up", onlyIf(p.GivesUpNodes, "its nodes"+onlyIf(r.State == client.StatePending, " and its approval"))},
		{"terms", onlyIf(r.State != client.StateCancelled && r.ReleasedAt.IsZero(),
			fmt.Sprintf("%s for %s, until %s", nodeCount(r.Nodes), span.Words(r.End.Sub(r.Start)), moment(r.End)))},
		{"cost", fmt.Sprintf("%s %s in all, %s", r.Cost, r.Unit, onlyIf(r.Cost == p.CostBefore, "as before")+onlyIf(r.Cost != p.CostBefore, "instead of "+p.CostBefore))},
		{"fee", onlyIf(p.Fee != "0", p.Fee+" "+r.Unit)},
		{"available", onlyIf(p.Available != "", p.Available+" "+r.Unit)},
		{"free", free},
		{"cancels", strings.Join(jobs, ", ")},
	}
	c.facts(append(append(rows, rowsOf("in the way", p.Obstacles)...), rowsOf("warning", r.Warnings)...))
}
