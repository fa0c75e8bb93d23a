package schedulers

import (
	"fmt"
	"os"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"perch/scheduler"
	"perch/scheduler/slurm"
)

// The variables that hold Config.StepFlags and StepEnv, as words of a shell.
const (
	stepFlagsVariable = "PERCH_STEP_FLAGS"
	stepEnvVariable   = "PERCH_STEP_ENV"
)

// EnvironmentFile holds the site's variables for reaching its scheduler.
const EnvironmentFile = "/etc/perch/scheduler.env"

func (c Config) openSlurm() (scheduler.Backend, error) {
	flags, err := siteWords(c.StepFlags, stepFlagsVariable)
	if err != nil {
		return nil, err
	}
	env, err := siteWords(c.StepEnv, stepEnvVariable)
	if err != nil {
		return nil, err
	}
	for _, flag := range flags {
		// srun would take any other word for the command.
		if !strings.HasPrefix(flag, "-") || strings.Trim(flag, "-") == "" {
			return nil, fmt.Errorf("scheduler.step_flags or %s has %q: write each flag with its value, as in --mem=100M", stepFlagsVariable, flag)
		}
	}
	for _, pair := range env {
		if strings.Index(pair, "=") < 1 {
			return nil, fmt.Errorf("scheduler.step_env or %s has %q: write each as NAME=VALUE", stepEnvVariable, pair)
		}
	}
	return slurm.New(c.SlurmConf).WithSteps(slurm.Steps{Flags: flags, Env: env}), nil
}

// siteWords returns a setting or else its variable, from the environment or else
// from EnvironmentFile, so that users need no server to get it.
func siteWords(configured []string, variable string) ([]string, error) {
	if len(configured) > 0 {
		return configured, nil
	}
	text, set := os.LookupEnv(variable)
	if !set {
		filed, _ := os.ReadFile(EnvironmentFile) // the file is optional
		for _, pair := range ParseEnvironment(string(filed)) {
			if value, found := strings.CutPrefix(pair, variable+"="); found {
				text = value
			}
		}
	}
	words, err := shell.Fields(text, nil)
	if err != nil {
		return nil, fmt.Errorf("%s must be words, quoted as for a shell: %w", variable, err)
	}
	return words, nil
}
