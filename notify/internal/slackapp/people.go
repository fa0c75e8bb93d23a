package slackapp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slack-go/slack"

	"perch/broker/input"
)

var errUnlinked = errors.New("no Slack account is linked")

// slackID finds a Unix user's Slack account.
func (a *App) slackID(ctx context.Context, user string) (string, error) {
	if id, err := a.Contacts.SlackID(ctx, user); id != "" || err != nil {
		return id, err
	}
	id, err := a.accountByAddress(ctx, user)
	if err != nil {
		return "", err
	}
	return id, a.saveLink(ctx, user, id)
}

// unixUser finds the Unix user of a Slack account. People of other workspaces can
// click in a shared channel and can have any address in their profile, so the address
// counts only if looking it up in this workspace gives the same account.
func (a *App) unixUser(ctx context.Context, id string) (string, error) {
	if user, err := a.Contacts.UserOf(ctx, id); user != "" || err != nil {
		return user, err
	}
	if a.Domain == "" || id == "" {
		return "", errUnlinked
	}
	account, err := a.api.GetUserInfoContext(ctx, id)
	if errorCode(err) == "user_not_found" || errorCode(err) == "user_not_visible" {
		return "", errUnlinked
	} else if err != nil {
		return "", err
	}
	user, ours := strings.CutSuffix(strings.ToLower(account.Profile.Email), "@"+strings.ToLower(a.Domain))
	if !ours || !isPerson(account) {
		return "", errUnlinked
	}
	holder, err := a.accountByAddress(ctx, user)
	if err != nil {
		return "", err
	}
	if holder != id {
		return "", errUnlinked
	}
	return user, a.saveLink(ctx, user, id)
}

// accountByAddress finds the Slack account with a user's address. It refuses names with
// capitals: addresses ignore case and Unix does not, so Root would otherwise get the
// Slack account of root.
func (a *App) accountByAddress(ctx context.Context, user string) (string, error) {
	if a.Domain == "" || strings.Contains(user, "@") || user != strings.ToLower(user) || input.CheckUser(user) != nil {
		return "", errUnlinked
	}
	address := user + "@" + a.Domain
	account, err := a.api.GetUserByEmailContext(ctx, address)
	if errorCode(err) == "users_not_found" || err == nil && !isPerson(account) {
		return "", fmt.Errorf("%w, and none has the address %s", errUnlinked, address)
	} else if err != nil {
		return "", err
	}
	return account.ID, nil
}

func isPerson(account *slack.User) bool {
	return account.ID != "" && !account.Deleted && !account.IsBot && !account.IsStranger
}

func (a *App) saveLink(ctx context.Context, user, id string) error {
	linked, err := a.Contacts.Found(ctx, user, id)
	if err == nil && !linked {
		return errUnlinked
	}
	return err
}

// findAdmins logs at start-up which admins have no Slack account, so that this is
// known before the first request.
func (a *App) findAdmins(ctx context.Context) {
	for _, admin := range a.Admins {
		if _, err := a.slackID(ctx, admin); errors.Is(err, errUnlinked) {
			a.Log.Info("an admin cannot decide in Slack before they run: perch notify link", "admin", admin)
		} else if err != nil && ctx.Err() == nil {
			a.Log.Warn("cannot look the admins up in Slack; try: perch notify test", "error", withRemedy(err))
			return
		}
	}
}
