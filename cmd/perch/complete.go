package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"perch/api/client"
	"perch/internal/text/plain"
)

// fromServer completes a first argument, or a flag's value, with the words that list
// fetches.
func fromServer(isFlag bool, list func(context.Context, *client.Client) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		const timeout = 3 * time.Second // the shell hangs meanwhile
		c, err := connect()
		if err != nil || !isFlag && len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		words, _ := list(ctx, c) // a completion has nowhere to report an error
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// reservationIDs completes to reservations in the given states, or else live ones.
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

// completeWith makes a flag complete to these words, and not to file names.
func completeWith(cmd *cobra.Command, flag string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}
