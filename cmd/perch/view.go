package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"perch/inspect"
)

func init() { register(newViewCommand) }

func newViewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "view FILE",
		Short: "Show a saved report again, as text, JSON or HTML",
		Long: `Show a report that was written by --save or --json. FILE may be - for standard
input. The exit status is that of the inspection: 1 if it has findings.`,
		Example: `  perch view hang.json
  perch view hang.json --html hang.html`,
		GroupID: groupInspect,
		Args:    takes(1, 1),
	}
	out := newReportOutput(cmd, "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.check(); err != nil {
			return err
		}
		source := cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			source = file
		}
		report, err := inspect.Load(source)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return out.show(cmd, report)
	}
	return cmd
}
