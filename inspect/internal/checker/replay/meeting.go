package replay

import (
	"cmp"
	"fmt"
	"strings"

	"perch/inspect/internal/checker/journal"
	"perch/inspect/internal/report/finding"
	"perch/inspect/internal/report/rankset"
)

// A meeting is one collective operation. Each rank is compared with the first
// that had something to say on the point.
type meeting struct {
	*comm
	first, rooted, reducing *operation
	present                 rankset.Builder
	arrived                 int

	// opposed counts the ranks that differ from an operation.
	opposed       map[*operation]int
	lastDissenter *operation

	// flows are by the side of an intercommunicator that the data comes from.
	flows    [2]share
	parts    map[route][]share // that have no counterpart yet
	balance  uint64
	balanced int

	fenced *fence // what happens until the next fence, if this is one

	phase                       uint64 // that it begins, or 0
	exclusiveLocks, sharedLocks []*operation
}

// A share is what one rank says that it sends or receives.
type share struct {
	op     *operation
	amount journal.Amount
	sent   bool
}

type route struct{ from, to int }

func (v *view) arrive(op *operation) {
	place := int(v.entered - v.met)
	v.entered++
	op.sequence = v.entered
	if v.unfollowed {
		return
	}
	if place == v.meetings.len() {
		v.meetings.push(&meeting{comm: v.comm, first: op})
	}
	m := *v.meetings.at(place)
	op.meeting = m
	if op.Flags.Has(journal.CollectiveFence) {
		v.passFence(m, op)
	}
	if op.Peer == journal.RootHere {
		op.peer = op.rank.number
	}
	m.admit(op)
	m.present.Add(op.rank.number)
	if m.arrived++; m.complete() {
		v.meetings.pop()
		v.met++
		v.wakeMembers()
	}
	v.limit(op)
}

func (m *meeting) complete() bool { return m.arrived == m.size }

func (m *meeting) admit(op *operation) {
	if m.rooted == nil && op.peer != journal.Any {
		m.rooted = op
	}
	if m.reducing == nil && op.Op != 0 {
		m.reducing = op
	}
	own := share{op: op}
	switch first := m.first; {
	case op.site != first.site && op.site.family() != first.site.family():
		m.dissent(own, share{op: first}, unequalCall)
		m.disagreed = true
	case op.peer != journal.Any && op.peer != m.rooted.peer:
		m.dissent(own, share{op: m.rooted}, unequalRoot)
	case op.Op != 0 && op.Op.Class() != m.reducing.Op.Class():
		m.dissent(own, share{op: m.reducing}, unequalOp)
	case op.tag != first.tag:
		m.dissent(own, share{op: first}, unequalSetting)
	case op.Op != 0 && op.Op.OtherFunction(m.reducing.Op):
		m.dissent(own, share{op: m.reducing}, unequalFunction)
	case !op.Flags.Has(journal.CollectiveUneven):
		m.addFlow(op.view.side, share{op, op.Sent, true})
		if m.inter() {
			m.addFlow(1-op.view.side, share{op, op.Received, false})
		} else {
			m.addFlow(0, share{op, op.Received, false})
		}
	}
}

// dissent reports that own does not fit other or, should most ranks turn out
// to differ from other, the reverse. Once the order of calls has differed, later
// collectives are out of step, and nothing more is said.
func (m *meeting) dissent(own, other share, explain func(own, other share) Fault) {
	if explain(own, other).Severity != finding.Warning || own.op.Flags.Has(journal.CollectiveUnsynchronized) {
		own.op.dissents, m.spoiled = true, true
	}
	if m.disagreed && m.opposed == nil {
		return
	}
	if m.opposed == nil {
		m.opposed = map[*operation]int{}
	}
	if m.lastDissenter != own.op && own.op != other.op {
		m.lastDissenter = own.op
		m.opposed[other.op]++
	}
	outvoted := func() bool { return 2*m.opposed[other.op] > m.arrived }
	blame := func(culprit, witness share, mirrored bool) {
		f := explain(culprit, witness)
		f.Code, f.Site = cmp.Or(f.Code, "collective_mismatch"), culprit.op.site
		f.mirrored, f.void = mirrored, func() bool { return outvoted() != mirrored }
		f.Other, f.OtherRole = witness.op.site, fmt.Sprintf("called by rank %d", witness.rank())
		m.world.report(culprit.rank(), f)
	}
	blame(own, other, false)
	if outvoted() {
		blame(other, own, true)
	}
}

func (s share) rank() int { return s.op.rank.number }

func unequalCall(own, other share) Fault {
	f := Fault{Message: fmt.Sprintf("as collective %d on %s this rank calls %s, but rank %d calls %s",
		own.op.sequence, own.op.view, own.op.site.Call, other.rank(), other.op.site.Call)}
	if (own.op.Flags & other.op.Flags).Has(journal.CollectiveUnsynchronized) {
		f.Severity = finding.Warning
	}
	return f
}

func unequalRoot(own, other share) Fault {
	return Fault{Argument: "root", Message: fmt.Sprintf("the root is rank %d here, but rank %d on rank %d", own.op.peer, other.op.peer, other.rank())}
}

func unequalOp(own, other share) Fault {
	return Fault{Argument: "op", Message: fmt.Sprintf("op is %s here, but %s on rank %d", own.op.Op, other.op.Op, other.rank())}
}

// unequalFunction only warns, since the two may do the same.
func unequalFunction(_, other share) Fault {
	return Fault{Severity: finding.Warning, Argument: "op", Message: fmt.Sprintf("op is made of another function than on rank %d", other.rank())}
}

// unequalSetting explains a difference in the value that all ranks must agree on.
func unequalSetting(own, other share) Fault {
	for _, setting := range []struct{ call, argument, what string }{
		{"MPI_Cart_sub", "remain_dims", "the dimensions that remain differ"},
		{"MPI_Cart", "dims", "the dimensions or periods differ"},
		{"MPI_Graph", "edges", "the graph differs"},
		{"MPI_Win", "assert", "the use of MPI_MODE_NOPRECEDE or MPI_MODE_NOSUCCEED differs"},
		{"MPI_File", "amode", "the access mode differs"},
	} {
		if strings.HasPrefix(own.op.site.Call, setting.call) {
			return Fault{Argument: setting.argument, Message: fmt.Sprintf("%s from rank %d's", setting.what, other.rank())}
		}
	}
	return Fault{Severity: finding.Warning, Argument: "sendbuf", Message: fmt.Sprintf(
		"only one of this rank and rank %d passes MPI_IN_PLACE; all must or none", other.rank())}
}

func (m *meeting) addFlow(side int, s share) {
	switch {
	case s.amount.Signature == 0:
	case m.flows[side].op == nil:
		m.flows[side] = s
	default:
		m.compareShares(s, m.flows[side])
	}
}

func (m *meeting) compareShares(own, other share) {
	w := m.world
	if found, ok := w.compare(own.amount, other.amount, true); ok {
		m.dissent(own, other, func(own, other share) Fault {
			return found.in(own.op.site, own.sent).fault(own.op.site, "rank %d %s %s, but rank %d %s %s",
				own.rank(), own.verb(), w.data(own.amount), other.rank(), other.verb(), w.data(other.amount))
		})
	}
}

func (s share) verb() string {
	if s.sent {
		return "sends"
	}
	return "expects"
}

func (m *meeting) addPart(op *operation, e *journal.Event) {
	s, r := share{op, e.Sent, true}, route{op.rank.number, op.view.translate(e.Peer)}
	if e.Sent.Signature == 0 {
		s, r = share{op, e.Received, false}, route{r.to, r.from}
	}
	// Neighbours may have several edges, whose parts pair up in order.
	switch waiting := m.parts[r]; {
	case len(waiting) > 0 && waiting[0].sent != s.sent:
		if m.parts[r] = waiting[1:]; len(waiting) == 1 {
			delete(m.parts, r)
		}
		m.compareShares(s, waiting[0])
	case m.parts == nil:
		m.parts = map[route][]share{r: {s}}
	default:
		m.parts[r] = append(waiting, s)
	}
}

func (m *meeting) addBalance(op *operation, checksum uint64) {
	m.balance += checksum
	if m.balanced++; m.balanced == m.size && m.balance != 0 && !m.disagreed {
		op.dissents, m.spoiled = true, true
		f := imbalance(op.site)
		f.Ranks, f.Site = m.present.Set(), op.site
		m.world.report(0, f)
	}
}

func imbalance(site *Site) Fault {
	if site.Call == "MPI_Comm_create" {
		return Fault{Code: "collective_mismatch", Argument: "group", Message: "the members of a group do not all pass that group, in the same order"}
	}
	if site.Call == "MPI_Intercomm_merge" {
		return Fault{Code: "collective_mismatch", Argument: "high", Message: "the ranks of one group do not all pass the same value of high"}
	}
	if site.Call == "MPI_Dist_graph_create_adjacent" {
		return Fault{Code: "collective_mismatch", Argument: "sources", Message: "an edge of the graph is named at only one of its ends"}
	}
	return Fault{
		Code: "size_mismatch", Argument: "recvcounts",
		Message: "some rank expects another number of bytes than its peer sends it; on 64 ranks or fewer, the two are named",
	}
}
