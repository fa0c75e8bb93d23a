package doctor

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"perch/api/client"
	"perch/internal/server/signin"
	"perch/scheduler"
)

// signInTimeout is far more than a working server needs.
const signInTimeout = 30 * time.Second

// clockReader records the server's clock from each answer. That includes a refusal,
// which a wrong clock can cause.
type clockReader struct {
	http.RoundTripper
	now     func() time.Time
	offsets []offset
}

func (d *clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if theirs, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		d.offsets = []offset{{"the server", theirs.Sub(d.now())}}
	}
	return response, nil
}

// checkSignIn signs in to the server, and reads its clock.
func (s Site) checkSignIn(ctx context.Context) (scheduler.Finding, []offset) {
	ctx, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	clock := &clockReader{RoundTripper: s.Server.HTTP.Transport, now: s.Now}
	server, transport := *s.Server, *s.Server.HTTP
	server.HTTP, transport.Transport = &transport, clock
	me, err := server.GetMe(ctx)
	_, silent := errors.AsType[*url.Error](err)
	problem, _ := errors.AsType[*client.Problem](err)

	bySlurm := s.Settings != nil && s.Settings.SignIn.Slurm && signin.TrySlurm(ctx, s.Settings.SignIn.SlurmSocket) == nil
	if s.Settings != nil && s.Settings.SignIn.Munge && !bySlurm {
		if err := signin.TryMunge(ctx, s.Settings.SignIn.MungeSocket); err != nil {
			return fault("munge does not work here: "+err.Error(),
				"start munged, or set signin.munge_socket; if users sign in by token or socket alone, set signin.munge: false"), clock.offsets
		}
	}
	switch {
	case err == nil:
		return passed("signed in to %s as %s, by %s", s.URL, me.User, me.SignedInBy), clock.offsets
	case silent && s.Settings != nil:
		return warning("no answer from "+s.URL+": "+err.Error(), "start perch serve, and check its url, listen and tls settings"), nil
	case silent:
		return fault("no answer from "+s.URL+": "+err.Error(), "set PERCH_URL to the server's address, and check that perch serve runs there"), nil
	case problem != nil && problem.Code == "database_unavailable":
		return fault("the server at "+s.URL+" cannot use its database", "start the database, or make room on its disk; the server's log has the cause"), clock.offsets
	case bySlurm && server.Sign != nil:
		return unchecked("auth/slurm works here, but the server's own account cannot sign in by it", "run perch doctor as a user on a login node"), clock.offsets
	case s.Settings != nil && !s.Settings.SignIn.Munge && server.Sign != nil:
		return unchecked("users need tokens here, since munge is off", "set PERCH_TOKEN to one from perch token --config FILE --user NAME"), clock.offsets
	}
	return fault("cannot sign in to "+s.URL+": "+err.Error(),
		"munge needs the same key and time on both hosts, and PERCH_URL to be the server's url setting; PERCH_TOKEN, if set, must be current"), clock.offsets
}
