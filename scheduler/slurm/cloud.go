package slurm

import (
	"context"
	"slices"
	"strings"

	"perch/scheduler"
)

// firstWithCloudNodes is the first release that lists powered-down cloud nodes whatever the settings.
const firstWithCloudNodes = "23.02"

func hidesCloud(settings map[string]string) bool {
	return settings["SLURM_VERSION"] < firstWithCloudNodes && orEmpty(settings["SuspendProgram"]) != "" && !private(settings, "cloud")
}

// withCloud adds the powered-down cloud nodes that sinfo hides, though they can be
// reserved. Only their partitions name them, so their size is unknown.
func (c *Cluster) withCloud(ctx context.Context, listed []scheduler.Node) ([]scheduler.Node, error) {
	if settings, err := c.recentSettings(ctx); err != nil {
		return nil, err
	} else if !hidesCloud(settings) {
		return listed, nil
	}
	partitions, err := c.show(ctx, "partition")
	if err != nil {
		return nil, err
	}
	// Partitions also name FUTURE nodes, which must not be added.
	shown, err := c.show(ctx, "node")
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, node := range shown {
		known[node["NodeName"]] = true
	}
	for _, node := range listed {
		known[node.Name] = true // it may have been powered down in between
	}
	var hidden nodeList
	for _, partition := range partitions {
		names, err := expandHosts(partition["Nodes"])
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !known[name] {
				hidden.add(scheduler.Node{Name: name}, partition["PartitionName"], partition["Default"] == "YES", partition["State"])
			}
		}
	}
	return slices.Concat(listed, hidden.nodes), nil
}

// show lists every node or partition, by key.
func (c *Cluster) show(ctx context.Context, kind string) (records []map[string]string, err error) {
	text, err := c.run(ctx, c.env(), "scontrol", "--oneliner", "--all", "--future", "--local", "show", kind)
	for line := range strings.Lines(text) {
		records = append(records, parseKeys(line))
	}
	return records, err
}
