package faults

import (
	"fmt"
	"strings"
	"testing"

	"perch/test/slacktest"
)

// workspace starts Slack's stand-in with root and the users in it, and returns the settings for it.
func workspace(t *testing.T, users ...string) (slack *slacktest.Server, settings string) {
	var people []slacktest.User
	for _, name := range append(users, "root") {
		people = append(people, slacktest.User{ID: slackID(name), Email: name + "@example.org"})
	}
	slack = slacktest.Start(burstsAllowed{t}, []string{"chat:write", "commands", "im:write", "users:read", "users:read.email"}, people...)
	return slack, fmt.Sprintf("email: {domain: example.org}\nslack: {bot_token: %s, app_token: %s, admin_channel: %s, api_url: %q}\n",
		slacktest.BotToken, slacktest.AppToken, slacktest.AdminChannel, slack.URL)
}

func slackID(user string) string { return "U" + strings.ToUpper(user) }

func directChannel(user string) string { return "D" + slackID(user) }

// burstsAllowed lifts one of the stand-in's rules: a server that takes over can
// post within a second of the last one's post, a burst that Slack allows.
type burstsAllowed struct{ testing.TB }

func (b burstsAllowed) Errorf(format string, args ...any) {
	if !strings.HasPrefix(format, "two messages in") {
		b.TB.Errorf(format, args...)
	}
}
