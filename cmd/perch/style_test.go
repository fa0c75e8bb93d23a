package main

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// offered lists the commands that help shows.
func offered(cmd *cobra.Command) (all []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			all = append(append(all, child), offered(child)...)
		}
	}
	return all
}

// Examples are pasted, so each must at least be a command with its own flags.
func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	example := regexp.MustCompile(`(?m)^ *perch (.*)`)
	for _, cmd := range offered(newRoot()) {
		if cmd.Example == "" && !cmd.HasSubCommands() {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, line := range example.FindAllStringSubmatch(cmd.Example, -1) {
			checkCommandLine(t, line[1])
		}
	}
}

func checkCommandLine(t *testing.T, line string) {
	t.Helper()
	words := strings.Fields(line)
	if end := slices.IndexFunc(words, func(w string) bool { return slices.Contains([]string{"--", "|", "&&", ">", "#"}, w) }); end >= 0 {
		words = words[:end]
	}
	root := newRoot()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	named, _, err := root.Find(words)
	if err != nil {
		t.Errorf("perch %s: %v", line, err)
		return
	}
	for _, word := range words {
		flag, _, _ := strings.Cut(word, "=")
		if name, isFlag := strings.CutPrefix(flag, "--"); isFlag && name != "help" && named.Flag(name) == nil {
			t.Errorf("perch %s: %s has no %s", line, named.CommandPath(), flag)
		}
	}
}

func TestAFlagLooksTheSameInEveryCommand(t *testing.T) {
	shorthands, names := map[string]string{}, map[string]string{}
	for _, cmd := range offered(newRoot()) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			where := cmd.CommandPath() + " --" + flag.Name
			if value, _ := pflag.UnquoteUsage(flag); value != strings.ToUpper(value) {
				t.Errorf("%s: name its value in capitals and backquotes, not %q", where, value)
			}
			if flag.Value.Type() == "duration" {
				t.Errorf("%s reads Go's durations, not 1d or 08:00:00: use durationFlag", where)
			}
			if short, seen := shorthands[flag.Name]; seen && short != flag.Shorthand {
				t.Errorf("%s has the shorthand %q, and elsewhere %q", where, flag.Shorthand, short)
			}
			// -p is sbatch's partition where nodes are asked for, and gdb's process where they are inspected.
			if name, seen := names[flag.Shorthand]; seen && flag.Shorthand != "" && flag.Shorthand != "p" && name != flag.Name {
				t.Errorf("%s has the shorthand of --%s", where, name)
			}
			shorthands[flag.Name], names[flag.Shorthand] = flag.Shorthand, flag.Name
		})
	}
}

func TestEveryCommandRefusesWordsThatItDoesNotTake(t *testing.T) {
	for _, cmd := range offered(newRoot()) {
		if takesMany := strings.Contains(cmd.Use, "..."); !takesMany && (!cmd.Runnable() || cmd.ValidateArgs(slices.Repeat([]string{"x"}, 5)) == nil) {
			t.Errorf("%s ignores extra words", cmd.CommandPath())
		}
	}
}

func TestMisuseNamesTheFlagsAndTheHelp(t *testing.T) {
	for line, want := range map[string]string{
		"deny 3":                        "--reason is needed",
		"extend 3":                      "--by or --end is needed",
		"release 3 --when-idle --force": "--force and --when-idle do not go together",
		"stack 4815":                    "such as --job",
		"extend 3 2h":                   "put its flag before it",
		"view":                          "an argument is missing",
		"stack --timeout 30":            "30m for minutes",
	} {
		root, words := newRoot(), strings.Fields(line)
		root.SetArgs(words)
		root.SetOut(io.Discard)
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), "perch "+words[0]+" --help") {
			t.Errorf("perch %s: %v; want %q, and the way to its help", line, err, want)
		}
	}
}
