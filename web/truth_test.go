package web

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"perch/accounting"
	"perch/api/client"
	"perch/broker"
	"perch/inspect"
	"perch/internal/testcluster"
)

func TestAnOpenSettingsFormChangesOnlyWhatItsUserChanged(t *testing.T) {
	s := newSite(t, "")
	page := s.pending(s.project())
	open := s.as("alice").get(page).hidden(page + "/settings")
	s.as("lead").post(page+"/settings", "reason=the+lead%27s&watch_hangs=on&auto_release=1h").page()

	s.as("alice").post(page+"/settings", open+"&reason=&program=&auto_release=").is(http.StatusUnprocessableEntity).says("nothing in the form was changed")
	refused := s.as("alice").post(page+"/settings", open+"&reason=&program=solver&auto_release=").is(http.StatusUnprocessableEntity)
	s.as("alice").confirmed(page+"/settings", refused.hidden(page+"/settings")+"&reason=&program=/bin/solver&auto_release=", "Saved.").
		says("For the lead's", "Preflight /bin/solver", "Hang alerts on", "when idle for 1 hour")

	open = s.as("alice").get(page).hidden(page + "/settings")
	s.as("alice").confirmed(page+"/settings", open+"&reason=the+lead%27s&program=/bin/solver&auto_release=1h", "Saved.").lacks("Hang alerts")
}

func TestAFormThatChangesNothingIsNotConfirmed(t *testing.T) {
	s := newSite(t, "")
	page := s.pending(s.project())
	for form, want := range map[string]string{
		"share add=&remove=":              "nothing in the form was changed",
		"terms nodes=&start=&duration=":   "nothing in the form was changed",
		"terms nodes=&start=&duration=0":  "at least a second",
		"terms nodes=&start=&duration=0m": "at least a second",
		"settings auto_release=0":         "at least a second",
	} {
		action, fields, _ := strings.Cut(form, " ")
		s.as("alice").post(page+"/"+action, fields).is(http.StatusUnprocessableEntity).says(want)
	}
}

func TestPlainApproveIgnoresOtherTerms(t *testing.T) {
	s := newSite(t, "")
	project := s.project()
	asked, amended := s.pending(project), s.pending(project)
	seen := func(page string) string { return s.as("admin").get(page).hidden(page + "/approve") }
	s.as("admin").confirmed(asked+"/approve", seen(asked)+"&nodes=1", "the scheduler holds 2 nodes")
	s.as("admin").post(amended+"/approve", seen(amended)+"&amend=yes").is(http.StatusUnprocessableEntity).says("No other terms")
	s.as("admin").confirmed(amended+"/approve", seen(amended)+"&amend=yes&nodes=1", "the scheduler holds 1 node")
}

func TestTheQueueHasPagesAndNamesGuests(t *testing.T) {
	s := newSite(t, "")
	project := s.project()
	var last string
	for range queueLength + 2 {
		last = s.pending(project)
	}
	s.as("admin").get("/queue").says("1 to 25 of 27", "Later", "Guests guest").lacks(last + "/deny")
	second := s.as("admin").get("/queue?page=2").says("26 to 27 of 27", "Earlier").lacks("Later")
	s.as("admin").confirmed(last+"/deny", second.hidden(last+"/deny")+"&reason=no", "#27 is denied").says("26 to 26 of 26")
	s.as("admin").get("/queue?page=99").says("26 to 26 of 26")
}

func TestAPressAfterAnInspectionsEndMakesANewOne(t *testing.T) {
	s := newSite(t, "")
	page := withJob(s, s.project())
	form := s.as("alice").get(page).hidden(page+"/inspect") + "&kind=triage"
	reports := map[string]bool{}
	for range 3 {
		report := s.as("alice").post(page+"/inspect", form).page()
		reports[report] = true
		testcluster.Eventually(t, "the report", func() bool { return !strings.Contains(s.as("alice").get(report).text(), "Inspecting") })
	}
	if len(reports) != 3 {
		t.Errorf("three presses led to %v", reports)
	}
	s.as("alice").post(page+"/inspect", "kind=stack&program=/bin/true").is(http.StatusUnprocessableEntity).says("Only preflight and ldd take a program")
}

func TestASharedReportNamesAllWhoCanReadIt(t *testing.T) {
	s := newSite(t, "")
	const audience = "the members of project1, the reservation’s users (now alice, guest)"
	report := s.privateReport(s.project())
	s.as("alice").get(report).says("Can be read by alice and admins", "Sharing opens it to "+audience)
	s.as("alice").post(report+"/share", "shared=yes").page()
	s.as("guest").get(report).says("Can be read by " + audience + " and admins")
}

func TestAFinishedReservationShowsWhatItsChargeFollowsFrom(t *testing.T) {
	s := newSite(t, "")
	page := s.activeWith("nodes=100&duration=1h&owner=alice&project=" + s.project())
	s.as("alice").accept(page+"/release", "nodes=60", "It now has 40 nodes")
	shrunk := s.reservation(page).ChargedNodeSeconds
	s.await(page, func(r *client.Reservation) bool { return r.ChargedNodeSeconds > shrunk })
	s.as("alice").confirmed(page+"/release", "", "Released. It came to").says("40–100 nodes for alice", "it was booked until", "100 nodes for", "40 nodes for")
	s.as("alice").get("/").says("40–100").lacks(">1h<")

	s.as("admin").confirmed(page+"/refund", "amount=0.01&reason=a+part", "The refund is posted").says("Refunded −0.01", "is left, after 0.01 was refunded")
	_, left, _ := strings.Cut(s.as("admin").get(page).text(), "Total ")
	s.as("admin").confirmed(page+"/refund", "reason=the+rest&amount="+url.QueryEscape(strings.Fields(left)[0]), "now pays 0 node-hours").lacks(path.Join(page, "refund"))
}

func TestABillsRowsAddUpAsTheyAreShown(t *testing.T) {
	var r broker.Reservation
	for _, a := range []accounting.Amount{123_456, 5_004_999, 1_004_999, 4_999} {
		r.Stretches, r.Charged = append(r.Stretches, broker.ChargedStretch{Amount: a}), r.Charged+a
	}
	r.Refunded = 2_345_678
	b := newBill(r)
	var sum accounting.Amount
	for _, row := range b.Rows {
		sum += row.Amount.Rounded()
	}
	if sum != b.Total || b.Total != r.Net().Rounded() {
		t.Errorf("the rows add up to %s, the total is %s, and the project pays %s", sum, b.Total, r.Net())
	}
}

func TestAConfirmationFollowsWhatTheSchedulerDid(t *testing.T) {
	s := &site{Options: Options{Now: time.Now}}
	with := func(state broker.State, status broker.Status) broker.Reservation {
		return broker.Reservation{ID: 7, State: state, Nodes: 2, Note: "there are too few nodes", Status: status}
	}
	block := with(broker.Active, broker.Status{})
	block.FullBlock = true
	for want, got := range map[banner]banner{
		{"error", "#7 has failed, and has no nodes. There are too few nodes."}:          s.approved(with(broker.Failed, broker.Status{})),
		{"note", "#7 is approved, and the scheduler has yet to reserve its nodes."}:     s.approved(with(broker.Approved, broker.Status{})),
		{"good", "It now has 2 nodes. Only those will be charged."}:                     s.shrunk(with(broker.Scheduled, broker.Status{})),
		{"good", "It now has 2 nodes. This site charges the whole block all the same."}: s.shrunk(block),
		{}: s.shrunk(with(broker.Active, broker.Status{Problem: "a job took them"})),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPagesLeaveOutAdviceThatIsForATerminal(t *testing.T) {
	for got, want := range map[string]string{
		sentence("no MPI library is loaded in rank 0; for the ranks below mpirun, use --launcher"): "No MPI library is loaded in rank 0.",
		sentence("the ranks are of two jobs\n  give its mpirun with --launcher"):                   "The ranks are of two jobs.",
		sentence("the step failed\n  wait for the node"):                                           "The step failed; wait for the node.",
		withoutFlags("srun failed\nsrun: error: invalid --mem"):                                    "srun failed\nsrun: error: invalid --mem",
		hint("to pay that: perch withdraw 1 --force; or ask an admin to cancel it"):                "Ask an admin to cancel it.",
		hint("perch list shows them"):                                                              "",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOutputSaysHowItsJobStands(t *testing.T) {
	for want, o := range map[string]inspect.Output{
		"The job waits in the queue. Its output will show here once it starts.": {Queued: true, Missing: true},
		"The job has ended. The file is not shown: job 15 wrote it.":            {Finished: true, Withheld: "job 15 wrote it"},
		"The job has ended. This file does not exist on the server’s host.":     {Finished: true, Missing: true},
	} {
		if p := newOutputPiece(o, 0); p.Status+" "+p.Empty != want {
			t.Errorf("got %+v, want %q", p, want)
		}
	}
	p := newOutputPiece(inspect.Output{Text: "\r50%\r\x1b[3", Offset: 3072, Next: 3080}, 1024)
	if p.Text != "\n[2.0 KiB not shown]\n50%" || p.Redraws || p.Next != 3076 {
		t.Errorf("after a gap: %+v", p)
	}
}
