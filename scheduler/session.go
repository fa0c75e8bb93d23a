package scheduler

import (
	"context"
	"io"
	"time"
)

// Session is a batch system as the user who runs this process sees it.
type Session interface {
	Allocator

	// Job returns what is on record of a job, running or finished. An unknown
	// one is refused as Missing.
	Job(ctx context.Context, id string) (JobRecord, error)
	// Submit queues a batch script, given as its path and arguments, and
	// returns the job's id.
	Submit(ctx context.Context, place Place, script []string) (string, error)
	// Run runs a command at place, waits, and returns its exit status.
	Run(ctx context.Context, place Place, argv []string, stdio Stdio) (int, error)

	// Spread runs a command once on each node of a running job that the user
	// owns, beside the job and without harming it. It returns when all have
	// ended; a failure on some nodes does not stop the others.
	Spread(ctx context.Context, job string, cmd Broadcast) error
	// SpreadAt is Spread in a short job of its own, on place.Nodes nodes.
	SpreadAt(ctx context.Context, place Place, cmd Broadcast) error
	// Here is for a command that Spread or SpreadAt started: it returns the
	// node's name and, unless job is empty, that job's processes on this node,
	// launchers and shells included.
	Here(ctx context.Context, job string) (node string, pids []int, err error)
}

// Stdio is where a command's standard streams go.
type Stdio struct {
	In       io.Reader
	Out, Err io.Writer
}

// MaxLine is the longest line of a Broadcast's output that arrives whole.
// Slurm carries output in pieces of 1,024 bytes.
const MaxLine = 1000

// Broadcast is a command for every node.
type Broadcast struct {
	Argv  []string // Argv[0] is an absolute path that the nodes share
	Stdin []byte   // each node gets a copy
	Limit time.Duration
	// Devices: the command also sees the job's GPUs.
	Devices bool
	// Line receives each line of standard output, without its line end, in
	// order for each node and never concurrently. The bytes are only valid
	// during the call.
	Line func(line []byte)
}

// JobRecord is what the batch system remembers of a job.
type JobRecord struct {
	Job
	// Outcome is empty until the job has finished; End is then its real end.
	Outcome          Outcome
	ExitCode, Signal int
	Command, WorkDir string
	// Output holds the paths of standard output and, if apart, standard error.
	Output []string
	// Evidence is the batch system's own account, a line for each fact, such
	// as its steps' states or its log.
	Evidence []string
}

// Outcome is how the batch system says that a job ended.
type Outcome string

// The outcomes.
const (
	Completed   Outcome = "completed"
	Failed      Outcome = "failed"
	Cancelled   Outcome = "cancelled"
	TimedOut    Outcome = "timed_out"
	OutOfMemory Outcome = "out_of_memory"
	NodeFailed  Outcome = "node_failed"
)
