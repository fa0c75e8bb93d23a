package replay

import (
	"cmp"
	"fmt"
	"strings"

	"perch/inspect/internal/check/journal"
	"perch/inspect/internal/report/finding"
	"perch/inspect/internal/report/rankset"
)

// A collective is one collective operation on all its ranks. Each argument is compared with that of
// the first rank on which it applies.
type collective struct {
	*comm
	first, rooted, reducing *operation
	present                 rankset.Builder
	callers                 int

	// differing counts, for an operation, the ranks whose calls differ from it.
	differing     map[*operation]int
	lastDiffering *operation

	// flows is indexed by the intercommunicator side that sends the data.
	flows    [2]share
	parts    map[route][]share // parts not yet matched
	balance  uint64
	balanced int

	fenced *fence // for a fence: the accesses until the next one

	phase                       uint64 // the phase that it begins, or 0
	exclusiveLocks, sharedLocks []*operation
}

// A share is what one rank says that it sends or receives.
type share struct {
	op     *operation
	amount journal.Amount
	sent   bool
}

type route struct{ from, to int }

func (v *view) enterCollective(op *operation) {
	place := int(v.entered - v.completed)
	v.entered++
	op.sequence = v.entered
	if v.unfollowed {
		return
	}
	if place == v.collectives.len() {
		v.collectives.push(&collective{comm: v.comm, first: op})
	}
	coll := *v.collectives.at(place)
	op.collective = coll
	if op.Flags.Has(journal.CollectiveFence) {
		v.enterFence(coll, op)
	}
	if op.Peer == journal.RootHere {
		op.peer = op.rank.number
	}
	coll.compareCall(op)
	coll.present.Add(op.rank.number)
	if coll.callers++; coll.complete() {
		v.collectives.pop()
		v.completed++
		v.wakeMembers()
	}
	v.limit(op)
}

func (coll *collective) complete() bool { return coll.callers == coll.size }

func (coll *collective) compareCall(op *operation) {
	if coll.rooted == nil && op.peer != journal.Any {
		coll.rooted = op
	}
	if coll.reducing == nil && op.Op != 0 {
		coll.reducing = op
	}
	own := share{op: op}
	switch first := coll.first; {
	case op.site != first.site && op.site.family() != first.site.family():
		coll.reportMismatch(own, share{op: first}, unequalCall)
		coll.outOfStep = true
	case op.peer != journal.Any && op.peer != coll.rooted.peer:
		coll.reportMismatch(own, share{op: coll.rooted}, unequalRoot)
	case op.Op != 0 && op.Op.Class() != coll.reducing.Op.Class():
		coll.reportMismatch(own, share{op: coll.reducing}, unequalOp)
	case op.tag != first.tag:
		coll.reportMismatch(own, share{op: first}, unequalSetting)
	case op.Op != 0 && op.Op.OtherFunction(coll.reducing.Op):
		coll.reportMismatch(own, share{op: coll.reducing}, unequalFunction)
	case !op.Flags.Has(journal.CollectiveUneven):
		coll.addFlow(op.view.side, share{op, op.Sent, true})
		if coll.inter() {
			coll.addFlow(1-op.view.side, share{op, op.Received, false})
		} else {
			coll.addFlow(0, share{op, op.Received, false})
		}
	}
}

// reportMismatch blames own for differing from other, or other if most ranks turn out to differ from
// it. Once ranks have called different collectives, the later ones are not reported.
func (coll *collective) reportMismatch(own, other share, explain func(own, other share) Fault) {
	if explain(own, other).Severity != finding.Warning || own.op.Flags.Has(journal.CollectiveUnsynchronized) {
		own.op.mismatched, coll.mayHang = true, true
	}
	if coll.outOfStep && coll.differing == nil {
		return
	}
	if coll.differing == nil {
		coll.differing = map[*operation]int{}
	}
	if coll.lastDiffering != own.op && own.op != other.op {
		coll.lastDiffering = own.op
		coll.differing[other.op]++
	}
	inMinority := func() bool { return 2*coll.differing[other.op] > coll.callers }
	blame := func(culprit, reference share, reversed bool) {
		f := explain(culprit, reference)
		f.Code, f.Site = cmp.Or(f.Code, "collective_mismatch"), culprit.op.site
		f.reversed, f.retracted = reversed, func() bool { return inMinority() != reversed }
		f.Other, f.OtherRole = reference.op.site, fmt.Sprintf("called by rank %d", reference.rank())
		coll.world.report(culprit.rank(), f)
	}
	blame(own, other, false)
	if inMinority() {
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

// unequalFunction only warns, since the two functions may do the same.
func unequalFunction(_, other share) Fault {
	return Fault{Severity: finding.Warning, Argument: "op", Message: fmt.Sprintf("op uses a different function from the one on rank %d", other.rank())}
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

func (coll *collective) addFlow(side int, s share) {
	switch {
	case s.amount.Signature == 0:
	case coll.flows[side].op == nil:
		coll.flows[side] = s
	default:
		coll.compareShares(s, coll.flows[side])
	}
}

func (coll *collective) compareShares(own, other share) {
	w := coll.world
	if found, ok := w.compare(own.amount, other.amount, true); ok {
		coll.reportMismatch(own, other, func(own, other share) Fault {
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

func (coll *collective) addPart(op *operation, e *journal.Event) {
	s, r := share{op, e.Sent, true}, route{op.rank.number, op.view.translate(e.Peer)}
	if e.Sent.Signature == 0 {
		s, r = share{op, e.Received, false}, route{r.to, r.from}
	}
	// Neighbours may have several edges, whose parts pair up in order.
	switch waiting := coll.parts[r]; {
	case len(waiting) > 0 && waiting[0].sent != s.sent:
		if coll.parts[r] = waiting[1:]; len(waiting) == 1 {
			delete(coll.parts, r)
		}
		coll.compareShares(s, waiting[0])
	case coll.parts == nil:
		coll.parts = map[route][]share{r: {s}}
	default:
		coll.parts[r] = append(waiting, s)
	}
}

func (coll *collective) addBalance(op *operation, checksum uint64) {
	coll.balance += checksum
	if coll.balanced++; coll.balanced == coll.size && coll.balance != 0 && !coll.outOfStep {
		op.mismatched, coll.mayHang = true, true
		f := imbalance(op.site)
		f.Ranks, f.Site = coll.present.Set(), op.site
		coll.world.report(0, f)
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
		Message: "some rank expects a different number of bytes than its peer sends; a run on 64 ranks or fewer would name the two",
	}
}
