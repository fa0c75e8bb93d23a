package debuginfo

import (
	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// form is the encoding of an attribute's value.
type form uint32

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// value is an attribute's value. For a block or a string that is stored in
// place, number is its position, so that reading an entry copies nothing. The
// zero value stands for a missing attribute.
type value struct {
	unit   *unit
	form   form
	number uint64
	length uint64 // of a block
}

func (u *unit) readValue(c *decode.Cursor, f field, d dialect) value {
	v := value{unit: u, form: f.form}
	if v.form == formIndirect {
		v.form = form(c.ULEB())
	}
	if size := d.fixedSize(v.form); size != 0 {
		v.number = c.Uint(size)
		return v
	}
	switch v.form {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.number = c.ULEB()
	case formSdata:
		v.number = uint64(c.SLEB())
	case formImplicitConst:
		v.number = uint64(f.implicit)
	case formFlagPresent:
		v.number = 1
	case formString:
		v.number = c.Pos()
		c.SkipText()
	default:
		v.length = blockLength(c, v.form)
		v.number = c.Pos()
		c.Skip(v.length)
	}
	return v
}

// fixedSize returns the size of a form that is a plain integer, else 0.
func (d dialect) fixedSize(f form) int {
	switch f {
	case formData1, formRef1, formFlag, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formAddr, formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formStrp, formLineStrp, formSecOffset, formStrpSup, formGNURefAlt, formGNUStrpAlt:
		return d.offsetSize
	case formRefAddr:
		if d.version == 2 {
			return cpu.WordSize
		}
		return d.offsetSize
	}
	return 0
}

func blockLength(c *decode.Cursor, f form) uint64 {
	switch f {
	case formBlock1:
		return c.Uint(1)
	case formBlock2:
		return c.Uint(2)
	case formBlock4:
		return c.Uint(4)
	case formBlock, formExprloc:
		return c.ULEB()
	case formData16:
		return 16
	}
	c.Fail()
	return 0
}

func (v value) present() bool { return v.form != 0 }

func (v value) isNumber() bool {
	switch v.form {
	case formData1, formData2, formData4, formData8, formSdata, formUdata, formImplicitConst:
		return true
	}
	return false
}

func (v value) block() ([]byte, bool) {
	switch v.form {
	case formBlock1, formBlock2, formBlock4, formBlock, formExprloc, formData16:
		c := v.unit.data.info.At(v.number)
		block := c.Bytes(v.length)
		return block, c.OK()
	}
	return nil, false
}

func (v value) address() (uint64, bool) {
	switch v.form {
	case formAddr:
		return v.number, true
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return v.unit.indexedAddress(v.number)
	}
	return 0, false
}

func (v value) text() string {
	switch u := v.unit; v.form {
	case formString:
		return u.data.info.TextAt(v.number)
	case formStrp:
		return u.data.str.TextAt(v.number)
	case formLineStrp:
		return u.data.lineStr.TextAt(v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4:
		if position, ok := u.data.strOffsets.UintAt(u.strBase+v.number*uint64(u.offsetSize), u.offsetSize); ok {
			return u.data.str.TextAt(position)
		}
	case formStrpSup, formGNUStrpAlt:
		if u.data.shared != nil {
			return u.data.shared.str.TextAt(v.number)
		}
	}
	return ""
}

// entry returns the entry that the value refers to, or nil.
func (v value) entry() *entry {
	switch u := v.unit; v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u.entryAt(u.start + v.number)
	case formRefAddr:
		return u.data.entryAt(v.number)
	case formRefSup4, formRefSup8, formGNURefAlt:
		return u.data.shared.entryAt(v.number)
	}
	return nil
}
