package debuginfo

import (
	"debug/dwarf"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// maxText is how much of a string is shown.
const maxText = 64

// Encodings of base types.
const (
	encodingBoolean      = 0x02
	encodingComplex      = 0x03
	encodingFloat        = 0x04
	encodingSigned       = 0x05
	encodingSignedChar   = 0x06
	encodingUnsigned     = 0x07
	encodingUnsignedChar = 0x08
	encodingUTF          = 0x10
)

// scalar is a type whose values fit on a line.
type scalar struct {
	size   uint64
	format func(raw []byte, memory io.ReaderAt) string
}

// bareType returns an entry's type without typedefs and qualifiers, or nil.
func bareType(e *entry) *entry {
	for range maxHops {
		if e = e.get(dwarf.AttrType).entry(); e == nil {
			return nil
		}
		switch e.tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		default:
			return e
		}
	}
	return nil
}

// scalarOf returns the type of a variable, or nil if that is no scalar.
func scalarOf(variable *entry) *scalar {
	t := bareType(variable)
	if t == nil || t.tag != dwarf.TagReferenceType && t.tag != dwarf.TagRvalueReferenceType {
		return scalarType(t)
	}
	target := scalarType(bareType(t))
	if target == nil {
		return nil
	}
	return &scalar{cpu.WordSize, func(raw []byte, memory io.ReaderAt) string {
		referred := make([]byte, target.size)
		if !cpu.Read(memory, referred, unsigned(raw)) {
			return unreadable
		}
		return target.format(referred, memory)
	}}
}

func scalarType(t *entry) *scalar {
	if t == nil {
		return nil
	}
	size := t.own(dwarf.AttrByteSize).number
	switch t.tag {
	case dwarf.TagBaseType:
		if format := baseFormat(t.own(dwarf.AttrEncoding).number, size); format != nil {
			return &scalar{size, func(raw []byte, _ io.ReaderAt) string { return format(raw) }}
		}
	case dwarf.TagPointerType:
		if target := bareType(t); target != nil && target.own(dwarf.AttrName).text() == "char" {
			return &scalar{cpu.WordSize, formatCString}
		}
		return &scalar{cpu.WordSize, formatPointer}
	case dwarf.TagEnumerationType:
		if fitsWord(size) {
			return &scalar{size, func(raw []byte, _ io.ReaderAt) string { return formatEnum(t, raw) }}
		}
	case dwarf.TagStringType: // Fortran's, if its length is fixed
		if size > 0 && !t.own(dwarf.AttrStringLength).present() {
			return &scalar{min(size, maxText+1), func(raw []byte, _ io.ReaderAt) string { return quote(strings.TrimRight(string(raw), " ")) }}
		}
	}
	return nil
}

func fitsWord(size uint64) bool { return size >= 1 && size <= cpu.WordSize }

func baseFormat(encoding, size uint64) func(raw []byte) string {
	switch {
	case encoding == encodingComplex && (size == 8 || size == 16):
		return func(raw []byte) string {
			return "(" + formatFloat(raw[:size/2]) + ", " + formatFloat(raw[size/2:]) + ")"
		}
	case encoding == encodingFloat && (size == 4 || size == 8):
		return formatFloat
	case !fitsWord(size):
		return nil
	}
	switch encoding {
	case encodingBoolean:
		return func(raw []byte) string { return strconv.FormatBool(unsigned(raw) != 0) }
	case encodingSigned, encodingSignedChar:
		return formatSigned
	case encodingUnsigned, encodingUnsignedChar, encodingUTF:
		return func(raw []byte) string { return strconv.FormatUint(unsigned(raw), 10) }
	}
	return nil
}

func unsigned(raw []byte) uint64 {
	c := decode.Over(raw)
	return c.Uint(len(raw))
}

func formatSigned(raw []byte) string {
	c := decode.Over(raw)
	return strconv.FormatInt(c.Int(len(raw)), 10)
}

func formatFloat(raw []byte) string {
	if len(raw) == 4 {
		return fmt.Sprint(math.Float32frombits(uint32(unsigned(raw))))
	}
	return fmt.Sprint(math.Float64frombits(unsigned(raw)))
}

func formatEnum(t *entry, raw []byte) string {
	unused := 8 * (cpu.WordSize - len(raw))
	for member := range t.children() {
		if member.tag == dwarf.TagEnumerator && member.own(dwarf.AttrConstValue).number<<unused == unsigned(raw)<<unused {
			return member.own(dwarf.AttrName).text()
		}
	}
	return formatSigned(raw)
}

func formatPointer(raw []byte, _ io.ReaderAt) string { return fmt.Sprintf("%#x", unsigned(raw)) }

func formatCString(raw []byte, memory io.ReaderAt) string {
	start := make([]byte, maxText+1)
	n, _ := memory.ReadAt(start, int64(unsigned(raw)&math.MaxInt64))
	if n == 0 {
		return formatPointer(raw, memory)
	}
	text, _, _ := strings.Cut(string(start[:n]), "\x00")
	return quote(text)
}

func quote(text string) string {
	if len(text) > maxText {
		return strconv.Quote(text[:maxText]) + "..."
	}
	return strconv.Quote(text)
}
