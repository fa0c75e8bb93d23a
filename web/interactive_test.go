package web

import (
	"net/http"
	"strings"
	"testing"

	"perch/internal/testcluster"
)

func TestAnInteractiveAllocationIsShownToItsUserAndToAdmins(t *testing.T) {
	s := newSite(t, "")
	alice := s.as("alice")
	shows := func(words string) {
		testcluster.Eventually(t, "the page to say "+words, func() bool { return strings.Contains(alice.get("/interactive").text(), words) })
	}
	alice.get("/request/quote?nodes=1&duration=1h").says("If you cannot wait")
	shows("No interactive allocations yet")
	testcluster.Output(t, s.server.Command("alice", "interactive", "start", "--nodes", "2", "--duration", "10m"))
	shows("idle since")
	alice.get("/interactive").is(http.StatusOK).says("2 nodes for alice", "billed by the scheduler", "perch interactive attach local-1")
	s.as("admin").get("/interactive").says("2 nodes for alice").lacks("perch interactive attach")
	s.as("outsider").get("/interactive").lacks("local-1")
	testcluster.Output(t, s.server.Command("alice", "interactive", "end"))
	shows("ended")
}
