package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"perch/internal/admin/setup"
	"perch/internal/text/manpage"
)

func init() { register(newPackageFilesCommand) }

func newPackageFilesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "package-files FOLDER DATE",
		Short:  "Write a package's man pages and configuration under its share folder",
		Hidden: true,
		Args:   argCount(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			files := map[string]string{}
			for name, page := range manpage.Pages(cmd.Root(), args[1]) {
				files["man/man1/"+name] = page
			}
			var err error
			if files["perch/perch.yaml"], err = setup.Packaged(); err != nil {
				return err
			}
			for name, text := range files {
				path := filepath.Join(args[0], name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
