package slackapp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"perch/notify/internal/letter"
)

// scopes are all that the bot needs.
var scopes = []string{"chat:write", "commands", "im:write", "users:read", "users:read.email"}

// Manifest describes the app to Slack. With a request URL it is for signed
// HTTP, and without one for Socket Mode.
func Manifest(requestURL string) slack.Manifest {
	var m slack.Manifest
	m.Metadata = slack.ManifestMetadata{MajorVersion: 1, MinorVersion: 1}
	m.Display = slack.Display{Name: "Perch", Description: "Debug reservations: approvals, idle reminders and hang alerts"}
	m.Features.BotUser = slack.BotUser{DisplayName: "Perch", AlwaysOnline: true}
	m.Features.AppHome = slack.AppHome{MessagesTabEnabled: true}
	m.Features.SlashCommands = []slack.ManifestSlashCommand{{
		Command: "/perch", Description: "List, show and release reservations", UsageHint: "list | show ID | release ID | link CODE", Url: requestURL,
	}}
	m.OAuthConfig.Scopes.Bot = scopes
	m.Settings.Interactivity = &slack.Interactivity{IsEnabled: true, RequestUrl: requestURL}
	m.Settings.SocketModeEnabled = requestURL == ""
	return m
}

// TryToken checks the bot token and its scopes, and says whose it is.
func (a *App) TryToken(ctx context.Context) (string, error) {
	who, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return "", explained(err)
	}
	if header := who.Header.Get("X-OAuth-Scopes"); header != "" {
		granted := strings.Split(strings.ReplaceAll(header, " ", ""), ",")
		if missing := slices.DeleteFunc(slices.Clone(scopes), func(s string) bool { return slices.Contains(granted, s) }); len(missing) > 0 {
			return "", fmt.Errorf("the app lacks the scopes %s: add them, and install it again", strings.Join(missing, ", "))
		}
	}
	return fmt.Sprintf("%s in the workspace %s", who.User, who.Team), nil
}

// TrySocket checks the app token. It does not connect, since Slack would then
// send some of a running server's clicks here.
func (a *App) TrySocket(ctx context.Context) error {
	_, address, err := a.api.StartSocketModeContext(ctx)
	if err == nil && address == "" {
		return errors.New("apps.connections.open gave no address")
	}
	return explained(err)
}

// Try sends a letter to a user, or to the admins' channel if user is empty.
func (a *App) Try(ctx context.Context, user string, l letter.Letter) error {
	if user != "" {
		return explained(a.tellUser(ctx, user, layOut(l)))
	}
	if a.AdminChannel == "" {
		return errNoAdminChannel
	}
	_, err := a.post(ctx, a.AdminChannel, layOut(l))
	return explained(err)
}
