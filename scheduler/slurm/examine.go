package slurm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"perch/scheduler"
	"perch/scheduler/internal/account"
	"perch/scheduler/internal/check"
)

// oldest is the first release whose overlapping steps take nothing from a job.
// Releases are YY.MM, so they sort as text.
const oldest = "22.05"

// CheckCommands implements scheduler.Examiner.
func (c *Cluster) CheckCommands(ctx context.Context) scheduler.Finding {
	if absent := check.Absent("scontrol", "squeue", "sinfo", "sbatch", "srun", "scancel", "sacct"); len(absent) > 0 {
		return scheduler.Finding{Verdict: scheduler.Faulty, Found: "not on PATH: " + strings.Join(absent, ", "),
			Remedy: "install Slurm's client commands, or add their folder to PATH, also in the server's unit file"}
	}
	settings, err := c.settings(ctx)
	if err != nil {
		return scheduler.Finding{Verdict: scheduler.Faulty, Found: "Slurm does not answer: " + err.Error(),
			Remedy: "start slurmctld and munged, and check scheduler.slurm_conf or SLURM_CONF; scontrol ping tries it"}
	}
	version := settings["SLURM_VERSION"]
	if version < oldest {
		return scheduler.Finding{Verdict: scheduler.Faulty, Found: "Slurm " + version + " is too old", Remedy: "upgrade to " + oldest + " or later"}
	}
	return scheduler.Finding{Verdict: scheduler.Sound, Found: "Slurm " + version + " answers"}
}

// operators lists those whom the controller lets manage reservations. Where
// PrivateData hides users, only an operator sees the others.
func (c *Cluster) operators(ctx context.Context, settings map[string]string) ([]string, error) {
	if !accounted(settings) {
		return nil, nil
	}
	text, err := c.run(ctx, c.env(), "scontrol", "--oneliner", "show", "assoc_mgr", "flags=users")
	var names []string
	for line := range strings.Lines(text) {
		rest, isUser := strings.CutPrefix(line, "UserName=")
		if isUser && (strings.Contains(rest, " AdminLevel=Operator") || strings.Contains(rest, " AdminLevel=Administrator")) {
			name, _, _ := strings.Cut(rest, "(")
			names = append(names, name)
		}
	}
	return names, err
}

// manages reports whether this process's user can manage reservations.
func manages(settings map[string]string, operators []string) bool {
	me := account.Mine()
	return os.Getuid() == 0 || me == slurmUser(settings) || slices.Contains(operators, me)
}

// CheckOperator implements scheduler.Examiner.
func (c *Cluster) CheckOperator(ctx context.Context) scheduler.Finding {
	settings, err := c.settings(ctx)
	if err != nil {
		return check.Unchecked(err)
	}
	operators, err := c.operators(ctx, settings)
	switch me := account.Mine(); {
	case manages(settings, operators):
		return scheduler.Finding{Verdict: scheduler.Sound, Found: me + " can manage reservations"}
	case err != nil:
		return check.Unchecked(err)
	case !accounted(settings):
		return scheduler.Finding{Verdict: scheduler.Faulty, Found: me + " cannot manage reservations: without slurmdbd, Slurm has no operators",
			Remedy: "set up slurmdbd, or run the server as " + slurmUser(settings)}
	default:
		return scheduler.Finding{Verdict: scheduler.Faulty, Found: me + " is not a Slurm operator",
			Remedy: fmt.Sprintf("sacctmgr add user %[1]s Account=root AdminLevel=Operator\nor, if Slurm knows the user: sacctmgr modify user %[1]s set AdminLevel=Operator", me)}
	}
}

// CheckBypass implements scheduler.Examiner.
func (c *Cluster) CheckBypass(ctx context.Context, trusted []string) scheduler.Finding {
	settings, err := c.settings(ctx)
	if err != nil {
		return check.Unchecked(err)
	}
	others, err := c.operators(ctx, settings)
	if err != nil {
		return check.Unchecked(err)
	}
	seesAll := !accounted(settings) || !private(settings, "users") || manages(settings, others)
	others = slices.DeleteFunc(others, func(name string) bool {
		return name == "root" || name == slurmUser(settings) || slices.Contains(trusted, name)
	})
	var found, remedies []string
	if len(others) > 0 {
		found = append(found, "these are Slurm operators, and so can reserve without Perch: "+strings.Join(others, ", "))
		remedies = append(remedies, "for each who is not staff: sacctmgr modify user NAME set AdminLevel=None")
	}
	if strings.Contains(strings.ToLower(settings["SlurmctldParameters"]), "user_resv_delete") {
		found = append(found, "any user of a reservation can delete it without Perch")
		remedies = append(remedies, "remove user_resv_delete from SlurmctldParameters in slurm.conf")
	}
	if len(found) > 0 {
		return scheduler.Finding{Verdict: scheduler.Doubtful, Found: strings.Join(found, "; "), Remedy: strings.Join(remedies, "\n")}
	}
	if !seesAll {
		return scheduler.Finding{Verdict: scheduler.Unchecked, Found: "PrivateData hides who is an operator", Remedy: "run this as the server's account"}
	}
	return scheduler.Finding{Verdict: scheduler.Sound, Found: "users cannot reserve without Perch"}
}

// Clock implements scheduler.Examiner. sdiag begins "sdiag output at DATE (SECONDS)".
func (c *Cluster) Clock(ctx context.Context) (time.Time, error) {
	text, err := c.run(ctx, c.env(), "sdiag")
	_, rest, _ := strings.Cut(text, "sdiag output at ")
	_, rest, _ = strings.Cut(rest, "(")
	seconds, _, _ := strings.Cut(rest, ")")
	return parseInstant(seconds), err
}
