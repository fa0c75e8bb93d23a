package debuginfo

import (
	"debug/dwarf"
	"iter"
)

// maxHops ends a chain of references that loops.
const maxHops = 16

// entry describes one thing in the program: a function, a variable, a type.
type entry struct {
	*abbrev
	unit     *unit
	position uint64
	next     uint64 // the position after its attributes
	values   []value
}

// own returns an attribute of the entry itself.
func (e *entry) own(attr dwarf.Attr) value {
	for i, f := range e.fields {
		if f.attr == attr {
			return e.values[i]
		}
	}
	return value{}
}

// either returns the first of two attributes that the entry itself has.
func (e *entry) either(first, second dwarf.Attr) value {
	if v := e.own(first); v.present() {
		return v
	}
	return e.own(second)
}

// origin returns the entry that this one is an instance or the definition of.
func (e *entry) origin() *entry {
	return e.either(dwarf.AttrAbstractOrigin, dwarf.AttrSpecification).entry()
}

// get returns an attribute of the entry or of its origins.
func (e *entry) get(attr dwarf.Attr) value {
	for hops := 0; e != nil && hops < maxHops; hops, e = hops+1, e.origin() {
		if v := e.own(attr); v.present() {
			return v
		}
	}
	return value{}
}

// children yields the entries directly below this one.
func (e *entry) children() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		if !e.hasChildren {
			return
		}
		var deeper entry
		for c, depth := e.unit.from(e.next), 0; depth >= 0 && c.More(); {
			child := &deeper
			if depth == 0 {
				child = new(entry)
			}
			if !e.unit.readEntry(&c, child) {
				depth--
				continue
			}
			if depth == 0 && !yield(child) {
				return
			}
			if child.hasChildren {
				depth++
			}
		}
	}
}

func (e *entry) covers(address uint64) bool {
	for low, high := range e.ranges() {
		if low <= address && address < high {
			return true
		}
	}
	return false
}

// ranges yields the addresses of the entry's code.
func (e *entry) ranges() iter.Seq2[uint64, uint64] {
	return func(yield func(low, high uint64) bool) {
		if list := e.own(dwarf.AttrRanges); list.present() {
			for item := range e.unit.rangeList(list).items {
				if !yield(item.low, item.high) {
					return
				}
			}
			return
		}
		low, ok := e.own(dwarf.AttrLowpc).address()
		if !ok {
			return
		}
		end := e.own(dwarf.AttrHighpc)
		high, ok := end.address()
		if !ok {
			high = low + end.number
		}
		yield(low, high)
	}
}
