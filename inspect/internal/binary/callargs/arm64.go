package callargs

import "encoding/binary"

const armSP = 31

var arm64 = abi{
	arguments: []int{0, 1, 2, 3, 4, 5, 6, 7},
	preserved: []int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29},
	sp:        armSP,
	fp:        29,
	decode:    decodeARM64,
}

// a64 is one instruction. Its fields are read directly, since arm64asm keeps
// the offsets of memory operands private.
type a64 uint32

func (w a64) bits(from, n int) int { return int(w>>from) & (1<<n - 1) }

func (w a64) signed(from, n int) int64 { return int64(w.bits(from, n)) << (64 - n) >> (64 - n) }

// register reads a field in which 31 is the zero register.
func (w a64) register(from int) int {
	if r := w.bits(from, 5); r != armSP {
		return r
	}
	return nothing
}

func (w a64) width() int { return 4 << w.bits(31, 1) }

func decodeARM64(code []byte, pc uint64) (instruction, bool) {
	if len(code) < 4 {
		return instruction{}, false
	}
	w := a64(binary.LittleEndian.Uint32(code))
	in := instruction{size: 4, padding: w == 0xd503201f}
	switch {
	case w&0xfc000000 == 0x94000000: // BL
		in.flow, in.target = calls, pc+uint64(4*w.signed(0, 26))
	case w&0xfefff000 == 0xd63f0000: // BLR
		in.flow = calls
	case w&0xfc000000 == 0x14000000: // B
		in.flow, in.target = jumps, pc+uint64(4*w.signed(0, 26))
	case w&0xff000000 == 0x54000000, w&0x7e000000 == 0x34000000: // B.cond, CBZ, CBNZ
		in.flow, in.target = branches, pc+uint64(4*w.signed(5, 19))
	case w&0x7e000000 == 0x36000000: // TBZ, TBNZ
		in.flow, in.target = branches, pc+uint64(4*w.signed(5, 14))
	case w&0xfefff000 == 0xd61f0000: // BR
		in.flow = dispatches
	case w&0xfffff000 == 0xd65f0000, w&0xffe0001f == 0xd4200000: // RET, BRK
		in.flow = returns
	default:
		in.steps = w.steps(pc)
	}
	return in, true
}

func (w a64) steps(pc uint64) []step {
	switch {
	case w&0xfffff01f == 0xd503201f, w&0x3fe00000 == 0x3a400000: // hints, CCMP
		return nil
	case w&0x7fe0ffe0 == 0x2a0003e0: // MOV
		return []step{{op: move, register: w.register(0), base: w.register(16), size: w.width()}}
	case w&0xfffffc00 == 0x93407c00: // SXTW
		return []step{{op: move, register: w.register(0), base: w.register(5), size: 4}}
	case w&0x9f000000 == 0x90000000: // ADRP
		pages := w.signed(5, 19)<<2 | int64(w.bits(29, 2))
		return []step{{op: move, register: w.register(0), base: zero, offset: int64(pc&^0xfff) + pages<<12, size: 8}}
	case w&0x3f800000 == 0x11000000: // ADD, SUB of an immediate
		n := int64(w.bits(10, 12)) << (12 * w.bits(22, 1)) * int64(1-2*w.bits(30, 1))
		return []step{{op: move, register: w.bits(0, 5), base: w.bits(5, 5), offset: n, size: w.width()}}
	case w&0x3fe00000 == 0x0b200000: // ADD, SUB of an extended register, which can set SP
		return []step{{op: clobber, register: w.bits(0, 5)}}
	case w&0x3a000000 == 0x28000000:
		return w.pair()
	case w&0x3b000000 == 0x39000000, w&0x3b200000 == 0x38000000:
		return w.single()
	case w&0x0a000000 == 0x08000000: // other loads and stores, atomics among them
		steps := []step{{op: store, register: nothing, base: nothing}, {op: clobber, register: w.register(0)}}
		if w&0x3f000000 == 0x08000000 { // exclusives and CAS write a second register
			steps = append(steps, step{op: clobber, register: w.register(16)})
		}
		return steps
	}
	return []step{{op: clobber, register: w.register(0)}}
}

// Values of the field that says how a load or store uses its offset.
const (
	postIndex = 1
	preIndex  = 3
)

func (w a64) pair() []step {
	size := w.width()
	if w.isVector() {
		size = 4 << w.bits(30, 2)
	}
	return w.transfer(w.bits(22, 1) == 1, size, w.signed(15, 7)*int64(size), w.bits(23, 2), 0, 10)
}

func (w a64) single() []step {
	size, loads := 1<<w.bits(30, 2), w.bits(22, 2) != 0
	if w.isVector() && w.bits(23, 1) == 1 {
		size, loads = 16, w.bits(22, 1) == 1
	}
	if w.bits(24, 1) == 1 {
		return w.transfer(loads, size, int64(w.bits(10, 12)*size), 0, 0)
	}
	return w.transfer(loads, size, w.signed(12, 9), w.bits(10, 2), 0)
}

func (w a64) isVector() bool { return w.bits(26, 1) == 1 }

// transfer loads or stores the registers named in the given fields.
func (w a64) transfer(loads bool, size int, offset int64, indexing int, fields ...int) []step {
	base := w.bits(5, 5)
	var steps []step
	for i, field := range fields {
		st := step{op: store, register: w.register(field), base: base, offset: int64(i * size), size: size}
		if indexing != postIndex {
			st.offset += offset
		}
		if loads {
			st.op = load
		}
		if w.isVector() {
			st.register = nothing
		}
		steps = append(steps, st)
	}
	if indexing == postIndex || indexing == preIndex {
		steps = append(steps, step{op: move, register: base, base: base, offset: offset, size: 8})
	}
	return steps
}
