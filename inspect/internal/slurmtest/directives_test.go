package slurmtest

import (
	"testing"

	"perch/test/testcluster"
)

func TestPreflightPassesOnlyDirectivesThatWork(t *testing.T) {
	t.Parallel()
	dir := project(t)
	library := []string{"LD_LIBRARY_PATH=" + dir + "/lib"}
	for lines, finding := range map[string]string{
		"#SBATCH -N1 --time=5":       "",
		"#SBATCH\u00a0--nodes=1":     `error: .*job.sh:2: .*U\+00A0.*\[bad_directive\]`,
		"#SBATCH \u2013nodes=1":      `error: .*job.sh:2: .*typographic dash`,
		"#SBATCH -N1\n#SBATCH --nod": `error: .*job.sh:3: sbatch rejects .*ambiguous`,
		"#SBATCH --walltime=5":       `error: .*job.sh:2: sbatch rejects .*unrecognized option '--walltime=5'`,
		"#SBATCH --time=soon":        `error: .*job.sh:2: sbatch rejects .*--time`,
		"#SBATCH -N1\r":              `error: .*DOS line ends`,
		"set -e\n#SBATCH -N1":        `warning: .*job.sh:3: .*\[ignored_directive\]`,
		"#PBS -V -d /tmp":            `error: .*job.sh:2: qsub has no option "-d"`,
		"#PBS -V":                    "",
		"#PBS -v LD_LIBRARY_PATH":    "",
		"#PBS -N plain":              `warning: .*job.sh:3: without this shell's variables.*libsolve.so.*\[not_exported\]`,
		"#SBATCH --export=NONE":      `warning: .*job.sh:3: without this shell's variables.*libsolve.so`,
	} {
		script := write(t, testcluster.Dir(t)+"/job.sh", "#!/bin/sh\n"+lines+"\n"+dir+"/solver\n")
		if checked := preflightIn(t, "alice", dir, library, script); finding == "" {
			checked.expect(0, `^ready`)
		} else {
			checked.expect(1, finding)
		}
	}
}
