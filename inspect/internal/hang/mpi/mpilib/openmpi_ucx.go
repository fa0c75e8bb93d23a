package mpilib

import (
	"errors"

	"perch/inspect/internal/hang/mpi/mpistate"
)

// openMPIOverUCX is the component that leaves matching to UCX, which keeps no
// list of its sends.
type openMPIOverUCX struct {
	*openMPI
	ucx       *ucx
	byContext map[uint64]uint64 // the addresses of communicators
}

// Open MPI's use of a UCX tag, from the lowest bit: context, source, tag.
const (
	ompiContextBits = 20
	ompiSourceBits  = 20
)

var errSendsUnlisted = errors.New("only waiting receives can be listed under Open MPI's ucx component")

func newOpenMPIOverUCX(o *openMPI) pml {
	module, _ := o.Symbol("ompi_pml_ucx")
	u, err := findUCX(o.memory, o.read(module.Address, int(module.Size)))
	if err != nil {
		return unreadable{err}
	}
	p := &openMPIOverUCX{openMPI: o, ucx: u, byContext: map[uint64]uint64{}}
	for _, address := range o.communicators() {
		p.byContext[o.context(o.object(address, "ompi_communicator_t"))] = address
	}
	return p
}

func (p *openMPIOverUCX) Pending() ([]Request, error) {
	var list []Request
	for _, link := range p.ucx.expected {
		t, ok := p.ucx.posted(link)
		if !ok {
			return nil, errUCX
		}
		list = append(list, p.decode(t))
	}
	return list, errSendsUnlisted
}

func (p *openMPIOverUCX) Unexpected() ([]mpistate.Op, error) {
	arrivals, err := p.ucx.arrivals()
	var list []mpistate.Op
	for _, t := range arrivals {
		list = append(list, p.decode(t).Op)
	}
	return list, err
}

func (p *openMPIOverUCX) request(address uint64) (Request, bool) {
	t, ok := p.ucx.transferBefore(address)
	if !ok {
		return Request{}, false
	}
	return p.decode(t), true
}

func (p *openMPIOverUCX) decode(t transfer) Request {
	const sourceField = (1<<ompiSourceBits - 1) << ompiContextBits
	const tagShift = ompiContextBits + ompiSourceBits
	v := p.view(p.byContext[t.tag&(1<<ompiContextBits-1)])
	source, tag := int(t.tag&sourceField>>ompiContextBits), int(int64(t.tag)>>tagShift)
	r := Request{Buffer: t.buffer, Serial: t.serial, Digest: t.digest}
	if t.sends {
		r.Op = p.envelope(mpistate.Send, v, mpistate.Unknown, tag)
	} else {
		if t.mask&sourceField == 0 {
			source = mpistate.Any
		}
		if t.mask>>tagShift&1 == 0 {
			tag = mpistate.Any
		}
		r.Op = p.envelope(mpistate.Receive, v, source, tag)
		r.Match = matchOf(t.matched)
	}
	r.Bytes = t.bytes
	return r
}
