package joboutput

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"perch/scheduler"
)

const (
	// slack covers the scheduler's rounding to seconds, and small clock skew.
	slack = 3 * time.Second
	// killWait is how long a job may run on after it is told to end: Slurm's default KillWait.
	killWait = 30 * time.Second
)

// outputFile is what is known of an output file, by the scheduler's clock.
type outputFile struct {
	Path    string
	Empty   bool
	Written time.Time
	Created time.Time // zero if the file system does not say
}

// Doubt is zero for a file that holds the job's text alone.
type Doubt struct {
	// Reason says what happened to the file instead.
	Reason string
	// OnlyStart is set if only the file's start is other jobs' text, and the rest is this job's.
	OnlyStart bool
	// Late is set in place of Reason if the file is the job's, but something appended
	// to it after the job ended.
	Late string
}

// judge says whether a file holds the job's text alone. The trace's Others all name the file.
func judge(job scheduler.JobRecord, finished bool, file outputFile, trace scheduler.OutputTrace) Doubt {
	doubt := func(format string, args ...any) Doubt {
		return Doubt{Reason: file.Path + " " + fmt.Sprintf(format, args...)}
	}
	others := slices.DeleteFunc(slices.Clone(trace.Others), func(other scheduler.JobRecord) bool {
		neverRan := other.Start.IsZero() || other.State == scheduler.Pending && other.Outcome == ""
		return neverRan || leader(other.ID) == leader(job.ID) || other.Start.After(file.Written.Add(time.Second))
	})
	slices.SortFunc(others, func(a, b scheduler.JobRecord) int { return cmp.Or(b.Start.Compare(a.Start), compareIDs(b.ID, a.ID)) })
	overlapping := slices.IndexFunc(others, func(other scheduler.JobRecord) bool {
		return !writesFirst(other, job, trace.CopiedAtEnd && !slices.Contains(trace.Direct, other.ID))
	})

	switch named := namedFor(job.ID, file.Path); {
	case trace.CopiedAtEnd && !finished:
		return doubt("is from an earlier job: the output of job %s is delivered when it ends", job.ID)
	case job.Outcome == scheduler.Cancelled && job.Start.IsZero() && !trace.MadeAtSubmit:
		return doubt("is from another job: job %s never started", job.ID)
	case overlapping >= 0 && finished && !others[overlapping].Start.Before(job.End):
		return doubt("was written by job %s after job %s ended", others[overlapping].ID, job.ID)
	case overlapping >= 0:
		return doubt("was also written by job %s, which ran at the same time as job %s", others[overlapping].ID, job.ID)
	case finished && job.End.IsZero() && !named:
		return doubt("may be from a later job: it is unknown when job %s ended", job.ID)
	case finished && !job.End.IsZero() && file.Written.Sub(job.End) > lastWrites(job, named, trace):
		return doubt("was written %s after job %s ended", file.Written.Sub(job.End).Round(time.Second), job.ID)
	case !file.Empty && job.Start.Sub(file.Written) > slack:
		return doubt("was last written %s before job %s started", job.Start.Sub(file.Written).Round(time.Second), job.ID)
	case trace.Appends && !named && !file.Empty && (len(others) > 0 || !job.Start.IsZero() && job.Start.Sub(file.Created) > slack):
		d := doubt("begins with earlier text: job %s was appended to it, and where its own begins is unknown", job.ID)
		d.OnlyStart = true
		return d
	case finished && named && !job.End.IsZero() && !trace.CopiedAtEnd && file.Written.Sub(job.End) > lastWrites(job, false, trace):
		return Doubt{Late: fmt.Sprintf("%s was written to %s after job %s ended, perhaps by an epilogue; its last lines may not be the job's",
			file.Path, file.Written.Sub(job.End).Round(time.Second), job.ID)}
	}
	return Doubt{}
}

// lastWrites is how long after its recorded end a job may still write. It is
// short where another writer is likely, since the scheduler may not know of one.
func lastWrites(job scheduler.JobRecord, named bool, trace scheduler.OutputTrace) time.Duration {
	switch {
	case trace.ExactEnd:
		return time.Second
	case named:
		return scheduler.LastWrites
	case trace.CopiedAtEnd, job.Outcome != scheduler.Completed && job.Outcome != scheduler.Failed:
		return killWait + slack
	}
	return slack
}

// writesFirst reports whether other was done with the file before job's text came.
// Within one second, the order of their ids decides.
func writesFirst(other, job scheduler.JobRecord, copiedAtEnd bool) bool {
	if copiedAtEnd { // then an unfinished job has not touched the file
		return other.Outcome == "" || cmp.Or(other.End.Compare(job.End), other.Start.Compare(job.Start), compareIDs(other.ID, job.ID)) < 0
	}
	return other.Outcome != "" && other.End.Unix() <= job.Start.Unix() && cmp.Or(other.Start.Compare(job.Start), compareIDs(other.ID, job.ID)) < 0
}

// leader is the id that the parts of a heterogeneous job share.
func leader(id string) string {
	id, _, _ = strings.Cut(id, "+")
	return id
}

func numbers(text string) []string {
	runs := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	for i, run := range runs {
		runs[i] = cmp.Or(strings.TrimLeft(run, "0"), "0")
	}
	return runs
}

// idNumbers returns a job's number and, in an array, its index.
func idNumbers(id string) []string {
	id, _, _ = strings.Cut(leader(id), ".") // PBS adds its server's name
	return numbers(id)
}

func compareIDs(a, b string) int {
	return slices.CompareFunc(idNumbers(a), idNumbers(b), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

// namedFor reports whether a file's name holds a job's id, as it does by default.
func namedFor(id, path string) bool {
	inName := numbers(filepath.Base(path))
	return id != "" && !slices.ContainsFunc(idNumbers(id), func(n string) bool { return !slices.Contains(inName, n) })
}
