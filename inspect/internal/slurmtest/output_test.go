package slurmtest

import (
	"os"
	"strings"
	"testing"
	"time"

	"perch/inspect"
	"perch/scheduler"
	"perch/test/testcluster"
)

func TestAJobIsNeverGivenAnothersOutput(t *testing.T) {
	t.Parallel()
	dir, server := testcluster.Dir(t), serverAs(t, "root")
	run := func(state, line string) string {
		id := cluster().Run("alice", "sbatch", "--parsable", "-D", dir, "-o", "fixed.log", write(t, dir+"/job.sh", "#!/bin/sh\n"+line+"\n"))
		cluster().Await(id, state)
		return id
	}
	output := func(id string, kept *scheduler.JobRecord) outcome {
		return server(serverOrder{Owner: "alice", Request: inspect.Request{Kind: "output", Job: id, Kept: kept}})
	}
	const missingLibrary = "echo './a: error while loading shared libraries: libx.so: cannot open shared object file'; exit 127"
	crashed, fine, later := run("FAILED", "kill -SEGV $$"), run("COMPLETED", "echo fine"), run("FAILED", missingLibrary)

	perch(t, "triage", "--job", crashed).expect(1, `^segfault`, `fixed.log was written by job `+later+` after job `+crashed+` ended`)
	perch(t, "triage", "--job", fine).expect(0, `not read`)
	perch(t, "triage", "--job", later).expect(1, `^missing-library`)
	perch(t, "triage", "--job", fine, dir+"/fixed.log").expect(1, `^missing-library`, `read because it was named`)
	if o := output(fine, nil).expect(0, `was written by job `+later); strings.Contains(o.stdout, "libx") {
		t.Error("the later job's text is shown")
	}
	output(later, nil).expect(0, `libx`)
	if o := server(serverOrder{Owner: "alice", Request: inspect.Request{Kind: "triage", Job: crashed}}).expect(0, `not read`); strings.Contains(o.stdout, "--job") {
		t.Error("a page would name a flag")
	}

	appended := run("COMPLETED", "#SBATCH --open-mode=append\necho fine")
	perch(t, "triage", "--job", appended).expect(0, `begins with earlier text`)

	queued := cluster().Submit("alice", "true", "--hold", "-o", dir+"/fixed.log")
	t.Cleanup(job{id: queued}.cancel)
	output(queued, nil).expect(0, `\Athe job has not started yet\n\z`)

	// The scheduler knows nothing of this job.
	path, end := write(t, dir+"/old.log", "its own words\n"), time.Now().Add(-time.Hour)
	kept := &scheduler.JobRecord{Job: scheduler.Job{ID: "999999", User: "alice", Start: end.Add(-time.Minute), End: end}, Outcome: scheduler.Failed, Output: []string{path}}
	output(kept.ID, kept).expect(0, `written 1h0m\d+s after job 999999 ended`)
	must(t, os.Chtimes(path, end, end))
	output(kept.ID, kept).expect(0, `its own words`)
	kept.Output = nil
	output(kept.ID, kept).expect(2, `has ended, and there is no record of an output file`)
}
