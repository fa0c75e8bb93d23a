// Package gdbmi talks to gdb through its machine interface.
package gdbmi

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Kind is the character that opens a record.
type Kind byte

// The kinds of record.
const (
	Answer  Kind = '^' // ends a command
	Exec    Kind = '*' // the program runs or stops
	Status  Kind = '+'
	Notice  Kind = '='
	Console Kind = '~'
	Target  Kind = '@'
	Log     Kind = '&'
)

// Record is one line of gdb's output. A stream has Text; the others have a Class and Fields.
type Record struct {
	Kind  Kind
	Class string
	Value
}

// Value is a string, a tuple or a list. Its fields keep their order, since gdb repeats names.
type Value struct {
	Name   string
	Text   string
	Fields []Value
}

// Field returns the first field of that name, or the zero Value.
func (v Value) Field(name string) Value {
	for _, f := range v.Fields {
		if f.Name == name {
			return f
		}
	}
	return Value{}
}

// Get returns the text of a field, or "".
func (v Value) Get(name string) string { return v.Field(name).Text }

// Int returns a field as a number, or 0.
func (v Value) Int(name string) int {
	n, _ := strconv.Atoi(v.Get(name))
	return n
}

// maxDepth is far beyond what gdb nests.
const maxDepth = 32

var errMalformed = errors.New("not a record of gdb's machine interface")

// Parse reads one line, without its end.
func Parse(line string) (r Record, err error) {
	line = strings.TrimLeft(line, "0123456789")
	if line == "" {
		return r, errMalformed
	}
	r.Kind = Kind(line[0])
	p := parser{rest: line[1:]}
	switch r.Kind {
	case Console, Target, Log:
		r.Text, err = p.text()
	case Answer, Exec, Status, Notice:
		r.Class = p.name()
		if p.take(',') {
			r.Fields, err = p.fields(0)
		}
	default:
		err = errMalformed
	}
	if err == nil && p.rest != "" {
		err = errMalformed
	}
	return r, err
}

type parser struct{ rest string }

func (p *parser) take(c byte) bool {
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) name() (name string) {
	end := strings.IndexAny(p.rest, `=,"{}[]`)
	if end < 0 {
		end = len(p.rest)
	}
	name, p.rest = p.rest[:end], p.rest[end:]
	return name
}

// fields accepts named and unnamed values anywhere, since gdb strays from its grammar.
func (p *parser) fields(depth int) (fields []Value, err error) {
	for more := true; more; more = p.take(',') {
		v := Value{Name: p.name()}
		switch {
		case depth > maxDepth, v.Name != "" && !p.take('='):
			err = errMalformed
		case p.take('{'):
			v.Fields, err = p.group('}', depth)
		case p.take('['):
			v.Fields, err = p.group(']', depth)
		default:
			v.Text, err = p.text()
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, v)
	}
	return fields, nil
}

func (p *parser) group(closer byte, depth int) ([]Value, error) {
	if p.take(closer) {
		return nil, nil
	}
	fields, err := p.fields(depth + 1)
	if err == nil && !p.take(closer) {
		err = errMalformed
	}
	return fields, err
}

const escapeLetters, escaped = "abefnrtv", "\a\b\x1b\f\n\r\t\v"

func (p *parser) text() (string, error) {
	if !p.take('"') {
		return "", errMalformed
	}
	var text []byte
	for s := p.rest; s != ""; {
		c := s[0]
		s = s[1:]
		if c == '"' {
			p.rest = s
			return string(text), nil
		}
		if c == '\\' && s != "" {
			c, s = unescape(s)
		}
		text = append(text, c)
	}
	return "", errMalformed
}

func unescape(s string) (c byte, rest string) {
	if len(s) >= 3 {
		if n, err := strconv.ParseUint(s[:3], 8, 8); err == nil {
			return byte(n), s[3:]
		}
	}
	if i := strings.IndexByte(escapeLetters, s[0]); i >= 0 {
		return escaped[i], s[1:]
	}
	return s[0], s[1:]
}

// Quote makes any text one argument, on one line.
func Quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"', c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ', c == 0x7f:
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
