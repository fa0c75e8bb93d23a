package brokertest

import (
	"context"
	"errors"
	"strings"
	"time"

	"perch/broker/outbox"
)

// Channel is a fake notice channel that fails for the recipients in Trouble.
type Channel struct {
	*Site
	Name, Fallback string
	Trouble        map[string]error
	Got            []outbox.Notice
	Pause          time.Duration
}

// NewChannel returns the site's channel "test".
func (s *Site) NewChannel() *Channel {
	return &Channel{Site: s, Name: "test", Trouble: map[string]error{}}
}

// Round delivers due notices, and expects "kind>recipient" for each attempt, with a ! if it
// failed.
func (p *Channel) Round(want string) {
	p.T.Helper()
	var tries []string
	var err error
	p.Got = nil
	p.Pause, err = p.Broker.Outbox.DeliverDue(ctx, p.Lease, outbox.Channel{Name: p.Name, Fallback: p.Fallback, Send: func(_ context.Context, n outbox.Notice) error {
		try := string(n.Kind) + ">" + n.Recipient
		if p.Trouble[n.Recipient] != nil {
			try += "!"
		}
		tries, p.Got = append(tries, try), append(p.Got, n)
		return p.Trouble[n.Recipient]
	}})
	p.OK(err)
	Equal(p.Site, "the tries", strings.Join(tries, " "), want)
}

// ErrOutage is a failure that is worth a retry.
var ErrOutage = errors.New("no route to host")
