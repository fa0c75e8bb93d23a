package pbs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"perch/internal/text/plain"
	"perch/scheduler"
	"perch/scheduler/internal/check"
	"perch/scheduler/internal/command"
	"perch/scheduler/internal/script"
)

// runScript connects a command, given as the second verb, to files in the
// directory given as the first. The input file is followed until "closed" appears.
const runScript = `spool=%s
{ until [ -e "$spool/closed" ]; do cat; sleep 0.2; done; cat; } <"$spool/in" >"$spool/pipe" &
%s <"$spool/pipe" >>"$spool/out" 2>>"$spool/err"
status=$?
kill $! 2>/dev/null
echo $status >"$spool/status"
exit $status
`

// Run implements scheduler.Submitter. PBS has no srun: the command is a batch job
// whose streams are files in the home directory, and $PERCH_MPIEXEC, by default
// mpiexec, starts it if it has several tasks.
func (s *Server) Run(ctx context.Context, place scheduler.Place, argv []string, stdio scheduler.Stdio) (int, error) {
	if err := check.Job(place, argv); err != nil {
		return 0, err
	}
	name := argv[0]
	if tasks := max(place.Tasks, place.Nodes); tasks > 1 {
		argv = slices.Concat(strings.Fields(cmp.Or(os.Getenv("PERCH_MPIEXEC"), "mpiexec")), []string{"-n", strconv.Itoa(tasks)}, argv)
	}
	setting, err := restoreEnvironment()
	if err != nil {
		return 0, err
	}
	spool, err := newSpool("")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(spool)
	if err := feed(spool, stdio.In); err != nil {
		return 0, err
	}
	redirect := fmt.Sprintf("exec 2>>%s\nmkfifo %s\n", plain.Shell(spool+"/err"), plain.Shell(spool+"/pipe"))
	id, err := s.qsub(ctx, place, name, redirect+setting+fmt.Sprintf(runScript, plain.Shell(spool), script.WithFunctions(argv)), noOutput...)
	if err != nil {
		return 0, err
	}
	status, err := s.watch(ctx, id, spool, stdio)
	if err != nil {
		_ = s.CancelJobs(context.WithoutCancel(ctx), []string{id}) // the first error says more
	} else {
		s.awaitEnd(ctx, id)
	}
	return status, err
}

// awaitEnd waits until PBS knows that a job's script is over, so that the job
// does not stand in the way of a release. It gives up after s.patience.
func (s *Server) awaitEnd(ctx context.Context, id string) {
	for deadline := s.now().Add(s.patience); s.now().Before(deadline); {
		if job, err := s.Job(ctx, id); err != nil || job.State != scheduler.Running || command.Pause(ctx, s.poll) != nil {
			return
		}
	}
}

// feed copies a job's input to its spool, for as long as there is any.
func feed(spool string, in io.Reader) error {
	file, err := os.Create(filepath.Join(spool, "in"))
	if err != nil {
		return err
	}
	go func() {
		if in != nil {
			_, _ = io.Copy(file, in) // to the job, a failed read is the end of its input
		}
		file.Close()
		_ = os.WriteFile(filepath.Join(spool, "closed"), nil, 0o600) // the spool is gone if the job ended first
	}()
	return nil
}

// askEvery is how many polls of the spool pass before the server is asked whether the job
// has ended.
const askEvery = 25

// jobIsOver is true for a job that the server has forgotten, but not if the server does
// not answer.
func (s *Server) jobIsOver(ctx context.Context, id string) (job scheduler.JobRecord, isOver bool) {
	job, err := s.Job(ctx, id)
	return job, job.Outcome != "" || check.RefusedAs(err, scheduler.Missing)
}

// watch copies a job's output until it has a status, or is over without one.
func (s *Server) watch(ctx context.Context, id, spool string, stdio scheduler.Stdio) (int, error) {
	out, stderr := follower{path: spool + "/out", to: stdio.Out}, follower{path: spool + "/err", to: stdio.Err}
	var ended error
	for asked, told := time.Now(), false; ; {
		status, done := readStatus(spool + "/status")
		if err := cmp.Or(out.copyNew(), stderr.copyNew()); err != nil || done {
			return status, err
		}
		if ended != nil {
			return 0, ended
		}
		if time.Since(asked) > askEvery*s.poll {
			job, isOver := s.jobIsOver(ctx, id)
			switch asked = time.Now(); {
			case isOver:
				ended = fmt.Errorf("job %s ended before its command did: %s", id,
					cmp.Or(strings.Join(job.Evidence, "; "), "it was deleted, ran out of time, or could not reach "+spool))
			case job.State == scheduler.Pending && !told && stdio.Err != nil:
				told = true
				fmt.Fprintf(stdio.Err, "perch: job %s has not started: %s\n", id, plain.Line(job.Reason))
			}
		}
		if err := command.Pause(ctx, s.poll); err != nil {
			return 0, err
		}
	}
}
