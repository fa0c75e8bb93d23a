package slurm

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"perch/scheduler"
)

// unusable matches the states in which a node takes no job. A final * means
// that it does not respond. One that is only powered down will be woken, and
// all are "unknown" for a moment after the controller restarts.
var unusable = regexp.MustCompile(`^(down|drain|fail|error|future|inval|reboot)|\*$`)

// Nodes implements scheduler.Operator.
func (c *Cluster) Nodes(ctx context.Context) ([]scheduler.Node, error) {
	separator := newSeparator()
	fields := []string{"%N", "%P", "%c", "%T"}
	text, err := c.run(ctx, c.env(), "sinfo", "--noheader", "--all", "--Node", "--format", strings.Join(fields, separator)+separator)
	if err != nil {
		return nil, err
	}
	records, err := splitRecords(text, separator, len(fields))
	if err != nil {
		return nil, err
	}
	var nodes []scheduler.Node
	index := map[string]int{}
	// A node is listed once for each of its partitions.
	for _, record := range records {
		name, state := record[0], record[3]
		if _, seen := index[name]; !seen {
			index[name] = len(nodes)
			cpus, _ := strconv.Atoi(record[2])
			nodes = append(nodes, scheduler.Node{Name: name, CPUs: cpus, Down: unusable.MatchString(state)})
		}
		node := &nodes[index[name]]
		partition, isDefault := strings.CutSuffix(record[1], "*")
		node.Partitions = append(node.Partitions, partition)
		if isDefault {
			node.Partitions = append(node.Partitions, "")
		}
	}
	return nodes, nil
}
