package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"perch/inspect/internal/page"
	"perch/inspect/internal/triage"
	"perch/scheduler"
)

// siteRules is the folder of a site's own triage rules.
const siteRules = "/etc/perch/triage.d"

// TriageInput is what Triage reads beside a job's own output. A Request cannot
// carry it, so that nobody can have a server read an owner's other files.
type TriageInput struct {
	// Files are outputs of one job. "-" is Stdin.
	Files []string
	Stdin io.Reader
	// Rules are rule files, or folders of them, that come before the site's.
	Rules []string
}

func init() {
	register(kind[struct{}, *triage.Diagnosis]{
		Kind: Kind{Name: "triage", Summary: "Why a job failed, from its output and the scheduler's record"},
		run: func(ctx context.Context, in *inspection, _ struct{}) (*triage.Diagnosis, error) {
			if in.Job == "" {
				return nil, errors.New("triage reads a job's output: name a job, not its processes")
			}
			return runTriage(ctx, in, TriageInput{})
		},
		html: page.Body{Template: triage.HTML, Style: triage.Style},
	})
}

// Triage finds why a job failed from its id, from files, or from both. The
// session may be nil if job is empty.
func Triage(ctx context.Context, session scheduler.Session, job string, input TriageInput) (*Report, error) {
	in := &inspection{}
	if job != "" {
		var err error
		if in, err = begin(session, Request{Kind: "triage", Job: job}); err != nil {
			return nil, err
		}
	}
	diagnosis, err := runTriage(ctx, in, input)
	if err != nil {
		return nil, err
	}
	return in.wrap("triage", diagnosis), nil
}

// ExplainStatus says what a signal's name or an exit code means.
func ExplainStatus(text string) (string, error) {
	status, known := triage.Decode(strings.TrimSpace(text))
	if !known {
		return "", fmt.Errorf("%.40q has no meaning that shells, PBS or Windows define; see the program's own manual", text)
	}
	return status.Name + ": " + status.Meaning, nil
}

func runTriage(ctx context.Context, in *inspection, input TriageInput) (*triage.Diagnosis, error) {
	rules, err := loadRules(input.Rules)
	if err != nil {
		return nil, err
	}
	reader := rules.NewReader()
	for _, path := range input.Files {
		if path == "-" {
			err = reader.Read("stdin", cancellable{ctx, input.Stdin})
		} else {
			err = readOutput(ctx, reader, path)
		}
		if err != nil {
			return nil, err
		}
	}
	if in.Job != "" {
		if err := readJob(ctx, in, reader, input.Files); err != nil {
			return nil, err
		}
	}
	diagnosis := reader.Diagnose()
	return &diagnosis, nil
}

// readJob reads those of a job's outputs that are not among the given files, and then its record.
func readJob(ctx context.Context, in *inspection, reader *triage.Reader, given []string) error {
	record, err := in.session.Job(ctx, in.Job)
	if err != nil {
		return err
	}
	if record.State == scheduler.Pending && record.Outcome == "" {
		return reader.ReadRecord(record) // a file that has its output's name is an earlier run's
	}
	if len(record.Output) == 0 && len(given) == 0 {
		in.remark("the scheduler does not know where the job's output is; name it: perch triage --job %s FILE", in.Job)
	}
	for _, path := range record.Output {
		// Output can go to a device or a pipe, which would never end.
		info, err := os.Stat(path)
		if err == nil && (!info.Mode().IsRegular() || slices.ContainsFunc(given, sameFile(info))) {
			continue
		}
		if err == nil {
			err = readOutput(ctx, reader, path)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			in.remark("the job's output was not read: %v", err)
		}
	}
	return reader.ReadRecord(record)
}

func sameFile(info os.FileInfo) func(path string) bool {
	return func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(info, other)
	}
}

func readOutput(ctx context.Context, reader *triage.Reader, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name the job's output files in it", path)
	}
	if slices.Contains([]string{".gz", ".bz2", ".xz", ".zst", ".zip"}, filepath.Ext(path)) {
		return fmt.Errorf("%s is compressed; unpack it into a pipe, as in: zcat FILE | perch triage -", path)
	}
	return reader.Read(path, cancellable{ctx, file})
}

// cancellable is a reader that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// loadRules compiles the named rule files, the user's, the site's and the built-in ones.
func loadRules(named []string) (*triage.Rules, error) {
	places := slices.Concat(named, filepath.SplitList(os.Getenv("PERCH_TRIAGE_RULES")))
	if _, err := os.Stat(siteRules); err == nil {
		places = append(places, siteRules)
	}
	var files []triage.RuleFile
	for _, place := range places {
		found, err := triage.ReadRuleFiles(place)
		if err != nil {
			return nil, fmt.Errorf("reading rules: %w", err)
		}
		files = append(files, found...)
	}
	return triage.Load(files...)
}
