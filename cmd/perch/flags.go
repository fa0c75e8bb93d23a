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

type parsedValue[T any] struct {
	into  *T
	parse func(string) (T, error)
	text  string
}

func (f *parsedValue[T]) Set(text string) (err error) {
	f.text = text
	*f.into, err = f.parse(text)
	return err
}

func (f *parsedValue[T]) String() string { return f.text }
func (f *parsedValue[T]) Type() string   { return "string" }

func parsedFlag[T any](cmd *cobra.Command, into *T, parse func(string) (T, error), name, short, usage string) {
	cmd.Flags().VarP(&parsedValue[T]{into: into, parse: parse}, name, short, usage)
	completeWith(cmd, name, nil)
}

// durationFlag adds a duration flag with a default. Unlike parseDuration, it accepts
// fractions of a second.
func durationFlag(cmd *cobra.Command, into *time.Duration, name string, byDefault time.Duration, usage string) {
	*into = byDefault
	if *into%time.Second != 0 {
		usage += " (default " + into.String() + ")"
	} else if *into != 0 {
		usage += " (default " + span.Format(*into) + ")"
	}
	parsedFlag(cmd, into, span.ParseExact, name, "", usage)
}

// newDurationFlag is durationFlag with a variable of its own.
func newDurationFlag(cmd *cobra.Command, name string, byDefault time.Duration, usage string) *time.Duration {
	into := new(time.Duration)
	durationFlag(cmd, into, name, byDefault, usage)
	return into
}

func parseTime(text string) (time.Time, error) { return when.Parse(text, time.Now()) }

// parseDuration checks a duration, and formats it for the API.
func parseDuration(text string) (client.Duration, error) {
	length, err := span.Parse(text)
	return span.Format(length), err
}

// parseCount refuses zero, which the API treats as unset.
func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number of at least 1, without separators")
	}
	return n, nil
}

func limitFlag(cmd *cobra.Command, into *uint) {
	cmd.Flags().UintVar(into, "limit", 50, "show at most `N`; 0 shows all")
}

// ifGiven is a flag's value if it is on the command line, and otherwise nil.
func ifGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

func reasonFlag(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVar(into, "reason", "", usage)
	requireFlag(cmd, "reason")
}
