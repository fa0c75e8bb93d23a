package mpilib

import (
	"errors"
	"slices"
)

// ucx reads the tag matching of one UCX worker. It holds the queues of MPICH,
// and of Open MPI's ucx component.
type ucx struct {
	*memory
	matching uint64 // the address of its ucp_tag_match_t
	// expected holds the queue links of the receives that have no message yet.
	expected []uint64
}

// Offsets in ucp_tag_match_t.
const (
	ucxWildcardTail   = 8
	ucxWildcardCounts = 16
	ucxExpectedHash   = 24
	ucxExpectedCount  = 40
	ucxUnexpected     = 48
	ucxUnexpectedHash = 64
	ucxMatchingSize   = 72

	ucxBuckets      = 1024
	ucxQueueSize    = 24
	ucxListSize     = 16
	ucxListNext     = 8
	ucxWorkerSearch = 2048 // bytes from a worker's start to search for the matching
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
		default:
			found = &ucx{memory: m, matching: matching}
		}
	}
	if found == nil {
		return nil, errUCX
	}
	return found, found.readExpected()
}

// findMatching recognises the structure by its two hash tables.
func findMatching(m *memory, worker uint64) uint64 {
	b := m.read(worker, ucxWorkerSearch)
	for offset, unexpected := range b.pointers() {
		at := offset - ucxUnexpectedHash
		expected := b.word(at + ucxExpectedHash)
		if isPointer(b.word(at+ucxWildcardTail)) && isPointer(expected) && isPointer(b.word(at+ucxUnexpected)) &&
			b.word(at+ucxWildcardCounts) <= MaxRequests && b.unsigned(at+ucxExpectedCount, 4) <= MaxRequests &&
			isHashTable(m, expected, ucxQueueSize) && isHashTable(m, unexpected, ucxListSize) {
			return worker + uint64(at)
		}
	}
	return 0
}

// isHashTable checks that the second word of each bucket points to the bucket
// itself, if it is empty, or else out of the table.
func isHashTable(m *memory, table uint64, bucketSize int) bool {
	b := m.read(table, ucxBuckets*bucketSize)
	for at := 0; at < len(b); at += bucketSize {
		if link := b.word(at + wordSize); link != table+uint64(at) && (!isPointer(link) || link-table < uint64(len(b))) {
			return false
		}
	}
	return b != nil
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
// request follows that struct.
type ucxLayout struct {
	size                                                  int
	recvLink, recvBuffer, recvLength, recvWorker, recvTag int
	sendFlag, sendLength, sendTag                         int
}

var ucxLayouts = []ucxLayout{
	{ // 1.13
		size: 272, recvLink: 24, recvBuffer: 32, recvLength: 48, recvWorker: 112, recvTag: 192,
		sendFlag: 1 << 14, sendLength: 48, sendTag: 176,
	},
	{ // 1.22
		size: 280, recvLink: 160, recvBuffer: 56, recvLength: 40, recvWorker: 96, recvTag: 176,
		sendFlag: 1 << 2, sendLength: 96, sendTag: 176,
	},
	{ // 1.20
		size: 272, recvLink: 152, recvBuffer: 56, recvLength: 40, recvWorker: 88, recvTag: 168,
		sendFlag: 1 << 2, sendLength: 96, sendTag: 168,
	},
	{ // 1.16 to 1.19
		size: 264, recvLink: 152, recvBuffer: 56, recvLength: 40, recvWorker: 88, recvTag: 168,
		sendFlag: 1 << 2, sendLength: 96, sendTag: 168,
	},
	{ // 1.14 and 1.15
		size: 264, recvLink: 24, recvBuffer: 32, recvLength: 48, recvWorker: 112, recvTag: 192,
		sendFlag: 1 << 14, sendLength: 48, sendTag: 168,
	},
}

// What all versions of ucp_request_t share.
const (
	ucxFlags    = 4
	ucxEndpoint = 24

	ucxCompleted = 1 << 0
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
		switch flags := b.int(ucxFlags); {
		case flags&ucxCompleted != 0:
		case flags&ucxTakesTag != 0 && u.isWorker(b.word(l.recvWorker)):
			_, waits := slices.BinarySearch(u.expected, start(l)+uint64(l.recvLink))
			return transfer{
				matched: !waits, tag: b.word(l.recvTag), mask: b.word(l.recvTag + wordSize), serial: 1 + b.word(l.recvTag+2*wordSize),
				buffer: b.word(l.recvBuffer), bytes: int64(b.word(l.recvLength)), digest: digest(b),
			}, true
		case flags&l.sendFlag != 0 && u.owns(b.word(ucxEndpoint)):
			return transfer{
				sends: true, tag: b.word(l.sendTag), endpoint: b.word(ucxEndpoint), bytes: int64(b.word(l.sendLength)), digest: digest(b),
			}, true
		}
	}
	return transfer{}, false
}

// owns reports whether an address is an endpoint of the worker.
func (u *ucx) owns(endpoint uint64) bool { return u.isWorker(u.word(endpoint)) }

func (u *ucx) isWorker(address uint64) bool { return u.matching-address < ucxWorkerSearch }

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
