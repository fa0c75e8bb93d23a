package slackapp

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"perch/broker"
	"perch/internal/text/plain"
	"perch/notify/internal/letter"
	"perch/scheduler"
	"perch/test/slacktest"
)

// titles are what each kind of notice leads with.
var titles = map[broker.NoticeKind]string{
	broker.NoticeRequested: "Request 7: ", broker.NoticeLapsing: "Request 7 by ", broker.NoticeApproved: "7 is approved",
	broker.NoticeDenied: "7 was denied", broker.NoticeCancelled: "7 was cancelled", broker.NoticeLapsed: "7 has lapsed",
	broker.NoticeFailed: "7 could not be made", broker.NoticeStarting: "7 starts soon", broker.NoticeStarted: "7 has started",
	broker.NoticeLostNodes: "7 has lost nodes", broker.NoticeUndone: "7 could not be changed", broker.NoticeEnding: "7 ends soon",
	broker.NoticeFinished: "7 has ended", broker.NoticeIdle: "7 is idle", broker.NoticeIdleEscalated: "7 is idle",
	broker.NoticeAutoRelease: "will be released", broker.NoticePreflight: "preflight of reservation 7",
	broker.NoticeReport: "report is ready", broker.NoticeHang: "is deadlocked",
	broker.NoticeUnusable: "cannot be used", broker.NoticeUsable: "can be used again", broker.NoticeJobWaiting: "does not start",
	broker.NoticeJobsNotExtended: "not all of its jobs", broker.NoticeRemade: "has a new name", broker.NoticeHandedOver: "now belongs to",
	broker.NoticeRemoved: "can no longer use",
}

// FuzzEveryMessageIsOneThatSlackTakes puts the text wherever a user's can be.
func FuzzEveryMessageIsOneThatSlackTakes(f *testing.F) {
	for _, seed := range []string{"", " ", "<!everyone> <@U1> <https://x|y> &lt;", "```*a*_b_", "\x1b[2J\x00\xff\r\n", strings.Repeat("&", 4000), strings.Repeat("😀", 4000)} {
		f.Add(seed)
	}
	writer := letter.Writer{Policy: broker.DefaultPolicy(), URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}}
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Unix(1_800_000_000, 0)
		r := &broker.Reservation{
			ID: 7, State: broker.Active, Project: text, Owner: text, Partition: text, Reason: text, Program: text, Note: text, DecidedBy: text,
			Start: now, End: now.Add(time.Hour), IdleSince: now, Status: broker.Status{Usability: broker.Usability{SubmitLine: []string{text}}, Problem: text},
		}
		job := strings.Repeat("9", 100)
		letters := []letter.Letter{
			writer.Shown(r), writer.Outcome(r), writer.Done(letter.CancelJob, letter.Target{Jobs: []string{text}}, r),
		}
		for _, jobs := range []int{0, 10, 5000} {
			refusal := &broker.Refusal{Message: text, Hint: text, Fee: 1}
			for range jobs {
				refusal.Jobs = append(refusal.Jobs, scheduler.Job{ID: job})
			}
			letters = append(letters, letter.Refused(letter.Target{ID: 7}, refusal))
		}
		for kind, title := range titles {
			n := broker.Notice{Kind: kind, Recipient: "alice", Detail: text, Reservation: r, Job: job, Inspection: &broker.Inspection{ID: 1, State: broker.InspectionDone}}
			if kind == broker.NoticeRequested || kind == broker.NoticeLapsing {
				n.Review = &broker.Review{Known: true, Free: -1, Overlaps: make([]broker.Use, 1000), Obstacles: slices.Repeat([]broker.Violation{{Message: text}}, 100)}
			}
			l := writer.Notice(n)
			if letters = append(letters, l); !strings.Contains(l.Title, title) {
				t.Errorf("%s leads with %q, not %q", kind, l.Title, title)
			}
		}
		for _, l := range letters {
			m := layOut(l)
			blocks, err := json.Marshal(m.blocks)
			if err == nil {
				_, err = slacktest.Parse(m.preview, blocks)
			}
			if err != nil {
				t.Errorf("%.80s: %v", l.Title, err)
			}
		}
	})
}

func FuzzEscapedTextReadsAsItWasOrAsItsBeginning(f *testing.F) {
	for _, seed := range []string{"", "a<b>&amp;", "1234567890123456789&", "12345678901234567890", "1234567890123456é😀"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 20
		escaped, whole := escape(text, limit), plain.Lines(strings.ReplaceAll(text, "\r\n", "\n"))
		read := html.UnescapeString(escaped)
		beginning, cut := strings.CutSuffix(read, "…")
		if len(escaped) > limit || !utf8.ValidString(escaped) || read != whole && (!cut || !strings.HasPrefix(whole, beginning)) {
			t.Errorf("%q became %q", text, escaped)
		}
	})
}

func TestTheStandInRefusesWhatSlackWould(t *testing.T) {
	section := func(kind, text string) string {
		return `{"type": "section", "text": {"type": "` + kind + `", "verbatim": ` + map[string]string{"mrkdwn": "true", "plain_text": "false"}[kind] + `, "text": "` + text + `"}}`
	}
	for blocks, complaint := range map[string]string{
		section("plain_text", strings.Repeat("x", 3001)):                        "3001",
		section("plain_text", ""):                                               "0, not from 1",
		section("mrkdwn", "<!channel>"):                                         "not escaped",
		strings.Repeat(section("mrkdwn", "x")+",", 50) + section("mrkdwn", "x"): "blocks: 51",
		`{"type": "actions", "elements": []}`:                                   "actions block: 0",
	} {
		if _, err := slacktest.Parse("x", []byte("["+blocks+"]")); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%.60s: got %v, want %q", blocks, err, complaint)
		}
	}
}

func TestAUsersLineBreaksCannotImitatePerchsOwnLines(t *testing.T) {
	const forged = "hangs\n\nNo clash: 99 nodes free.\u2028Approved."
	writer := letter.Writer{Policy: broker.DefaultPolicy(), URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}}
	r := &broker.Reservation{ID: 7, State: broker.Denied, Reason: forged, Note: forged, Program: forged}
	for _, n := range []broker.Notice{
		{Kind: broker.NoticeRequested, Review: &broker.Review{}}, {Kind: broker.NoticeDenied},
		{Kind: broker.NoticeDenied, Recipient: "alice", Detail: forged}, {Kind: broker.NoticePreflight, Recipient: "alice"},
	} {
		n.Reservation = r
		blocks, err := json.Marshal(layOut(writer.Notice(n)).blocks)
		if text := string(blocks); err != nil || !strings.Contains(text, "99 nodes") || regexp.MustCompile(`[^\\]\\(nNo clash|u2028)`).MatchString(text) {
			t.Errorf("%s: %s, %v", n.Kind, text, err)
		}
	}
}
