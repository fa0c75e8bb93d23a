package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"perch/broker/refusal"
	"perch/internal/server/signin"
)

const (
	sessionCookie = "perch-session"
	// nextCookie remembers the requested page during a sign-in, because a link from "perch
	// web" does not carry it.
	nextCookie    = "perch-next"
	attemptCookie = "perch-oidc"
	// signInTime is how long signing in may take.
	signInTime = 15 * time.Minute
)

func (s *site) secure() bool { return s.URL.Scheme == "https" }

// cookieName adds the __Host- prefix under TLS, so that other hosts of the domain
// cannot set the cookie.
func (s *site) cookieName(name string) string {
	if s.secure() {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.c.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // empty if it is not ours
	return value
}

// setCookie uses SameSite=Lax, so that links from Slack stay signed in. A
// negative life removes the cookie.
func (v *visit) setCookie(name, value string, life time.Duration) {
	v.c.SetCookie(&http.Cookie{
		Name: v.cookieName(name), Value: url.QueryEscape(value), Path: "/", MaxAge: int(life / time.Second),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
	})
}

func (v *visit) removeCookie(name string) { v.setCookie(name, "", -time.Second) }

// localPath returns address if it is on this server, and "" otherwise.
func localPath(address string) string {
	const longest = 1000
	_, err := url.ParseRequestURI(address)
	if err != nil || len(address) > longest || address[0] != '/' || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return ""
	}
	return address
}

func (v *visit) signIn() error {
	next := localPath(v.c.QueryParam("next"))
	if v.session != "" {
		return v.redirect(cmp.Or(next, "/"))
	}
	if next != "" {
		v.setCookie(nextCookie, next, signInTime)
	}
	return v.showSignIn(nil)
}

type signInPage struct {
	OIDC bool
	// User is the user whom the opened link would sign in.
	User string
}

func (v *visit) showSignIn(reason error) error {
	if reason != nil {
		v.refusal = v.explain(reason)
	}
	return v.show("signin", view{Title: "Sign in", Bare: true, Page: signInPage{OIDC: v.OIDC != nil}})
}

// showLink only shows a button, since chat and mail programs open links too.
func (v *visit) showLink() error {
	who, err := v.Gate.PeekAtLink(v.ctx, v.c.QueryParam("code"))
	if err != nil {
		return v.showSignIn(err)
	}
	return v.show("signin", view{Title: "Sign in", Bare: true, Page: signInPage{User: who.User}})
}

func (v *visit) useLink() error {
	return v.startSession(v.Gate.UseLink(v.ctx, v.fields().text("code")))
}

func (v *visit) beginOIDC() error {
	if v.OIDC == nil {
		return noSuchPage()
	}
	address, attempt, err := v.OIDC.Begin(v.ctx)
	if err != nil {
		v.Log.Warn("cannot begin a sign-in", "error", err)
		return v.showSignIn(refuse(refusal.Unavailable, "the identity provider does not answer: try again, or sign in from the cluster"))
	}
	v.setCookie(attemptCookie, attempt, signInTime)
	return v.redirect(address)
}

func (v *visit) finishOIDC() error {
	if v.OIDC == nil {
		return noSuchPage()
	}
	v.removeCookie(attemptCookie)
	vouched, err := v.OIDC.Finish(v.ctx, v.cookie(attemptCookie), v.c.QueryParams())
	if err != nil {
		return v.showSignIn(err)
	}
	return v.startSession(v.Gate.Admit(v.ctx, vouched, v.who.Name, v.Broker.Access.IsAdmin(vouched.User)))
}

func (v *visit) startSession(who signin.Identity, err error) error {
	if err != nil {
		return v.showSignIn(err)
	}
	token, expires, err := v.Gate.StartSession(v.ctx, who)
	if err != nil {
		return v.showSignIn(err)
	}
	v.c.Set("user", who.User)
	if err := v.setSession(token, expires); err != nil {
		return err
	}
	v.removeCookie(nextCookie)
	return v.redirect(cmp.Or(localPath(v.fields().text("next")), localPath(v.cookie(nextCookie)), "/"))
}

func (v *visit) signOut() error {
	v.removeCookie(sessionCookie)
	return v.done(v.Gate.EndSession(v.ctx, v.session), "/signin", "signedout")
}
