// Package binary groups the readers of programs and libraries. It has no code of its own.
//
//   - symbols: the modules that a process has loaded, and names and lines for their addresses
//   - unwind: a thread's chain of calls, by the rules that cfi reads
//   - debuginfo and dwarfexpr: DWARF's lines, inlined calls and variables
//   - callargs: where a function keeps its arguments, without debug information
//   - dynamic: the dynamic section, read as the loader reads it
//   - cpu and decode: registers, and bounded reading of files that may be damaged
package binary
