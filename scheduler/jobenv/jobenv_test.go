package jobenv

import "testing"

func TestAProcessIsPlacedByEitherSchedulersVariables(t *testing.T) {
	for want, variables := range map[[4]string]map[string]string{
		{}:                           nil,
		{"12", "perch-1", "0", "n1"}: {"SLURM_JOB_ID": "12", "SLURM_JOB_RESERVATION": "perch-1", "SLURM_STEP_ID": "0", "SLURMD_NODENAME": "n1"},
		{"7.head", "R3"}:             {"PBS_JOBID": "7.head", "PBS_QUEUE": "R3"},
		// Where both ids are set, Slurm's counts. This step is the interactive one.
		{"13"}: {"SLURM_JOB_ID": "13", "PBS_JOBID": "13.head", "SLURM_STEP_ID": "4294967290"},
	} {
		env := func(name string) string { return variables[name] }
		if got := [4]string{JobID(env), Reservation(env), Step(env), NodeName(env)}; got != want {
			t.Errorf("%v gives %q, want %q", variables, got, want)
		}
	}
}

func TestVariablesAreToldApartByName(t *testing.T) {
	for name, want := range map[string][3]bool{
		"SLURM_LOCALID": {true, true, true}, "SLURMD_NODENAME": {false, true, true}, "PBS_NODEFILE": {false, true, true},
		"SBATCH_QOS": {false, false, true}, "PBSHOME": {}, "PATH": {},
	} {
		if got := [3]bool{NumbersTask(name), SetInJob(name), OfScheduler(name)}; got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}
