package probefile

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"perch/internal/text/plain"
)

const examples = `
  # A tracepoint records expressions each time a place is passed:
  # - trace: solver.c:41
  #   show: [step, residual, "u[0]"]
  #   if: step > 10
  #   hits: 200

  # A watchpoint records each change of a variable, and who made it:
  # - watch: halo_count
  #   ranks: 0

  # A breakpoint records the stack, with arguments and locals:
  # - break: report_failure
  #   hits: 3
`

// Starter returns the text of a file for a user to edit.
func Starter(program string, ranks Ranks) string {
	return Format(File{Program: program, Ranks: ranks, Probes: []Probe{{Kind: Break, At: "main"}}}, nil) + examples
}

// Format returns the text of a file, with notes as comments.
func Format(f File, notes []string) string {
	var text strings.Builder
	text.WriteString("# Try it:  perch probe check FILE\n# Run it:  perch probe run FILE -- srun PROGRAM\n")
	for _, note := range notes {
		fmt.Fprintf(&text, "# %s\n", strings.Trim(strconv.Quote(plain.Line(note)), `"`))
	}
	if f.Program != "" {
		fmt.Fprintf(&text, "program: %s\n", quote(f.Program))
	}
	fmt.Fprintf(&text, "ranks: %s  # each gets a gdb, which also records a crash; as in 0-3,7,last or all\nprobes:\n", f.Ranks)
	for _, p := range f.Probes {
		fmt.Fprintf(&text, "  - %s: %s\n", p.Kind, quote(cmp.Or(p.Watch, p.At)))
		field := func(wanted bool, key string, value any) {
			if wanted {
				fmt.Fprintf(&text, "    %s: %v\n", key, value)
			}
		}
		shown := make([]string, len(p.Show))
		for i, expression := range p.Show {
			shown[i] = quote(expression)
		}
		field(p.Access != "", "access", p.Access)
		field(p.If != "", "if", quote(p.If))
		field(len(shown) > 0, "show", "["+strings.Join(shown, ", ")+"]")
		field(p.Skip > 0, "skip", p.Skip)
		field(true, "hits", cmp.Or(p.Hits, p.Kind.DefaultHits()))
		field(p.Disabled, "enabled", false)
	}
	return text.String()
}

// quote quotes text unless YAML reads it literally, even in a list.
func quote(text string) string {
	const harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:"
	if strings.Trim(text, harmless) == "" && strings.Trim(text, ":") == text {
		return text
	}
	return strconv.Quote(text)
}
