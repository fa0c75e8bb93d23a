package main

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"
)

func init() { register(newWebCommand) }

func newWebCommand() *cobra.Command {
	return serverCommand(&cobra.Command{
		Use:   "web [ID]",
		Short: "Print a link that signs you in to the web pages",
		Long: `Print a link that signs one browser in as you, and leads to your reservations or
to the one that you name. It works once, for ten minutes, so keep it to yourself.`,
		Example: `  perch web
  xdg-open "$(perch web 42)"`,
		GroupID:           groupReserve,
		Args:              argCount(0, 1),
		ValidArgsFunction: reservationIDs(),
	}, printLink)
}

func printLink(c *call) error {
	var next string
	if len(c.args) == 1 {
		id, err := parseID(c.args[0])
		if err != nil {
			return err
		}
		next = "&next=" + url.QueryEscape(fmt.Sprint("/reservations/", id))
	}
	link, err := c.CreateSignInLink(c.ctx)
	if err != nil {
		return err
	}
	link.URL += next
	return c.print(link, func() {
		fmt.Fprintln(c.out, link.URL)
		fmt.Fprintln(c.cmd.ErrOrStderr(), "Open it in a browser. It works once, until", moment(link.ExpiresAt)+".")
	})
}
