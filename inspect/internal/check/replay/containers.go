package replay

import "iter"

// A table is a map by envelope whose entries come and go with each message. It usually has one entry,
// which it keeps outside the Go map, and it reuses the last value that was removed.
type table[V any] struct {
	key   envelope
	first *V
	rest  map[envelope]*V
	spare *V
}

func (t *table[V]) get(key envelope) *V {
	if t.first != nil && t.key == key {
		return t.first
	}
	if len(t.rest) == 0 {
		return nil
	}
	return t.rest[key]
}

// open returns the key's value, which it adds if there is none.
func (t *table[V]) open(key envelope) *V {
	value := t.get(key)
	if value == nil {
		if value, t.spare = t.spare, nil; value == nil {
			value = new(V)
		}
		t.add(key, value)
	}
	return value
}

func (t *table[V]) add(key envelope, value *V) {
	switch {
	case t.first == nil:
		t.key, t.first = key, value
	case t.rest == nil:
		t.rest = map[envelope]*V{key: value}
	default:
		t.rest[key] = value
	}
}

// remove deletes an entry. Its value must be empty, since it is reused.
func (t *table[V]) remove(key envelope) {
	if t.first != nil && t.key == key {
		t.spare, t.first = t.first, nil
		return
	}
	t.spare = t.rest[key]
	delete(t.rest, key)
}

// all allows entries to be removed on the way.
func (t *table[V]) all() iter.Seq2[envelope, *V] {
	return func(yield func(envelope, *V) bool) {
		if t.first != nil && !yield(t.key, t.first) {
			return
		}
		for key, value := range t.rest {
			if !yield(key, value) {
				return
			}
		}
	}
}

// numbered holds values under the small consecutive numbers that a rank assigns.
type numbered[V any] []V

// maxNumber bounds the memory that a damaged journal can claim.
const maxNumber = 1 << 24

func (n numbered[V]) get(number uint32) (value V) {
	if int(number) < len(n) {
		value = n[number]
	}
	return value
}

func (n *numbered[V]) set(number uint32, value V) {
	if number >= maxNumber {
		return
	}
	if missing := int(number) + 1 - len(*n); missing > 0 {
		*n = append(*n, make([]V, missing)...)
	}
	(*n)[number] = value
}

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
