package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/internal/text/span"
	"perch/internal/text/when"
)

const timesHelp = `A time is "2027-03-03 09:00", "tomorrow 9am", +6d, now or RFC 3339, in your own
zone (TZ) unless it names one. A duration is 90m, 8h, 1d, 1-00 or 08:00:00.`

// typedFlag is a flag whose text parse turns into a value.
type typedFlag[T any] struct {
	into  *T
	parse func(string) (T, error)
	text  string
}

func (f *typedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.into, err = f.parse(text)
	return err
}

func (f *typedFlag[T]) String() string { return f.text }
func (f *typedFlag[T]) Type() string   { return "string" }

func addTyped[T any](cmd *cobra.Command, into *T, parse func(string) (T, error), name, short, usage string) {
	cmd.Flags().VarP(&typedFlag[T]{into: into, parse: parse}, name, short, usage)
	offer(cmd, name, nil)
}

// durationFlag adds a flag that reads durations as every other does, and also
// those under a second.
func durationFlag(cmd *cobra.Command, into *time.Duration, name string, standard time.Duration, usage string) {
	*into = standard
	if *into%time.Second != 0 {
		usage += " (default " + into.String() + ")"
	} else if *into != 0 {
		usage += " (default " + span.Format(*into) + ")"
	}
	addTyped(cmd, into, span.ParseExact, name, "", usage)
}

// newDurationFlag is durationFlag with a variable of its own.
func newDurationFlag(cmd *cobra.Command, name string, standard time.Duration, usage string) *time.Duration {
	into := new(time.Duration)
	durationFlag(cmd, into, name, standard, usage)
	return into
}

func typedTime(text string) (time.Time, error) { return when.Parse(text, time.Now()) }

// typedDuration checks a duration, and spells it as the API takes it.
func typedDuration(text string) (client.Duration, error) {
	length, err := span.Parse(text)
	return span.Format(length), err
}

// typedCount refuses zero, which the API would take for "left out".
func typedCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number of at least 1, without separators")
	}
	return n, nil
}

// typedNames splits lists of users or nodes at commas and white space.
func typedNames(lists ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(lists, ","), ",", " "))
}

func limitFlag(cmd *cobra.Command, into *uint) {
	cmd.Flags().UintVar(into, "limit", 50, "show at most `N`; 0 shows all")
}
