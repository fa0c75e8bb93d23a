package debuginfo

import (
	"debug/dwarf"
	"slices"
)

// maxNesting bounds the blocks and inlined calls around one address.
const maxNesting = 256

// attrOldLinkageName is what compilers wrote before DWARF 4.
const attrOldLinkageName dwarf.Attr = 0x2007

// Call is one source-level function that is active at an address.
type Call struct {
	// Name is as in the source, and LinkageName as the linker sees it, where
	// that differs. Both are empty if only the line is known.
	Name, LinkageName string
	File              string
	Line              int
	Inlined           bool

	address  uint64
	function *entry   // the real function that holds the code
	scopes   []*entry // this call, then its blocks that hold the address
}

// Calls returns the functions active at a link-time address, innermost first:
// any inlined ones, then the real one. A nil Data knows none.
func (d *Data) Calls(address uint64) []Call {
	if d == nil {
		return nil
	}
	u := d.unitFor(address)
	if u == nil {
		return nil
	}
	lines := u.lineTable()
	function := u.functionAt(address)
	calls := []Call{newCall(function, function, address)}
	for scope, depth := function, 0; scope != nil && depth < maxNesting; depth++ {
		if scope = scope.innerScope(address); scope == nil {
			break
		}
		outer := &calls[len(calls)-1]
		if scope.tag != dwarf.TagInlinedSubroutine {
			outer.scopes = append(outer.scopes, scope)
			continue
		}
		if file := scope.own(dwarf.AttrCallFile); file.present() {
			outer.File, outer.Line = lines.file(file.number), lineNumber(scope.own(dwarf.AttrCallLine).number)
		}
		calls = append(calls, newCall(scope, function, address))
	}
	slices.Reverse(calls)
	calls[0].File, calls[0].Line = lines.lookup(address)
	return calls
}

func newCall(e, function *entry, address uint64) Call {
	if e == nil {
		return Call{}
	}
	linkage := e.get(dwarf.AttrLinkageName)
	if !linkage.present() {
		linkage = e.get(attrOldLinkageName)
	}
	call := Call{
		Name: e.get(dwarf.AttrName).text(), LinkageName: linkage.text(), Inlined: e != function,
		address: address, function: function, scopes: []*entry{e},
	}
	if call.Inlined && call.LinkageName == "" && call.Name != "" {
		call.Name = e.qualifiedName() // it has no symbol to say where it belongs
	}
	return call
}

// innerScope returns the block or inlined call in e that holds an address.
func (e *entry) innerScope(address uint64) *entry {
	for child := range e.children() {
		switch child.tag {
		case dwarf.TagInlinedSubroutine, dwarf.TagLexDwarfBlock, dwarf.TagTryDwarfBlock, dwarf.TagCatchDwarfBlock:
			if child.covers(address) {
				return child
			}
		}
	}
	return nil
}
