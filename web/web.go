// Package web serves Perch's pages. They are rendered on the server from embedded
// templates, and work without JavaScript. Like the API, they leave every rule to the
// broker.
//
// To add a page, write a method of visit and a template of the same name, and
// add a line to routes. A form needs only the method and the line.
package web

import (
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"golang.org/x/time/rate"

	"perch/broker"
	"perch/broker/refusal"
	"perch/internal/server/signin"
)

// CallbackPath is where an OIDC provider sends browsers back to.
const CallbackPath = "/signin/oidc/callback"

// Options configures the pages.
type Options struct {
	Broker *broker.Broker
	Gate   *signin.Gate
	OIDC   *signin.OIDC // nil if the site has no provider
	// URL is where users reach the server.
	URL *url.URL
	// RequestsPerSecond and Burst limit each user; a rate of 0 is no limit.
	RequestsPerSecond, Burst int
	Log                      *slog.Logger
	Now                      func() time.Time
}

// site is what all visits share.
type site struct {
	Options
	router    *echo.Echo
	origins   *http.CrossOriginProtection
	throttle  middleware.RateLimiterStore
	templates func() map[string]*template.Template
	assets    func() map[string]asset
}

// handler answers a visit. An error that it returns becomes a page.
type handler func(*visit) error

// Mount adds the pages to the API's router.
func Mount(router *echo.Echo, o Options) {
	s := &site{Options: o, router: router, origins: http.NewCrossOriginProtection(), assets: sync.OnceValue(loadAssets)}
	s.templates = sync.OnceValue(s.parseTemplates)
	s.throttle = middleware.NewRateLimiterMemoryStoreWithConfig(middleware.RateLimiterMemoryStoreConfig{Rate: rate.Limit(o.RequestsPerSecond), Burst: o.Burst})
	_ = s.origins.AddTrustedOrigin(o.URL.Scheme + "://" + o.URL.Host) // a proxy may rewrite Host; the URL was checked on loading
	s.routes()

	others := router.HTTPErrorHandler
	router.HTTPErrorHandler = func(err error, c echo.Context) {
		unrouted := errors.Is(err, echo.ErrNotFound) || errors.Is(err, echo.ErrMethodNotAllowed)
		browser := strings.Contains(c.Request().Header.Get(echo.HeaderAccept), echo.MIMETextHTML)
		if unrouted && browser && !strings.HasPrefix(c.Request().URL.Path, "/api/") {
			err = s.public(func(*visit) error { return noSuchPage() })(c)
		}
		if err != nil {
			others(err, c)
		}
	}
}

func (s *site) routes() {
	s.router.GET("/assets/:name", s.serveAsset)
	s.router.GET("/signin", s.public((*visit).signIn))
	s.router.GET(signin.LinkPath, s.public((*visit).showLink))
	s.router.POST(signin.LinkPath, s.public((*visit).useLink))
	s.router.GET("/signin/oidc", s.public((*visit).beginOIDC))
	s.router.GET(CallbackPath, s.public((*visit).finishOIDC))
	s.form("/signout", (*visit).signOut, (*visit).home)

	s.page("/", (*visit).home)
	s.page("/timeline", (*visit).timeline)
	s.page("/interactive", (*visit).interactive)
	s.form("/interactive/:id/end", (*visit).endAllocation, (*visit).interactive)
	s.page("/request", (*visit).request)
	s.page("/request/quote", (*visit).quote)
	s.form("/request", (*visit).sendRequest, (*visit).request)

	s.page("/reservations/:id", (*visit).reservation)
	s.page("/reservations/:id/release", (*visit).release)
	s.form("/reservations/:id/release", (*visit).sendRelease, (*visit).release)
	for name, act := range map[string]handler{
		"approve": (*visit).approve, "deny": (*visit).deny, "refund": (*visit).refund,
		"keep": (*visit).keep, "handover": (*visit).handOver, "extend": (*visit).extend, "snooze": (*visit).snooze, "share": (*visit).share,
		"terms": (*visit).changeTerms, "settings": (*visit).changeSettings, "inspect": (*visit).inspect,
	} {
		s.form("/reservations/:id/"+name, act, (*visit).reservation)
	}
	s.page("/reservations/:id/output", (*visit).output)
	s.page("/reservations/:id/output/more", (*visit).moreOutput)
	s.page("/inspections/:id", (*visit).inspection)
	s.page("/inspections/:id/download", (*visit).download)
	s.form("/inspections/:id/share", (*visit).shareInspection, (*visit).inspection)

	s.page("/projects", (*visit).projects)
	s.form("/projects", (*visit).createProject, (*visit).projects)
	s.page("/projects/:handle", (*visit).project)
	for name, act := range map[string]handler{
		"members": (*visit).changeMembers, "grant": (*visit).grant, "adjust": (*visit).adjust, "edit": (*visit).editProject,
	} {
		s.form("/projects/:handle/"+name, act, (*visit).project)
	}
	s.page("/projects/:handle/statement", (*visit).statement)
	s.page("/projects/:handle/statement.csv", (*visit).statementCSV)

	s.page("/queue", (*visit).queue)
	s.page("/usage", (*visit).usage)
	s.page("/audit", (*visit).audit)
}

// page adds a page for those who are signed in.
func (s *site) page(path string, show handler) { s.router.GET(path, s.private(show)) }

// form adds a form's route. If the broker refuses it, again redisplays the page with
// the reason and what was typed.
func (s *site) form(path string, act, again handler) {
	s.router.POST(path, s.private(func(v *visit) error {
		if err := v.checkForm(); err != nil {
			return err
		}
		err := act(v)
		if refused, ok := errors.AsType[*refusal.Refusal](err); ok {
			v.refusal = refused
			return again(v)
		}
		return err
	}))
}
