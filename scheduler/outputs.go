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
	// ExactEnd is set if the job's end was recorded after its last process had gone, and no
	// epilogue writes.
	ExactEnd bool
	// MadeAtSubmit is set if the file is created on submission, even if the job never starts.
	MadeAtSubmit bool
	// Appends is set if the job appends to an existing file.
	Appends bool
	// CopiedAtEnd is set if the files change only when a job ends.
	CopiedAtEnd bool
	// Direct are the ids of jobs that write as they run, where others' output is copied.
	Direct []string
	// Others are the owner's jobs that have started, as far as they are remembered.
	// The job itself, and some that ended before it began, may be among them.
	Others []JobRecord
}
