package preflight

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"perch/inspect/internal/agent/child"
	"perch/inspect/internal/launch/batch"
	"perch/inspect/internal/report/finding"
	"perch/scheduler/directive"
)

// The codes of findings about directives, which only the login node makes.
const (
	badDirective     = "bad_directive"
	ignoredDirective = "ignored_directive"
)

// directives checks the #SBATCH and #PBS lines of a script for any interpreter.
func (e *examination) directives(ctx context.Context, name string, text []byte) {
	if !e.Login || !bytes.HasPrefix(text, []byte("#!")) && !batch.IsScript(text) {
		return
	}
	for _, prefix := range []string{directive.Slurm, directive.PBS} {
		if !bytes.Contains(bytes.ToUpper(text), []byte(prefix)) {
			continue
		}
		faults := directive.Check(prefix, text)
		if prefix == directive.Slurm {
			faults = e.askSbatch(ctx, directive.Read(prefix, text), faults)
		}
		for _, f := range faults {
			at := batch.Origin{At: fmt.Sprintf("%s:%d", name, f.Line)}
			switch f.Kind {
			case directive.Encoding:
				e.reportAt(batch.Origin{At: name}, finding.Error, badDirective, f.Message, f.Advice)
			case directive.Ignored:
				e.reportAt(at, finding.Warning, ignoredDirective, f.Message, f.Advice)
			case directive.Unknown:
				at.Doubt = "a plugin of the site adds it"
				fallthrough
			default:
				e.reportAt(at, finding.Error, badDirective, f.Message, f.Advice)
			}
		}
	}
}

// askSbatch adds what the site's own sbatch rejects: it knows its version's
// options, its plugins' and their values. Without sbatch, faults is unchanged.
func (e *examination) askSbatch(ctx context.Context, lines []directive.Line, faults []directive.Fault) []directive.Fault {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if len(lines) == 0 || e.sbatchRejects(ctx, "") != "" {
		return faults
	}
	for _, line := range lines {
		settled := func(f directive.Fault) bool { return f.Line == line.Number && f.Kind != directive.Unknown }
		if slices.ContainsFunc(faults, settled) {
			continue
		}
		complaint := e.sbatchRejects(ctx, line.Text)
		if ctx.Err() != nil {
			break
		}
		faults = slices.DeleteFunc(faults, func(f directive.Fault) bool { return f.Line == line.Number })
		if complaint != "" {
			faults = append(faults, directive.Fault{Line: line.Number, Message: "sbatch rejects the directive: " + complaint, Advice: "man sbatch lists the options and their values"})
		}
	}
	return faults
}

// sbatchRejects returns sbatch's complaint about a directive, or "". Nothing is
// submitted: sbatch reads options in order, and stops at the made-up one that follows.
func (e *examination) sbatchRejects(ctx context.Context, text string) string {
	const stop = "--perch-stops-here"
	script := fmt.Sprintf("#!/bin/sh\n#SBATCH %s\n#SBATCH %s %[2]s\n", text, stop)
	in := e.here.Environment
	if _, err := os.Stat(in.Dir); err != nil {
		in.Dir = "/"
	}
	_, err := child.Output(ctx, in, "/bin/sh", "-c", `printf %s "$0" | sbatch --test-only`, script)
	if err == nil || strings.Contains(err.Error(), stop) {
		return ""
	}
	complaint, _, _ := strings.Cut(err.Error(), ` Try "sbatch --help"`)
	return strings.NewReplacer("sbatch: error: ", "", "sbatch: ", "").Replace(complaint)
}
