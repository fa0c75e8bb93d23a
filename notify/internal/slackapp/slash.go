package slackapp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/slack-go/slack"

	"perch/broker"
	"perch/internal/server/contacts"
	"perch/notify/internal/letter"
)

// mostListed leaves a list well within a message's 50 blocks.
const mostListed = 20

const usage = `/perch list: your projects' reservations that are not over
/perch show ID: one of them, with its cost
/perch release ID: give its nodes back, and stop the charge
/perch keep ID: take back a release that waits for its jobs
/perch link CODE: link this Slack account; the code comes from "perch notify link" on the cluster`

// command answers /perch, so that only the one who typed it sees the answer.
func (a *App) command(in slack.SlashCommand) {
	a.afterwards(in.ResponseURL, func(ctx context.Context) reply {
		// Slack leaves in the backticks of a command that was copied as code.
		words := strings.Fields(strings.ReplaceAll(in.Text, "`", " "))
		if len(words) == 0 {
			words = []string{"list"}
		}
		switch verb := strings.ToLower(words[0]); {
		case verb == "link" && len(words) == 2:
			return a.link(ctx, in.UserID, words[1])
		case verb == "list" && len(words) == 1:
			return a.list(ctx, in.UserID)
		case (verb == string(letter.Show) || verb == string(letter.Release) || verb == string(letter.Keep)) && len(words) == 2:
			return a.onReservation(ctx, in, letter.Verb(verb), words[1])
		}
		return aside("What /perch can do", strings.Split(usage, "\n")...)
	})
}

func (a *App) onReservation(ctx context.Context, in slack.SlashCommand, verb letter.Verb, typed string) reply {
	id, err := strconv.ParseInt(strings.TrimPrefix(typed, "#"), 10, 64)
	if err != nil {
		return aside("Nothing was changed", fmt.Sprintf("%.40q is not a reservation's number. To see yours: /perch list", typed))
	}
	who, err := a.actor(ctx, in.UserID, in.TriggerID, in.Text)
	if err != nil {
		return a.failed(letter.Target{ID: id}, err)
	}
	answer, err := a.act(ctx, who, verb, letter.Target{ID: id})
	if err != nil {
		return a.failed(letter.Target{ID: id}, err)
	}
	return reply{message: layOut(answer)}
}

func (a *App) list(ctx context.Context, slackID string) reply {
	who, err := a.actor(ctx, slackID, "")
	if err != nil {
		return a.failed(letter.Target{}, err)
	}
	live, next, err := a.Broker.Reservations(ctx, who, broker.Filter{States: broker.LiveStates()}, broker.Page{Limit: mostListed})
	if err != nil {
		return a.failed(letter.Target{}, err)
	}
	if len(live) == 0 {
		return aside("No reservations", fmt.Sprintf("None that %s can see is pending, scheduled or active. To ask for one: perch request", who.Name))
	}
	answer := aside("Reservations that " + who.Name + " can see")
	for _, r := range live {
		line := fmt.Sprintf("%d: %s, %s for %s in %s\n", r.ID, r.State, letter.Nodes(r.Nodes), r.Owner, r.Project)
		if r.State == broker.Active {
			line += fmt.Sprintf("until %s; %s so far", a.Writer.Policy.Moment(r.End), a.Writer.Amount(r.Charged))
		} else {
			line += "from " + a.Writer.Policy.Moment(r.Start)
		}
		show := button(letter.Action{Verb: letter.Show, Label: "Show", Target: letter.Target{ID: r.ID}})
		name := slack.SectionBlockOptionBlockID(fmt.Sprint(buttonsBlock, r.ID))
		answer.blocks = append(answer.blocks, slack.NewSectionBlock(inert(line, maxSection), nil, slack.NewAccessory(show), name))
	}
	if next != 0 {
		answer.blocks = append(answer.blocks, slack.NewContextBlock("", inert("These are the newest. For all of them: perch list", maxField)))
	}
	return answer
}

func (a *App) link(ctx context.Context, slackID, code string) reply {
	user, err := a.Contacts.Redeem(ctx, code, slackID)
	switch {
	case errors.Is(err, contacts.ErrBadCode):
		err = &broker.Refusal{Message: err.Error(), Hint: "for a new one, run on the cluster: perch notify link"}
	case errors.Is(err, contacts.ErrTaken):
		err = &broker.Refusal{Message: err.Error(), Hint: "first run, as that account: perch notify unlink"}
	case err == nil:
		a.Log.Info("linked a Slack account", "user", user, "slack_id", slackID)
		return aside("Linked to "+user, fmt.Sprintf("You get %s's notices here, and your clicks act as %s.", user, user))
	}
	return a.failed(letter.Target{}, err)
}
