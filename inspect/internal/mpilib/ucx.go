package mpilib

import (
	"errors"
	"slices"
)

// ucx reads the tag matching of one UCX worker, to which MPICH, and Open MPI
// with its ucx component, leave their queues.
type ucx struct {
	*memory
	worker   uint64
	matching uint64 // the address of its ucp_tag_match_t
	// expected holds the queue links of the receives that have no message yet.
	expected []uint64
}

// Offsets in ucp_tag_match_t.
const (
	ucxWildcardTail   = 8
	ucxExpectedHash   = 24
	ucxUnexpected     = 48
	ucxUnexpectedHash = 64
	ucxMatchingSize   = 72

	ucxBuckets      = 1024
	ucxQueueSize    = 24
	ucxListSize     = 16
	ucxListNext     = 8
	ucxWorkerSearch = 2048 // the matching lies within so many bytes of a worker's start
)

var errUCX = errors.New("the layout of this UCX build cannot be verified; run the job under 'perch check'")

// findUCX looks for the one worker that some word of the data points to.
func findUCX(m *memory, data block) (*ucx, error) {
	var found *ucx
	tried := map[uint64]bool{}
	for _, worker := range data.pointers() {
		if tried[worker] {
			continue
		}
		tried[worker] = true
		matching := findMatching(m, worker)
		switch {
		case matching == 0:
		case found != nil && found.matching != matching:
			return nil, errors.New("the rank has several UCX workers")
		case found == nil || worker > found.worker: // an object just before the worker reaches it too
			found = &ucx{memory: m, worker: worker, matching: matching}
		}
	}
	if found == nil {
		return nil, errUCX
	}
	return found, found.readExpected()
}

// findMatching knows the structure by its two hash tables, in which each empty
// bucket points to itself.
func findMatching(m *memory, worker uint64) uint64 {
	b := m.read(worker, ucxWorkerSearch)
	isPointer := map[int]bool{}
	for offset := range b.pointers() {
		isPointer[offset] = true
		at := offset - ucxUnexpectedHash
		if isPointer[at+ucxWildcardTail] && isPointer[at+ucxExpectedHash] && isPointer[at+ucxUnexpected] &&
			endsEmpty(m, b.word(at+ucxExpectedHash), ucxQueueSize) && endsEmpty(m, b.word(offset), ucxListSize) {
			return worker + uint64(at)
		}
	}
	return 0
}

func endsEmpty(m *memory, table uint64, bucketSize int) bool {
	const sample = 64
	start := table + uint64((ucxBuckets-sample)*bucketSize)
	b, empty := m.read(start, sample*bucketSize), 0
	for i := range sample {
		if b.word(i*bucketSize+wordSize) == start+uint64(i*bucketSize) {
			empty++
		}
	}
	return empty >= sample/8
}

func (u *ucx) readExpected() error {
	matching := u.read(u.matching, ucxMatchingSize)
	table := matching.word(ucxExpectedHash)
	buckets := u.read(table, ucxBuckets*ucxQueueSize)
	err := u.readQueue(u.matching, matching)
	for at := 0; at < len(buckets) && err == nil; at += ucxQueueSize {
		err = u.readQueue(table+uint64(at), buckets[at:])
	}
	slices.Sort(u.expected)
	return err
}

// readQueue follows a ucs_queue_head_t: a first link, and the address of the last.
func (u *ucx) readQueue(address uint64, head block) error {
	for link, last := address, head.word(wordSize); link != last; {
		if link = u.word(link); link == 0 {
			return ErrChanged
		}
		if u.expected = append(u.expected, link); len(u.expected) > MaxRequests {
			return errTooMany
		}
	}
	return nil
}

// A ucxLayout gives offsets in ucp_request_t. The library's own part of a
// request follows its size.
type ucxLayout struct {
	size                                                  int
	recvLink, recvBuffer, recvLength, recvWorker, recvTag int
	sendLength, sendTag                                   int
}

var ucxLayouts = []ucxLayout{
	{size: 272, recvLink: 24, recvBuffer: 32, recvLength: 48, recvWorker: 112, recvTag: 192, sendLength: 48, sendTag: 176}, // 1.13
	{size: 280, recvLink: 160, recvBuffer: 56, recvLength: 40, recvWorker: 96, recvTag: 176, sendLength: 96, sendTag: 176}, // 1.22
}

// What all versions of ucp_request_t share.
const (
	ucxFlags    = 4
	ucxEndpoint = 24

	ucxCompleted = 1 << 0
	ucxSendsTag  = 1 << 14
	ucxTakesTag  = 1 << 17
)

// A transfer is a UCX send or receive.
type transfer struct {
	sends, matched bool
	tag, mask      uint64
	endpoint       uint64 // of a send
	buffer         uint64
	bytes          int64
	serial, digest uint64
}

// transferBefore decodes the incomplete request that ends at an address.
func (u *ucx) transferBefore(address uint64) (transfer, bool) {
	return u.firstFitting(func(l ucxLayout) uint64 { return address - uint64(l.size) })
}

// posted decodes the receive that a link of the expected queues belongs to.
func (u *ucx) posted(link uint64) (transfer, bool) {
	return u.firstFitting(func(l ucxLayout) uint64 { return link - uint64(l.recvLink) })
}

func (u *ucx) firstFitting(start func(ucxLayout) uint64) (transfer, bool) {
	for _, l := range ucxLayouts {
		b := u.read(start(l), l.size)
		switch b.int(ucxFlags) & (ucxCompleted | ucxSendsTag | ucxTakesTag) {
		case ucxTakesTag, 0: // a receive on the caller's stack has no flag
			if b.word(l.recvWorker) != u.worker {
				continue
			}
			_, waits := slices.BinarySearch(u.expected, start(l)+uint64(l.recvLink))
			return transfer{
				matched: !waits, tag: b.word(l.recvTag), mask: b.word(l.recvTag + wordSize), serial: 1 + b.word(l.recvTag+2*wordSize),
				buffer: b.word(l.recvBuffer), bytes: int64(b.word(l.recvLength)), digest: digest(b),
			}, true
		case ucxSendsTag:
			if endpoint := b.word(ucxEndpoint); u.owns(endpoint) {
				return transfer{sends: true, tag: b.word(l.sendTag), endpoint: endpoint, bytes: int64(b.word(l.sendLength)), digest: digest(b)}, true
			}
		}
	}
	return transfer{}, false
}

// owns reports whether an address is an endpoint of the worker.
func (u *ucx) owns(endpoint uint64) bool { return u.word(endpoint) == u.worker }

// Offsets and flags in ucp_recv_desc_t, which the message's header follows.
const (
	ucxArrivalLink    = 16
	ucxArrivalLength  = 32
	ucxArrivalPayload = 36
	ucxArrivalFlags   = 40
	ucxArrivalHeader  = 48
	ucxWholeLength    = ucxArrivalHeader + 8  // in the first of several eager pieces
	ucxOfferedLength  = ucxArrivalHeader + 32 // in a rendezvous

	ucxEager      = 1 << 1
	ucxEagerWhole = 1 << 2
	ucxRendezvous = 1 << 6
)

// arrivals lists the unexpected messages, oldest first.
func (u *ucx) arrivals() ([]transfer, error) {
	links, err := u.ring(u.matching+ucxUnexpected, ucxListNext)
	var list []transfer
	for _, link := range links {
		b := u.read(link-ucxArrivalLink, ucxOfferedLength+wordSize)
		t := transfer{tag: b.word(ucxArrivalHeader), mask: ^uint64(0)}
		switch b.unsigned(ucxArrivalFlags, 2) & (ucxEager | ucxEagerWhole | ucxRendezvous) {
		case ucxEager | ucxEagerWhole:
			t.bytes = int64(b.int(ucxArrivalLength) - b.int(ucxArrivalPayload))
		case ucxEager:
			t.bytes = int64(b.word(ucxWholeLength))
		case ucxRendezvous:
			t.bytes = int64(b.word(ucxOfferedLength))
		default:
			return nil, errUCX
		}
		list = append(list, t)
	}
	return list, err
}
