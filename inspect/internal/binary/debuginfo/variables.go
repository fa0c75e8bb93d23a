package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/dwarfexpr"
)

// maxVariables bounds what is read of one call. Generated code has thousands.
const maxVariables = 256

// GCC's call-site extensions from before DWARF 5.
const (
	tagGNUCallSite       dwarf.Tag  = 0x4109
	attrGNUCallSiteValue dwarf.Attr = 0x2111
)

// Placeholders for values that are not shown.
const (
	OptimizedOut = "<optimized out>"
	unreadable   = "<unreadable>"
	notScalar    = "{...}"
)

// Variable is an argument or a local variable, with its value as text.
type Variable struct {
	Name, Value string
	Argument    bool
}

// Variables returns the call's arguments, then its scalar locals that are in
// scope. The frame is that of the real function around the call.
func (c Call) Variables(frame dwarfexpr.Frame) []Variable {
	if c.function == nil {
		return nil
	}
	c.enter(&frame)
	var arguments, locals []Variable
	for _, scope := range c.scopes {
		for e := range scope.children() {
			if len(arguments)+len(locals) == maxVariables {
				break
			}
			switch v, ok := c.variable(e, &frame); {
			case ok && v.Argument:
				arguments = append(arguments, v)
			case ok:
				// A variable of an inner block hides one of the same name.
				locals = append(slices.DeleteFunc(locals, func(outer Variable) bool { return outer.Name == v.Name }), v)
			}
		}
	}
	return append(arguments, locals...)
}

// enter completes a frame from the function's DWARF entry.
func (c Call) enter(frame *dwarfexpr.Frame) {
	frame.Indexed = c.function.unit.indexedAddress
	switch base, ok := frame.Evaluate(c.function.own(dwarf.AttrFrameBase).locationAt(c.address)); {
	case ok && base.Kind == dwarfexpr.Register:
		frame.Base, _ = frame.Regs.Get(cpu.Reg(base.Number))
	case ok:
		frame.Base = base.Number
	}
}

func (c Call) variable(e *entry, frame *dwarfexpr.Frame) (Variable, bool) {
	v := Variable{Argument: e.tag == dwarf.TagFormalParameter}
	if !v.Argument && (e.tag != dwarf.TagVariable || e.own(dwarf.AttrDeclaration).present()) {
		return v, false
	}
	v.Name = e.get(dwarf.AttrName).text()
	if v.Name == "" || v.Name != "this" && e.get(dwarf.AttrArtificial).present() {
		return v, false
	}
	kind := scalarOf(e)
	if kind == nil {
		v.Value = notScalar
		return v, v.Argument
	}
	raw, problem := c.bytesOf(e, kind.size, frame)
	if v.Value = problem; problem == "" {
		v.Value = kind.format(raw, frame.Memory)
	}
	return v, true
}

// bytesOf fetches a variable's bytes, or says why it cannot.
func (c Call) bytesOf(e *entry, size uint64, frame *dwarfexpr.Frame) (raw []byte, problem string) {
	var where dwarfexpr.Result
	var ok bool
	if constant := e.get(dwarf.AttrConstValue); constant.present() {
		if block, isBlock := constant.block(); isBlock && uint64(len(block)) >= size {
			return block[:size], ""
		}
		where, ok = dwarfexpr.Result{Kind: dwarfexpr.Value, Number: constant.number}, constant.isNumber()
	} else {
		where, ok = frame.Evaluate(e.get(dwarf.AttrLocation).locationAt(c.address))
	}
	if ok && where.Kind == dwarfexpr.Address {
		if raw = make([]byte, size); !cpu.Read(frame.Memory, raw, where.Number) {
			return nil, unreadable
		}
		return raw, ""
	}
	if ok && where.Kind == dwarfexpr.Register {
		where.Number, ok = frame.Regs.Get(cpu.Reg(where.Number))
	}
	if !ok || size > cpu.WordSize {
		return nil, OptimizedOut
	}
	return binary.LittleEndian.AppendUint64(nil, where.Number)[:size], ""
}

// locationAt returns the expression that holds at an address, or nil.
func (v value) locationAt(address uint64) []byte {
	if program, ok := v.block(); ok || !v.present() {
		return program
	}
	for item := range v.unit.locationList(v).items {
		if item.low <= address && address < item.high {
			return item.location
		}
	}
	return nil
}

// Passed returns what this call put in a register for the function that it is
// waiting on. That recovers arguments which optimised code has overwritten.
func (c Call) Passed(reg cpu.Reg, frame dwarfexpr.Frame) (uint64, bool) {
	if c.function == nil {
		return 0, false
	}
	c.enter(&frame)
	site := c.callSite()
	if site == nil {
		return 0, false
	}
	for parameter := range site.children() {
		where, _ := parameter.own(dwarf.AttrLocation).block()
		if in, ok := dwarfexpr.RegisterOf(where); ok && in == reg {
			program, _ := parameter.either(dwarf.AttrCallValue, attrGNUCallSiteValue).block()
			result, ok := frame.Evaluate(program)
			return result.Number, ok && result.Kind != dwarfexpr.Register
		}
	}
	return 0, false
}

// callSite returns the entry of the call instruction that ends at c's address.
func (c Call) callSite() *entry {
	for _, scope := range slices.Backward(c.scopes) {
		for site := range scope.children() {
			if site.tag != dwarf.TagCallSite && site.tag != tagGNUCallSite {
				continue
			}
			if next, _ := site.either(dwarf.AttrCallReturnPC, dwarf.AttrLowpc).address(); next == c.address+1 {
				return site
			}
		}
	}
	return nil
}
