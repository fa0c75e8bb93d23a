package scheduler

import (
	"context"
	"time"
)

// LastWrites is how long after its recorded end a job may still write to its output.
const LastWrites = 5 * time.Minute

// OutputTracer is a back end that knows when its jobs write to their output files,
// and which of them share one.
type OutputTracer interface {
	// TraceOutput returns what is needed to tell which job wrote the text in a job's output
	// files.
	TraceOutput(ctx context.Context, job JobRecord) (OutputTrace, error)
}

// OutputTrace is how a job's output reaches its files, and who else may write there.
type OutputTrace struct {
	// ExactEnd: the job's end was recorded after its last process had gone, and no epilogue writes.
	ExactEnd bool
	// MadeAtSubmit: the file is the job's from when it is queued, even if it never starts.
	MadeAtSubmit bool
	// Appends: the job adds to a file that exists, and does not empty it first.
	Appends bool
	// CopiedAtEnd: the files are replaced when a job ends, and untouched until then.
	CopiedAtEnd bool
	// Direct are the ids of jobs that write as they run, where others' output is copied.
	Direct []string
	// Others are the owner's jobs that have started, as far as they are remembered.
	// The job itself, and some that ended before it began, may be among them.
	Others []JobRecord
}
