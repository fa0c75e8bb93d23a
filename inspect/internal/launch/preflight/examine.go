// Package preflight checks on each node what a job will need, before it runs,
// and compares the nodes with each other and with the login node.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/launch/batch"
	"perch/inspect/internal/report/finding"
)

// Check names a group of findings.
type Check string

// The checks, in the order of the report.
const (
	Script      Check = "script"
	Libraries   Check = "libraries"
	Environment Check = "environment"
	Limits      Check = "limits"
	Files       Check = "files"
	Space       Check = "space"
	Quota       Check = "quota"
	Memory      Check = "memory"
	CPU         Check = "cpu"
	SSH         Check = "ssh"
)

var checks = []Check{Script, Libraries, Environment, Limits, Files, Space, Quota, Memory, CPU, SSH}

// Question is what the job will need. Relative paths start at Dir.
type Question struct {
	Program         string // a program or a batch script; may be empty
	Dir             string // replaces the environment's own
	Inputs, Outputs []string
	Scratch         []string
	Memory          uint64 // bytes on each node
	// Login is set on the login node, which alone does the slow checks that are the
	// same everywhere: asking for quotas, and searching for a library.
	Login bool
	// Delegated is set if someone other than the user may have asked.
	Delegated bool
}

// Finding is a finding with the check that made it.
type Finding struct {
	Check Check `json:"check"`
	finding.Finding
}

// Facts is one node's answer. Its findings do not name the node, so that equal ones fold.
type Facts struct {
	Host     string // the kernel's name for it
	Findings []Finding
	Settings []Setting
	Spaces   []FileSystem
	Memory   struct{ Total, Available uint64 }
	// Summaries says what each check looked at. An absent check was not run.
	Summaries map[Check]string
}

// Setting is something that should be the same on all nodes.
type Setting struct {
	Check       Check
	Name, Value string
}

// examination is one check on one node.
type examination struct {
	Facts
	Question
	here  node.Node
	plan  batch.Plan
	check Check
}

// checkTimeout is how long one check may take. A dead file server blocks for ever.
const checkTimeout = 20 * time.Second

// Examine runs every check that needs no other node.
func Examine(ctx context.Context, here node.Node, q Question) (Facts, error) {
	here.Dir = cmp.Or(q.Dir, here.Dir)
	here.Environment = here.WithoutRankVariables()
	all := &examination{Question: q, here: here, plan: batch.Plan{Environment: here.Environment}}
	all.Summaries = map[Check]string{}
	all.Host, _ = os.Hostname() // it cannot fail on Linux

	// The other checks need the script's plan, but are independent of each other.
	if script := all.begin(ctx, Script, (*examination).readScript)(); script != nil {
		all.plan = script.plan
	}
	for _, wait := range []func() *examination{
		all.begin(ctx, Libraries, (*examination).libraries),
		all.begin(ctx, Environment, (*examination).environment),
		all.begin(ctx, Limits, (*examination).limits),
		all.begin(ctx, Files, (*examination).files),
		all.begin(ctx, Space, (*examination).space),
		all.begin(ctx, Quota, (*examination).quota),
		all.begin(ctx, Memory, (*examination).memory),
		all.begin(ctx, CPU, (*examination).cpu),
	} {
		wait()
	}
	return all.Facts, ctx.Err()
}

// begin starts a check on a copy of e. The function that it returns waits, and
// adds the check's facts to e; it gives nil if the check is stuck.
func (e *examination) begin(ctx context.Context, check Check, run func(*examination, context.Context)) func() *examination {
	part := &examination{Question: e.Question, here: e.here, plan: e.plan, check: check}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(part, ctx)
	}()
	return func() *examination {
		defer cancel()
		select {
		case <-done:
		case <-ctx.Done():
		}
		select {
		case <-done:
			e.mergeFacts(part)
			return part
		default:
			e.check = check
			e.fail("no_answer", fmt.Sprintf("the check of %s did not end within %s", check, checkTimeout),
				"a file system is hung or very slow on this node; tell your site's support")
			return nil
		}
	}
}

func (e *examination) mergeFacts(part *examination) {
	e.Findings = append(e.Findings, part.Findings...)
	e.Settings = append(e.Settings, part.Settings...)
	e.Spaces = append(e.Spaces, part.Spaces...)
	e.Facts.Memory = cmp.Or(part.Facts.Memory, e.Facts.Memory)
	if summary, ran := part.Summaries[part.check]; ran {
		e.Summaries[part.check] = summary
	}
}

func (e *examination) report(severity finding.Severity, code, message, advice string) {
	f := Finding{e.check, finding.Finding{Severity: severity, Code: code, Message: message, Advice: advice}}
	if !slices.ContainsFunc(e.Findings, func(old Finding) bool { return old.Message == message }) {
		e.Findings = append(e.Findings, f)
	}
}

func (e *examination) fail(code, message, advice string) {
	e.report(finding.Error, code, message, advice)
}

func (e *examination) warn(code, message, advice string) {
	e.report(finding.Warning, code, message, advice)
}

// reportAt reports on a place in the script. An uncertain error becomes a warning.
func (e *examination) reportAt(origin batch.Origin, severity finding.Severity, code, message, advice string) {
	if origin.At != "" {
		message = origin.At + ": " + message
	}
	if origin.Doubt != "" && severity == finding.Error {
		severity, message = finding.Warning, message+", unless "+origin.Doubt
	}
	e.report(severity, code, message, advice)
}

func (e *examination) set(name, value string) {
	e.Settings = append(e.Settings, Setting{e.check, name, value})
}

func (e *examination) summarise(format string, args ...any) {
	e.Summaries = map[Check]string{e.check: fmt.Sprintf(format, args...)}
}

// path resolves a path of the question.
func (e *examination) path(path string) string { return filepath.Clean(e.here.Abs(path)) }
