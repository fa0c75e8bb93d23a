package mpilib

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"perch/inspect/internal/hang/mpi/mpistate"
)

// A forgery is the faked memory of rank 0 of 4, under a version that is not
// installed. The tests' offsets come from that version's headers.
type forgery struct {
	memory  []byte
	symbols map[string]Region
}

func newForgery() *forgery { return &forgery{make([]byte, 1<<16), map[string]Region{}} }

// fields are the values at offsets: an int has 4 bytes, and an address 8.
type fields map[int]any

func (f *forgery) add(size int, values fields) uint64 {
	object := make([]byte, size)
	for offset, value := range values {
		switch value := value.(type) {
		case int:
			binary.LittleEndian.PutUint32(object[offset:], uint32(value))
		case uint64:
			binary.LittleEndian.PutUint64(object[offset:], value)
		case string:
			copy(object[offset:], value)
		}
	}
	f.memory = append(f.memory, object...)
	return uint64(len(f.memory) - size)
}

func (f *forgery) text(s string) uint64 { return f.add(64, fields{0: s}) }

func (f *forgery) open(data Region, comms mpistate.Comms) Library {
	symbol := func(name string) (Region, bool) {
		region, ok := f.symbols[name]
		return region, ok
	}
	return Open(Loaded{Memory: bytes.NewReader(f.memory), Symbol: symbol, Data: data, Size: 4}, comms)
}

// On rank 0, the first releases of 5.0 have zeros and groups just where 4.1 has them.
func TestEachOpenMPI5HasItsGroupsElsewhere(t *testing.T) {
	for version, groups := range map[string]int{"5.0.0": 248, "5.0.7 without fault tolerance": 256, "5.0.7": 264} {
		f := newForgery()
		class := func(name string, size int) uint64 { return f.add(64, fields{0: f.text(name), 56: size}) }
		group := func(ranks ...uint64) uint64 {
			procs := fields{}
			for i, rank := range ranks {
				procs[8*i] = rank<<32 | 1
			}
			return f.add(64, fields{0: class("ompi_group_t", 64), 16: len(ranks), 32: f.add(8*len(ranks), procs)})
		}
		comm := func(name string, context, flags int, local, remote uint64) uint64 {
			return f.add(400, fields{
				0: class("ompi_communicator_t", 400), 160: f.text(name), 176: context, 224: flags | ompiCommNamed, groups: local, groups + 8: remote,
			})
		}
		all, alone := group(0, 1, 2, 3), group(0)
		f.symbols[openMPIMarker] = Region{}
		f.symbols["ompi_mpi_comm_world"] = Region{Address: comm("MPI_COMM_WORLD", 0, 0, all, all)}
		f.symbols["ompi_mpi_comm_self"] = Region{Address: comm("MPI_COMM_SELF", 1, 0, alone, alone)}
		bridge := comm("bridge", 7, ompiCommInter, group(0, 1), group(2, 3))

		comms := mpistate.Comms{}
		op, _ := f.open(Region{}, comms).Envelope(mpistate.Receive, bridge, 1, 0)
		if c := comms[op.Comm]; op.Peer != 3 || c.Context != 7 || c.Name != "bridge" {
			t.Errorf("%s: the peer is %d on %+v", version, op.Peer, c)
		}
	}
}

func TestLaterMPICH4sGiveCommunicatorsButNoQueues(t *testing.T) {
	const size, offsetMode, halfHandle = 1024, 3, 0x84000000
	for _, v := range []struct{ minor, fromEnd, poolKind int }{{1, 160, 36}, {2, 168, 36}, {3, 176, 40}} {
		t.Run(fmt.Sprint("4.", v.minor), func(t *testing.T) {
			f := newForgery()
			comm := func(handle, context, ranks int, name string) uint64 {
				maps := size - v.fromEnd
				return f.add(size, fields{0: handle, 4: 1, 64: context<<20 | context<<4, 68: ranks, 116: name, maps: offsetMode, maps + 8: ranks})
			}
			start := comm(mpichWorld, 0, 4, "MPI_COMM_WORLD")
			comm(mpichSelf, 1, 1, "MPI_COMM_SELF")
			direct := comm(halfHandle, 5, 2, "half")
			f.add(size, fields{0: halfHandle + 1})
			end := f.add(64, fields{v.poolKind: mpichCommKind, v.poolKind + 4: size, 48: direct, 56: 2}) + 64
			f.symbols[mpichMarker] = Region{}

			comms := mpistate.Comms{}
			library := f.open(Region{start, end - start}, comms)
			if c := comms[library.Comm(halfHandle)]; c.Name != "half" || c.Context != 5 || c.Local.Len() != 2 {
				t.Errorf("the communicator is %+v", c)
			}
			if _, err := library.Pending(); !errors.Is(err, errLayout) {
				t.Errorf("the queues were read, with error %v", err)
			}
		})
	}
}

func TestAReceiveOfEachUCXIsReadByItsOwnLayout(t *testing.T) {
	for version, at := range map[string]struct{ size, length, worker, tag int }{
		"1.13": {272, 48, 112, 192}, "1.14": {264, 48, 112, 192}, "1.16": {264, 40, 88, 168}, "1.20": {272, 40, 88, 168}, "1.22": {280, 40, 96, 176},
	} {
		f := newForgery()
		worker := f.add(ucxWorkerSearch, nil)
		request := f.add(at.size, fields{ucxFlags: ucxTakesTag, at.length: 12, at.worker: worker, at.tag: 99})
		u := ucx{memory: newMemory(bytes.NewReader(f.memory)), matching: worker + 8}
		if got, ok := u.transferBefore(request + uint64(at.size)); !ok || got.tag != 99 || got.bytes != 12 {
			t.Errorf("%s: read %+v", version, got)
		}
	}
}
