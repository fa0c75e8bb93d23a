package slurm

import (
	"context"
	"regexp"
	"time"
)

// notOnThisNode does not match "does not exist on this node", which is said of one step that has just ended.
var notOnThisNode = regexp.MustCompile(`does not exist on node|There are no steps for job`)

// listPIDs returns the processes of a job or step on a node. Newer versions of scontrol
// print nothing if any step, such as another inspection's, ends meanwhile. That answer is
// retried, and never taken for an empty list.
func (c *Cluster) listPIDs(ctx context.Context, job, node string) ([]int, error) {
	const tries, pause = 6, 50 * time.Millisecond
	for try := 1; ; try++ {
		// listpids needs the node's name if one host runs several nodes.
		result, err := c.runner(ctx, c.env(), "", "scontrol", "listpids", job, node)
		if err != nil {
			return nil, err
		}
		if pids := parsePIDs(result.Stdout); len(pids) > 0 || result.Status == 0 || notOnThisNode.MatchString(result.Stderr) {
			return pids, nil
		}
		if try == tries {
			return nil, explain(result)
		}
		time.Sleep(time.Duration(try) * pause)
	}
}
