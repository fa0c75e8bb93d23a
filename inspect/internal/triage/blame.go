package triage

import (
	"cmp"
	"slices"
)

// blame is where a failure began.
type blame struct {
	rank *int
	node string
	// alike is set if the ranks fail in the same way, so that none is first.
	alike bool
	// witness is the sighting that named the rank or node, if the root did not.
	witness *sighting
}

// blame finds the first rank and node. The line that names a cause often names
// neither, so they are sought in the other lines about it, and then in the
// launcher's report of who died of its own accord.
func (k *ranking) blame(root, effect *sighting, size int) blame {
	if root != nil && k.causes[root.cause()].WholeJob {
		return blame{}
	}
	kin := k.kin(root, effect)
	var nodes []string
	for _, s := range kin {
		for _, node := range s.nodes {
			nodes = addNode(nodes, node)
		}
	}
	if root != nil && root.rule.Remote && root.rule.Role != roleDeath {
		// The ranks that speak are those that were left.
		return k.blameNode(kin, nodes)
	}

	witnesses := k.witnesses(kin, root, effect, nodes)
	var spans []span
	for _, s := range witnesses {
		spans = append(spans, s.spans...)
	}
	spans = onNodes(spans, nodes)
	if len(spans) == 0 {
		return k.blameNode(kin, nodes)
	}
	places := k.places()
	for i := range spans {
		if spans[i].node == "" && i < maxLookups {
			spans[i].node = nodeOf(places, spans[i].first)
		}
		nodes = addNode(nodes, spans[i].node)
	}
	b := blame{witness: witnesses[0]}
	wholeNode := len(nodes) == 1 && spans[0].last-spans[0].first+1 >= several
	b.alike = wholeNode || k.alike(spans, nodes, size) || k.struckAll(root, b.witness, spans, nodes)
	switch {
	case !b.alike:
		b.rank, b.node = &spans[0].first, spans[0].node
		if b.node == "" && len(nodes) <= 1 {
			b.node = cmp.Or(slices.Concat(nodes, []string{k.blameNode(nil, nil).node})...)
		}
	case len(nodes) == 1 && (root != nil && root.rule.Kills || singlesOut(nodes[0], spans, places)):
		b.node = nodes[0]
	}
	return b
}

// several is the number of ranks from which a common failure is no coincidence.
const several = 3

// singlesOut reports whether the job is known to have had another node than
// the one on which the failing ranks ran.
func singlesOut(node string, failing, places []span) bool {
	block := failing[0].last-failing[0].first+1 >= several
	return block && !slices.ContainsFunc(failing, func(s span) bool { return s.first < several }) ||
		slices.ContainsFunc(places, func(p span) bool { return !sameNode(p.node, node) })
}

// maxLookups is the number of failing ranks whose node is looked up: enough to
// tell one node from many.
const maxLookups = 256

// kin lists the sightings that tell of the root cause, the root first.
func (k *ranking) kin(root, effect *sighting) []*sighting {
	if root == nil {
		return nil
	}
	kin := k.all(func(s *sighting) bool {
		return s != root && s.cause() == root.cause() && !s.warning && s.rule.Role != roleHint && !s.is(roleClue) && !s.status.sent() &&
			(!s.suspect() || k.gap(s) <= k.reach(s))
	})
	if root.rule.Role == roleHint {
		return append(k.kin(effect, nil), kin...)
	}
	return append([]*sighting{root}, kin...)
}

// witnesses returns the sightings that name the failing ranks.
func (k *ranking) witnesses(kin []*sighting, root, effect *sighting, nodes []string) []*sighting {
	names := func(s *sighting) bool { return len(onNodes(s.spans, nodes)) > 0 }
	if named := slices.DeleteFunc(slices.Clone(kin), func(s *sighting) bool { return !names(s) }); len(named) > 0 {
		return named
	}
	for _, tells := range []func(*sighting) bool{
		func(s *sighting) bool {
			return root != nil && root.rule.Kills && s.status.signal == sigKill
		},
		// An error stack names the rank in its first line, and the cause below.
		func(s *sighting) bool { return s == effect && s.before(root) && root.line()-s.lastLine <= adjacent },
		(*sighting).gaveUp,
		func(s *sighting) bool { return s.died() && !s.status.sent() },
		func(s *sighting) bool { return root != nil && s.died() && s.cause() == root.cause() },
	} {
		// The rank that ended differently from the rest is the one to ask.
		if found := k.all(func(s *sighting) bool { return tells(s) && names(s) }); len(found) > 0 {
			oddOne := slices.IndexFunc(found, func(s *sighting) bool { return countRanks(s.spans) == 1 })
			if root == nil || root.repeats > 1 {
				oddOne = 0
			}
			return []*sighting{found[max(0, oddOne)]}
		}
	}
	return nil
}

// onNodes drops the spans that are known to be on none of nodes, unless there are none.
func onNodes(spans []span, nodes []string) []span {
	if len(nodes) == 0 || len(nodes) == maxNodes {
		return slices.Clone(spans)
	}
	return slices.DeleteFunc(slices.Clone(spans), func(s span) bool {
		return s.node != "" && !slices.ContainsFunc(nodes, func(n string) bool { return sameNode(n, s.node) })
	})
}

// blameNode is for a failure in which no rank is named.
func (k *ranking) blameNode(kin []*sighting, nodes []string) blame {
	if len(nodes) > 0 {
		witness := kin[slices.IndexFunc(kin, func(s *sighting) bool { return len(s.nodes) > 0 })]
		if len(nodes) > 1 && !witness.rule.Remote {
			return blame{alike: true}
		}
		if len(nodes) > 1 {
			return blame{}
		}
		return blame{node: nodes[0], witness: witness}
	}
	if len(kin) > 0 && kin[0].rule.Remote && !kin[0].died() {
		if s := k.first(func(s *sighting) bool { return s.failed() && s.rule.Remote && !s.died() && len(s.nodes) == 1 }); s != nil {
			return blame{node: s.nodes[0], witness: s}
		}
		return blame{}
	}
	if len(kin) > 0 && kin[0].repeats > 1 && kin[0].status.signal == 0 {
		return blame{alike: true}
	}
	if s := k.first(func(s *sighting) bool { return s.died() && len(s.nodes) == 1 && len(s.spans) == 0 }); s != nil {
		return blame{node: s.nodes[0], witness: s}
	}
	return blame{}
}

// places lists every span whose node is known.
func (k *ranking) places() []span {
	var places []span
	for _, s := range k.seen {
		for _, p := range s.spans {
			if p.node != "" {
				places = append(places, p)
			}
		}
	}
	return places
}

func nodeOf(places []span, rank int) string {
	for _, p := range places {
		if p.first <= rank && rank <= p.last {
			return p.node
		}
	}
	return ""
}

// size returns the least number of ranks that the job can have had.
func (k *ranking) size() int {
	size := 0
	for _, s := range k.seen {
		for _, p := range s.spans {
			size = max(size, p.last+1)
		}
	}
	return size
}

// alike reports whether so many ranks failed that their order is chance.
func (k *ranking) alike(spans []span, nodes []string, size int) bool {
	failing := countRanks(spans)
	if failing < 2 {
		return false
	}
	if 2*failing > size {
		return true
	}
	// Launchers kill the rest before all have spoken, so a scatter of ranks
	// stands for all of them, unless they share a node.
	return failing >= several && (len(nodes) > 1 || len(nodes) == 0 && slices.ContainsFunc(spans, func(s span) bool { return s.first == 0 }))
}

// struckAll reports whether the named rank is only the one that the launcher
// noticed first, among many that met the same fault.
func (k *ranking) struckAll(root, witness *sighting, spans []span, nodes []string) bool {
	if root == nil || countRanks(spans) > 1 {
		return false
	}
	bystander := root != witness && witness.status.signal == 0 && len(witness.nodes) == 0
	if k.causes[root.cause()].Shared {
		return bystander || spans[0].first == 0
	}
	return bystander && root.repeats > 1 || root != witness && root.repeats >= several && len(nodes) > 1
}

func countRanks(spans []span) int {
	count, next := 0, 0
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.first, b.first) }) {
		count += max(0, s.last+1-max(s.first, next))
		next = max(next, s.last+1)
	}
	return count
}
