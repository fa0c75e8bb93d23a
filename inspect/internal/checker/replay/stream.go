package replay

import "perch/inspect/internal/checker/journal"

// A step is an event with its hash.
type step struct {
	*journal.Event
	hash uint64
}

func mix(words ...uint64) (hash uint64) {
	for _, word := range words {
		hash = (hash^word)*0x9e3779b97f4a7c15 + 1
		hash ^= hash >> 32
	}
	return hash
}

// A token is one new event, or a number of events that repeat earlier ones.
type token struct {
	step
	distance, length uint64
}

// A stream holds a rank's events in the folded form that the journal has.
type stream struct {
	tokens queue[token]
	read   uint64 // events in the journal so far
	repeat uint64 // the distance of the repeat that the journal is in, or 0

	played  uint64 // events played so far
	serial  uint64 // tokens played so far
	offset  uint64 // events played of the first token
	history [journal.History]step
	cursor  uint64 // where history goes on; unlike played, it ignores skips
}

func (s *stream) addEvent(e *journal.Event) {
	var hash uint64
	if e.Kind != journal.Done { // only what can be pending needs one
		hash = mix(uint64(e.Slot)<<16|uint64(e.Kind)<<8|uint64(e.Flags), uint64(e.Site), uint64(e.Peer)<<32|uint64(uint32(e.Tag)), e.Comm,
			e.Sent.Signature+uint64(e.Sent.Count), e.Received.Signature+uint64(e.Received.Count))
	}
	s.tokens.push(token{step: step{e, hash}, length: 1})
	s.read, s.repeat = s.read+1, 0
}

func (s *stream) addRepeat(distance int) {
	s.repeat = 0
	if distance > 0 && distance < journal.History && uint64(distance) <= s.read {
		s.repeat = uint64(distance)
		s.extend(s.read + 1)
	}
}

// extend lets the current repeat run up to a total.
func (s *stream) extend(total uint64) {
	if total <= s.read || s.repeat == 0 {
		return
	}
	if n := s.tokens.len(); n > 0 && s.tokens.at(n-1).distance == s.repeat {
		s.tokens.at(n - 1).length += total - s.read
	} else {
		s.tokens.push(token{distance: s.repeat, length: total - s.read})
	}
	s.read = total
}

func (s *stream) empty() bool { return s.tokens.len() == 0 }

func (s *stream) next() step {
	t := s.tokens.at(0)
	next := t.step
	if t.distance > 0 {
		next = s.back(t.distance)
	}
	s.history[s.cursor%journal.History] = next
	s.cursor, s.played, s.offset = s.cursor+1, s.played+1, s.offset+1
	if s.offset == t.length {
		s.tokens.pop()
		s.serial, s.offset = s.serial+1, 0
	}
	return next
}

func (s *stream) back(distance uint64) step { return s.history[(s.cursor-distance)%journal.History] }

// A queue is first in, first out.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) len() int    { return len(q.items) - q.head }
func (q *queue[T]) all() []T    { return q.items[q.head:] }
func (q *queue[T]) at(i int) *T { return &q.items[q.head+i] }
func (q *queue[T]) push(item T) { q.items = append(q.items, item) }

func (q *queue[T]) pop() T {
	var none T
	item := q.items[q.head]
	q.items[q.head] = none
	if q.head++; 2*q.head >= len(q.items) {
		n := copy(q.items, q.all())
		clear(q.items[q.head:])
		q.items, q.head = q.items[:n], 0
	}
	return item
}
