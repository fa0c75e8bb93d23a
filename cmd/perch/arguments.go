package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/internal/plain"
	"perch/internal/span"
	"perch/internal/when"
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

// takes checks the number of arguments against the command's own usage line.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing\n  usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many; a value with spaces needs quotes\n  usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// anyNumber is for takes.
const anyNumber = 1 << 20

// typedID reads an id. A reservation's may also be its name in the scheduler.
func typedID(text string) (client.ID, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(text), "#")
	if name, isName := strings.CutPrefix(digits, "perch-"); isName {
		digits, _, _ = strings.Cut(name, "-")
	}
	id, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%.40q is not an id, which is a number\n  to see your reservations: perch list", text)
	}
	return id, nil
}

// onID is calling for a command whose first argument is an id.
func onID(cmd *cobra.Command, run func(*call, client.ID) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = takes(1, 1)
	}
	return calling(cmd, func(c *call) error {
		id, err := typedID(c.args[0])
		if err != nil {
			return err
		}
		return run(c, id)
	})
}

// ownProject returns the named project or, if none is named, the user's only one.
func (c *call) ownProject(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	page, err := c.ListProjects(c.ctx, client.ListProjectsParams{Limit: 2})
	switch {
	case err != nil:
		return "", err
	case len(page.Items) == 0:
		return "", errors.New("you are in no project\n  ask a project's lead, or an admin, to add you")
	case len(page.Items) > 1:
		return "", errors.New("you have several projects, so name one\n  to see them: perch project list")
	}
	return page.Items[0].Handle, nil
}

// fromServer completes a first argument, or a flag, with what list returns.
func fromServer(isFlag bool, list func(context.Context, *client.Client) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		const patience = 3 * time.Second // the shell hangs meanwhile
		c, err := connect()
		if err != nil || !isFlag && len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), patience)
		defer cancel()
		words, _ := list(ctx, c) // a completion has nowhere to report an error
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// reservationIDs offers those in the given states, or else the live ones.
func reservationIDs(states ...client.State) cobra.CompletionFunc {
	return fromServer(false, func(ctx context.Context, c *client.Client) (words []string, err error) {
		page, err := c.ListReservations(ctx, client.ListReservationsParams{State: states, Live: len(states) == 0})
		if err != nil {
			return nil, err
		}
		for _, r := range slices.Backward(page.Items) {
			about := fmt.Sprintf("%s, %s, %s from %s", r.State, r.Project, nodeCount(r.Nodes), moment(r.Start))
			words = append(words, cobra.CompletionWithDesc(fmt.Sprint(r.ID), about))
		}
		return words, nil
	})
}

func projectHandles(ctx context.Context, c *client.Client) (words []string, err error) {
	projects, err := listProjects(ctx, c)
	for _, p := range projects {
		words = append(words, cobra.CompletionWithDesc(p.Handle, plain.Line(p.Title)))
	}
	return words, err
}

func projectFlag(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVarP(into, "project", "A", "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("project", fromServer(true, projectHandles)))
}
