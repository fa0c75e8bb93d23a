package pbs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"perch/internal/lazy"
	"perch/scheduler"
	"perch/scheduler/internal/check"
)

func (s *Server) vnodes(ctx context.Context) ([]block, error) {
	text, err := s.run(ctx, "pbsnodes", "-av")
	if err != nil && strings.Contains(err.Error(), "Server has no node list") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	blocks, err := parseBlocks(text, func(line string) (string, bool) { return line, line != "" && line[0] != ' ' })
	// A comment with a line break looks like a heading.
	return slices.DeleteFunc(blocks, func(b block) bool { return b.keys["state"] == "" }), err
}

// hostNames gives each vnode's host the name of its first vnode, as a job's
// exec_host does. That can have a domain, which resources_available.host lacks.
func hostNames(vnodes []block) map[string]string {
	names, first := map[string]string{}, map[string]string{}
	for _, vnode := range vnodes {
		host := cmp.Or(vnode.keys["resources_available.host"], vnode.id)
		first[host] = cmp.Or(first[host], vnode.id)
		names[vnode.id] = first[host]
	}
	return names
}

// partition is a queue that users submit to.
type partition struct {
	name string
	// marks are the words that the queue's default_chunk asks of a node, as in
	// Qlist=debug. It is how sites give a queue its own nodes.
	marks map[string]string
	// owns is set if some vnodes are tied to the queue, which then has no others.
	owns bool
}

// amount is a value that a chunk uses up, rather than one that picks nodes.
var amount = lazy.Regexp(`(?i)^\d+([kmgtp]?[bw])?$`)

// partitions returns the ordinary queues, and the default one again under "".
func (s *Server) partitions(ctx context.Context, vnodes []block) ([]partition, error) {
	servers, err := s.list(ctx, "Server: ", "qstat", "-B", "-f", "-w")
	if err != nil {
		return nil, err
	}
	queues, err := s.list(ctx, "Queue: ", "qstat", "-Q", "-f", "-w")
	if err != nil {
		return nil, err
	}
	all := []partition{{}}
	for _, queue := range queues {
		if reservationQueue().MatchString(queue.id) {
			continue
		}
		p := partition{name: queue.id, marks: map[string]string{}}
		p.owns = slices.ContainsFunc(vnodes, func(v block) bool { return v.keys["queue"] == queue.id })
		for key, value := range queue.keys {
			if resource, ok := strings.CutPrefix(key, "default_chunk."); ok && !amount().MatchString(value) {
				p.marks[resource] = value
			}
		}
		if len(servers) > 0 && servers[0].keys["default_queue"] == queue.id && !p.owns {
			all[0].marks = p.marks
		}
		all = append(all, p)
	}
	return all, nil
}

func (p partition) has(vnode block) bool {
	if tied := vnode.keys["queue"]; tied != "" || p.owns {
		return tied == p.name
	}
	for resource, wanted := range p.marks {
		offered := strings.Split(cmp.Or(vnode.keys["resources_available."+resource], "False"), ",")
		if !slices.Contains(offered, wanted) {
			return false
		}
	}
	return true
}

// unusable matches the states in which a vnode takes no job.
var unusable = lazy.Regexp(`(?i)down|offline|unknown|stale|unresolvable|maintenance`)

// hosts merges vnodes into the hosts that they are parts of.
func hosts(vnodes []block, partitions []partition) []scheduler.Node {
	var nodes []scheduler.Node
	index, names := map[string]int{}, hostNames(vnodes)
	for _, vnode := range vnodes {
		name := names[vnode.id]
		if _, seen := index[name]; !seen {
			index[name], nodes = len(nodes), append(nodes, scheduler.Node{Name: name})
		}
		node := &nodes[index[name]]
		cpus, _ := strconv.Atoi(vnode.keys["resources_available.ncpus"])
		node.CPUs += cpus
		node.Down = node.Down || unusable().MatchString(vnode.keys["state"])
		for _, p := range partitions {
			if cpus > 0 && p.has(vnode) && !slices.Contains(node.Partitions, p.name) {
				node.Partitions = append(node.Partitions, p.name)
			}
		}
	}
	return nodes
}

func (s *Server) layout(ctx context.Context) ([]scheduler.Node, []partition, error) {
	vnodes, err := s.vnodes(ctx)
	if err != nil {
		return nil, nil, err
	}
	partitions, err := s.partitions(ctx, vnodes)
	return hosts(vnodes, partitions), partitions, err
}

// Nodes implements scheduler.Operator. A node's partitions are the queues whose
// jobs can run on it.
func (s *Server) Nodes(ctx context.Context) ([]scheduler.Node, error) {
	nodes, _, err := s.layout(ctx)
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// selectWhole returns the select statement for n whole nodes of a partition.
// Without ncpus, the reservation would hold the nodes but admit one CPU of each.
func (s *Server) selectWhole(ctx context.Context, name string, n int) (string, error) {
	nodes, partitions, err := s.layout(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(partitions, func(p partition) bool { return p.name == name })
	if i < 0 {
		return "", check.Refuse(scheduler.Invalid, "PBS has no queue %q: on PBS a partition is a queue, and qstat -Q lists them", name)
	}
	if partitions[i].owns {
		return "", check.Refuse(scheduler.Invalid, "the nodes of queue %s are tied to it, and PBS reserves no such nodes", name)
	}
	var sizes []int
	for _, node := range nodes {
		if !node.Down && slices.Contains(node.Partitions, name) {
			sizes = append(sizes, node.CPUs)
		}
	}
	if len(sizes) < n {
		return "", check.Refuse(scheduler.Busy, "the partition has only %d nodes in service, not %d", len(sizes), n)
	}
	chunk := strconv.Itoa(n) + ":ncpus=" + strconv.Itoa(usualSize(sizes, n))
	for _, resource := range slices.Sorted(maps.Keys(partitions[i].marks)) {
		chunk += ":" + resource + "=" + partitions[i].marks[resource]
	}
	return chunk, nil
}

// usualSize is the commonest number of CPUs, or less if fewer than n nodes have
// that many.
func usualSize(sizes []int, n int) int {
	slices.Sort(sizes)
	count := map[int]int{}
	usual := sizes[0]
	for _, size := range sizes {
		if count[size]++; count[size] > count[usual] {
			usual = size
		}
	}
	return min(usual, sizes[len(sizes)-n])
}
