package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// unitIndex is what one pass over a unit's entries finds.
type unitIndex struct {
	functions spans
	// containers are the namespaces, modules and classes that hold functions,
	// inner before outer. Their ranges are positions of entries.
	containers spans
}

func (u *unit) indexed() *unitIndex {
	if u.index != nil {
		return u.index
	}
	u.index = new(unitIndex)
	type parent struct {
		position  uint64
		container bool
	}
	var parents []parent
	var e entry
	var lastFunction uint64
	for c := u.from(u.root.next); c.More() && len(u.index.functions) < maxSpans && len(parents) < maxNesting; {
		if !u.readEntry(&c, &e) {
			if last := len(parents) - 1; last >= 0 {
				if p := parents[last]; p.container && p.position < lastFunction {
					u.index.containers.add(p.position, c.Pos(), p.position)
				}
				parents = parents[:last]
			}
			continue
		}
		if e.tag == dwarf.TagSubprogram {
			lastFunction = e.position
			for low, high := range e.ranges() {
				u.index.functions.add(low, high, e.position)
			}
		}
		if e.hasChildren {
			parents = append(parents, parent{e.position, slices.Contains(containerTags, e.tag)})
		}
	}
	return u.index
}

var containerTags = []dwarf.Tag{dwarf.TagNamespace, dwarf.TagModule, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType}

// functionAt returns the function whose code holds an address, or nil.
func (u *unit) functionAt(address uint64) *entry {
	if position, ok := u.indexed().functions.find(address); ok {
		return u.entryAt(position)
	}
	return nil
}

// qualifiedName returns a function's name prefixed by its containers' names.
func (e *entry) qualifiedName() string {
	declaration := e
	for range maxHops {
		if origin := declaration.origin(); origin != nil {
			declaration = origin
		}
	}
	names := []string{e.get(dwarf.AttrName).text()}
	for _, s := range declaration.unit.indexed().containers {
		if s.low >= declaration.position || declaration.position >= s.high || len(names) == maxHops {
			continue
		}
		if name := declaration.unit.entryAt(s.position).get(dwarf.AttrName).text(); name != "" {
			names = append(names, name)
		}
	}
	slices.Reverse(names)
	return strings.Join(names, "::")
}
