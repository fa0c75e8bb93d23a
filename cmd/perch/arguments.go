package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"perch/api/client"
)

// parseID parses an id, or a reservation's name in the scheduler.
func parseID(text string) (client.ID, error) {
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

// idCommand is serverCommand for a command whose first argument is an id.
func idCommand(cmd *cobra.Command, run func(*call, client.ID) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = argCount(1, 1)
	}
	return serverCommand(cmd, func(c *call) error {
		id, err := parseID(c.args[0])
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
