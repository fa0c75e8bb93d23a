package web

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"perch/test/testcluster"
)

// The columns of the table. The guest may use the reservation, and is not in its project.
var roles = []string{"", "outsider", "guest", "member", "alice", "lead", "admin"}

// subject creates a route's object, and returns its path through ":id".
type subject func(s *testSite, project string) string

var (
	pending, active, released   subject = (*testSite).pending, (*testSite).active, (*testSite).released
	privateReport, sharedReport subject = (*testSite).privateReport, (*testSite).sharedReport
)

// withJob is made once, since no request changes it.
func withJob(s *testSite, project string) string {
	if s.busy == "" {
		s.busy = s.active(project)
		s.submit(s.busy, "echo hello; exec sleep 600")
	}
	return s.busy
}

func waitingForJobs(s *testSite, project string) string {
	page := withJob(s, project)
	return s.as("alice").post(page+"/release", "when_idle=yes").page()
}

// statusByRole gives each role's status. A GET's 303 leads to the sign-in, and a POST's to its result.
var statusByRole = []struct {
	//       nobody outsider guest member owner lead admin
	statuses string
	request  string
	subject  subject
}{
	{"303 200 200 200 200 200 200", "GET /", nil},
	{"303 200 200 200 200 200 200", "GET /timeline", nil},
	{"303 200 200 200 200 200 200", "GET /interactive", nil},
	{"303 200 200 200 200 200 200", "GET /request", nil},
	{"303 200 200 200 200 200 200", "GET /request/quote?nodes=1&duration=1h", nil},
	{"403 403 403 303 303 303 303", "POST /request project=:handle&nodes=1&duration=1h&start=earliest", nil},
	{"403 403 403 403 403 403 303", "POST /request project=:handle&nodes=1&duration=1h&start=tomorrow+9am&waiver=x", nil},

	{"303 404 200 200 200 200 200", "GET /reservations/:id", pending},
	{"303 404 200 200 200 200 200", "GET /reservations/:id", released},
	{"303 404 200 200 200 200 200", "GET /reservations/:id", withJob},
	{"303 404 200 200 200 200 200", "GET /reservations/:id/release", withJob},
	{"403 404 403 403 409 409 409", "POST /reservations/:id/release -", withJob},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/release -", active},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/release withdraw=yes", pending},
	{"403 404 403 403 403 403 303", "POST /reservations/:id/approve -", pending},
	{"403 404 403 403 403 403 303", "POST /reservations/:id/deny reason=x", pending},
	{"403 404 403 403 403 403 303", "POST /reservations/:id/refund reason=x", released},
	{"403 404 403 403 200 200 200", "POST /reservations/:id/extend duration=1h", withJob},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/extend duration=1h&shown=:shown", active},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/keep -", waitingForJobs},
	{"403 404 403 403 403 303 303", "POST /reservations/:id/handover owner=member", pending},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/snooze duration=1h", withJob},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/share add=bob", pending},
	{"403 404 403 403 200 200 200", "POST /reservations/:id/terms nodes=1", pending},
	{"403 404 403 403 303 303 303", "POST /reservations/:id/settings reason=x", pending},
	{"403 404 403 403 303 403 303", "POST /reservations/:id/inspect kind=triage&job=local-1", withJob},
	{"303 404 403 403 200 403 200", "GET /reservations/:id/output?job=local-1", withJob},
	{"303 404 403 403 200 403 200", "GET /reservations/:id/output/more?job=local-1", withJob},

	{"303 404 404 404 200 404 200", "GET /inspections/:id", privateReport},
	{"303 404 200 200 200 200 200", "GET /inspections/:id", sharedReport},
	{"303 404 404 404 200 404 200", "GET /inspections/:id/download?format=html", privateReport},
	{"403 404 404 404 303 404 403", "POST /inspections/:id/share shared=yes", privateReport},
	{"403 404 403 403 303 403 403", "POST /inspections/:id/share -", sharedReport},

	{"303 200 200 200 200 200 200", "GET /projects", nil},
	{"403 403 403 403 403 403 303", "POST /projects handle=new-:handle", nil},
	{"303 403 403 200 200 200 200", "GET /projects/:handle", nil},
	{"403 403 403 403 403 303 303", "POST /projects/:handle/members members=bob", nil},
	{"403 403 403 403 403 403 303", "POST /projects/:handle/grant amount=1", nil},
	{"403 403 403 403 403 403 303", "POST /projects/:handle/adjust amount=-1&reason=x", nil},
	{"403 403 403 403 403 403 303", "POST /projects/:handle/edit title=x", nil},
	{"303 403 403 200 200 200 200", "GET /projects/:handle/statement", nil},
	{"303 403 403 200 200 200 200", "GET /projects/:handle/statement.csv", nil},

	{"303 403 403 403 403 403 200", "GET /queue", nil},
	{"303 403 403 403 403 403 200", "GET /usage", nil},
	{"303 403 403 200 200 200 200", "GET /usage?project=:handle", nil},
	{"303 403 403 403 403 403 200", "GET /audit", nil},
	{"303 403 403 200 200 200 200", "GET /audit?project=:handle", nil},

	{"403 404 404 404 303 404 303", "POST /interactive/:id/end -", (*testSite).allocation},
}

// signingIn lists the routes that the tests of sign-in cover.
var signingIn = []string{
	"GET /assets/:name", "GET /signin", "GET /signin/link", "POST /signin/link", "GET /signin/oidc", "GET " + CallbackPath, "POST /signout",
}

func (s *testSite) fill(request, project string, make subject) (method, address, form string) {
	if make != nil {
		request = regexp.MustCompile(`/\w+/:id`).ReplaceAllString(request, make(s, project))
	}
	words := append(strings.Fields(strings.ReplaceAll(request, ":handle", project)), "")
	if strings.Contains(words[2], ":shown") { // as the owner's preview has it
		preview := s.as("alice").post(words[1], words[2]).is(http.StatusOK).body
		shown := regexp.MustCompile(`name="shown" value="([^"]*)"`).FindStringSubmatch(preview)[1]
		words[2] = strings.ReplaceAll(words[2], ":shown", url.QueryEscape(html.UnescapeString(shown)))
	}
	return words[0], words[1], words[2]
}

func TestEveryPageAndFormAgainstEveryRole(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		tryEveryRole(t, newSite(t, ""))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		tryEveryRole(t, newSite(t, fmt.Sprintf("database: %q", testcluster.Postgres(t))))
	})
}

func tryEveryRole(t *testing.T, s *testSite) {
	project := s.project()
	for _, row := range statusByRole {
		var method, address, form string
		for i, want := range strings.Fields(row.statuses) {
			if method == "" {
				method, address, form = s.fill(row.request, project, row.subject)
			}
			v := s.as(roles[i])
			got := v.send(method, address, form+"&csrf="+v.csrf)
			if fmt.Sprint(got.status) != want {
				t.Errorf("%q: %s %s %s: got %d, want %s: %s", roles[i], method, address, form, got.status, want, got.text())
			}
			if got.header.Get("Content-Security-Policy") != contentPolicy {
				t.Errorf("%s %s has no content policy", method, address)
			}
			if method == http.MethodPost && got.status == http.StatusSeeOther {
				v.get(got.header.Get("Location")).is(http.StatusOK)
				method = "" // it changed something, so the next role gets its own
			}
		}
	}
	if logged := s.errorsLogged(); logged != nil {
		t.Error(logged)
	}
}

func TestNoRouteIsMissingFromTheTableOfRoles(t *testing.T) {
	covered := slices.Clone(signingIn)
	for _, row := range statusByRole {
		words := strings.Fields(row.request)
		path, _, _ := strings.Cut(words[1], "?")
		covered = append(covered, words[0]+" "+path)
	}
	router := echo.New()
	Mount(router, Options{URL: &url.URL{Scheme: "http", Host: "localhost"}})
	for _, route := range router.Routes() {
		if !slices.Contains(covered, route.Method+" "+route.Path) {
			t.Errorf("%s %s is not in the table", route.Method, route.Path)
		}
	}
}

func TestNoFormWorksWithoutItsTokenOrFromAnotherSite(t *testing.T) {
	s := newSite(t, "")
	admin, other := s.as("admin"), s.as("alice")
	forms := []string{"/signout"}
	for _, row := range statusByRole {
		if words := strings.Fields(row.request); words[0] == http.MethodPost {
			forms = append(forms, strings.NewReplacer(":id", "1", ":handle", "x").Replace(words[1]))
		}
	}
	for _, address := range forms {
		admin.send(http.MethodPost, address, "").is(http.StatusForbidden).says("earlier sign-in")
		admin.send(http.MethodPost, address, "csrf="+other.csrf).is(http.StatusForbidden).says("earlier sign-in")
		admin.send(http.MethodPost, address, "csrf="+admin.csrf, "Sec-Fetch-Site", "same-site").is(http.StatusForbidden).says("another site")
		admin.send(http.MethodPost, address, "csrf="+admin.csrf, "Origin", "http://127.0.0.1:1").is(http.StatusForbidden).says("another site")
	}
}

func TestAPageOffersOnlyWhatItsReaderMayDo(t *testing.T) {
	s := newSite(t, "")
	project := s.project()
	page := withJob(s, project)
	s.pending(project)
	s.as("alice").get(page).says("Release", "Extend", "Stacks", "Inspect a job").lacks("/queue")
	s.as("lead").get(page).says("Release").lacks("/inspect")
	s.as("guest").get(page).says("Inspect a job").lacks("/release").lacks("Stacks")
	s.as("member").get(page).lacks("/release").lacks("/inspect")
	s.as("member").get(projectPath(project)).lacks("/members").lacks("/grant")
	s.as("member").get("/timeline").says("#1 " + project)
	s.as("outsider").get("/timeline").says("Another project", "126 unused now").lacks(project)
	s.as("outsider").get("/").says("outsider is in none").lacks(project)
}

func TestOutputIsReadWithItsOwnersRightsAndAnAdminsReadingIsAudited(t *testing.T) {
	s := newSite(t, "")
	page := s.active(s.project())
	job, dir := s.submit(page, `printf '<b>step 1</b>\033[2J\n'; exec sleep 600`)
	output := page + "/output?job=" + job
	testcluster.Eventually(t, "the output", func() bool { return strings.Contains(s.as("alice").get(output).text(), "<b>step 1</b>") })
	s.as("alice").get(page).lacks("output read")
	for range 2 {
		s.as("admin").get(output).says("step 1")
	}
	if history := s.as("alice").get(page).text(); strings.Count(history, "output read by admin") != 1 {
		t.Errorf("the admin's reading is not there once: %s", history)
	}

	// The server, which is root, could read this file.
	testcluster.Output(t, testcluster.As(t, "alice", "chmod", "0", dir+"/"+job+".out"))
	s.as("admin").get(output).is(http.StatusConflict).says("permission denied").lacks("step 1")
}
