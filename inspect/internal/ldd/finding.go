package ldd

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // it will not start, or will fail later
	Warning Severity = "warning" // it starts, but probably not as meant
	Note    Severity = "note"
)

func (s Severity) rank() int { return slices.Index([]Severity{Error, Warning, Note}, s) }

// Code names a kind of finding.
type Code string

// The codes. docs/ldd.md describes each.
const (
	NoProgram          Code = "no_program"
	NotExecutable      Code = "not_executable"
	BadFormat          Code = "bad_format"
	WrongArchitecture  Code = "wrong_architecture"
	MissingInterpreter Code = "missing_interpreter"
	BadShebang         Code = "bad_shebang"
	DOSLineEnds        Code = "dos_line_ends"
	MissingLibrary     Code = "missing_library"
	BadLibrary         Code = "bad_library"
	MissingVersion     Code = "missing_version"
	MissingSymbol      Code = "missing_symbol"
	InstructionSet     Code = "instruction_set"
	TwoMPIs            Code = "two_mpi_libraries"
	PreloadIgnored     Code = "preload_ignored"
	EnvironmentIgnored Code = "environment_ignored"
	OddSearchPath      Code = "odd_search_path"
	RunTimeLibrary     Code = "run_time_library"
	AuditLibrary       Code = "audit_library"
)

// Finding is one thing that is wrong or worth knowing.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	Subject  string   `json:"subject,omitempty"` // the library's name, where it is about one
	Message  string   `json:"message"`
	Evidence []string `json:"evidence,omitempty"`
	Remedy   string   `json:"remedy,omitempty"`
}

func (p *process) report(f Finding) { p.result.Findings = append(p.result.Findings, f) }

// refuse reports a fault that keeps the program from starting.
func (p *process) refuse(f Finding) {
	f.Severity = Error
	p.result.Starts = false
	p.report(f)
}

// some lists the first few items and counts the rest.
func some(items []string, few int) string {
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}
