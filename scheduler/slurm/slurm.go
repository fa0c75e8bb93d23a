// Package slurm drives Slurm, 22.05 and later, through scontrol, squeue and
// their kin, whose text is the one interface that all those versions share.
package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"perch/scheduler"
	"perch/scheduler/internal/command"
)

// Cluster is a Slurm cluster. It is both a scheduler.Operator and a scheduler.Session.
type Cluster struct {
	conf   string
	runner command.Runner
}

// New returns the cluster that the slurm.conf at conf describes. If conf is
// empty, Slurm's commands find it as they usually do.
func New(conf string) *Cluster { return &Cluster{conf: conf, runner: command.Run} }

// Abilities implements scheduler.Operator.
func (c *Cluster) Abilities() scheduler.Abilities {
	return scheduler.Abilities{Grow: true, ChooseNodes: true}
}

// env is the environment for a command that is not the user's own job. Slurm's
// commands take defaults from dozens of variables, so none is let through.
func (c *Cluster) env(more ...string) []string {
	env := command.Minimal("SLURM_CONF", "SLURM_CONF_SERVER")
	return c.withConf(append(append(env, "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"), more...))
}

func (c *Cluster) withConf(env []string) []string {
	if c.conf != "" {
		env = append(env, "SLURM_CONF="+c.conf)
	}
	return env
}

// run returns the standard output of a command that must succeed.
func (c *Cluster) run(ctx context.Context, env []string, argv ...string) (string, error) {
	result, err := c.runner(ctx, env, "", argv...)
	if err == nil && result.Status != 0 {
		err = explain(result)
	}
	return result.Stdout, err
}

// refusals are the messages that mean a definite no. Every failure exits 1, so
// only the text tells them from a time-out, after which anything may have happened.
var refusals = []struct {
	text    string
	cause   scheduler.Cause
	meaning string
}{
	{"Duplicate reservation name", scheduler.Duplicate, ""},
	{"Requested nodes are busy", scheduler.Busy, "jobs or other reservations hold them for part of that time"},
	{"overlaps with another reservation", scheduler.Busy, "a later one holds some of the same nodes"},
	{"Requested node configuration is not available", scheduler.Busy, "ask for fewer nodes or tasks"},
	{"Requested reservation is in use", scheduler.InUse, "jobs, perhaps pending ones, still name it"},
	{"Requested reservation is invalid", scheduler.Missing, "it does not exist"},
	{"Invalid job id", scheduler.Missing, ""},
	{"Job has already finished", scheduler.Missing, ""},
	{"Invalid user id", scheduler.Invalid, "a user is unknown, or Perch's account lacks AdminLevel=Operator"},
	{"Invalid account", scheduler.Invalid, "the account must exist in Slurm, and every user must belong to it"},
	{"Access denied to requested reservation", scheduler.Invalid, "it is not for this user and account"},
	{"Access/permission denied", scheduler.Invalid, ""},
	{"Invalid time specified", scheduler.Invalid, ""},
	{"Reservation already started", scheduler.Invalid, ""},
	{"Reservation request lacks", scheduler.Invalid, ""},
	{"Requested reservation is not usable now", scheduler.Invalid, ""},
	{"nvalid partition", scheduler.Invalid, "sinfo lists the partitions"},
	{"Invalid node name", scheduler.Invalid, ""},
	{"Node count specification invalid", scheduler.Invalid, ""},
	{"More processors requested than permitted", scheduler.Invalid, "ask for fewer tasks or more nodes"},
	{"Requested time limit is invalid", scheduler.Invalid, ""},
	{"No reservation created", scheduler.Invalid, ""},
}

// explain turns a failed command into a Refusal, if it is one.
func explain(result command.Result) error {
	text := result.Complaint()
	// scontrol update says everything twice.
	text, _, _ = strings.Cut(text, "; slurm_update error")
	for _, r := range refusals {
		if strings.Contains(text, r.text) {
			if r.meaning != "" {
				text += " (" + r.meaning + ")"
			}
			return &scheduler.Refusal{Cause: r.cause, Reason: text}
		}
	}
	return errors.New("slurm: " + text)
}

func refusedAs(err error, cause scheduler.Cause) bool {
	refusal, ok := errors.AsType[*scheduler.Refusal](err)
	return ok && refusal.Cause == cause
}

// newSeparator returns text that nobody can have put in a name beforehand.
// Slurm prints names, line breaks and all, without any quoting.
func newSeparator() string { return "@" + rand.Text()[:16] }

// splitRecords splits output in which each of n fields is followed by separator
// and each record by a line break.
func splitRecords(text, separator string, n int) ([][]string, error) {
	fields := strings.Split(text, separator)
	if last := len(fields) - 1; last%n != 0 || strings.TrimSpace(fields[last]) != "" {
		return nil, errors.New("slurm: a listing is cut short or in an unknown form")
	}
	var records [][]string
	for ; len(fields) > n; fields = fields[n:] {
		fields[0] = strings.TrimSpace(fields[0])
		records = append(records, fields[:n])
	}
	return records, nil
}

// instant is the one form of a time that no zone or daylight saving can shift.
func instant(t time.Time) string { return "uts" + strconv.FormatInt(t.Unix(), 10) }

// parseInstant reads SLURM_TIME_FORMAT=%s. Words such as N/A and Unknown are the zero time.
func parseInstant(s string) time.Time {
	seconds, err := strconv.ParseInt(s, 10, 64)
	if err != nil || seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// minutes rounds up, since Slurm counts limits in minutes and reads 0 as none.
func minutes(d time.Duration) string {
	return strconv.FormatInt(int64(max(1, (d+time.Minute-1)/time.Minute)), 10)
}

// orEmpty undoes Slurm's ways of printing nothing.
func orEmpty(s string) string {
	if s == "(null)" || s == "None assigned" {
		return ""
	}
	return s
}
