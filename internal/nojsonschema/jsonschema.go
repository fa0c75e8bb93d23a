// Package jsonschema takes the place of the library of that name, through a
// "replace" in Perch's go.mod. kin-openapi links the library for OpenAPI 3.1
// documents alone, and Perch's is 3.0. Yet the library compiles its meta-schemas
// when a program starts, which would add 8 ms to every command and to every
// agent on every node. This has the names that kin-openapi refers to, and
// refuses all work.
package jsonschema

import "errors"

var errLeftOut = errors.New("OpenAPI 3.1 needs the real JSON Schema library: remove its replacement from go.mod")

const Draft2020 = 2020

type (
	Compiler struct{}
	Schema   struct{}
	Format   struct {
		Name     string
		Validate func(any) error
	}
	ErrorKind       interface{ KeywordPath() []string }
	ValidationError struct {
		SchemaURL        string
		InstanceLocation []string
		Causes           []*ValidationError
		ErrorKind        ErrorKind
	}
)

func NewCompiler() *Compiler                      { return new(Compiler) }
func (*Compiler) DefaultDraft(int)                {}
func (*Compiler) AssertFormat()                   {}
func (*Compiler) RegisterFormat(*Format)          {}
func (*Compiler) AddResource(string, any) error   { return errLeftOut }
func (*Compiler) Compile(string) (*Schema, error) { return nil, errLeftOut }
func (*Schema) Validate(any) error                { return errLeftOut }
func (*ValidationError) Error() string            { return errLeftOut.Error() }
