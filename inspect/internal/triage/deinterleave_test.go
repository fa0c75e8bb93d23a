package triage

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// shuffle interleaves copies of message. Each turn, a random writer writes up to burst characters.
func shuffle(seed uint64, message string, writers, burst int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	left := slices.Repeat([]string{message}, writers)
	var out strings.Builder
	for len(left) > 0 {
		w := random.IntN(len(left))
		n := min(len(left[w]), 1+random.IntN(burst))
		out.WriteString(left[w][:n])
		if left[w] = left[w][n:]; left[w] == "" {
			left = slices.Delete(left, w, w+1)
		}
	}
	return out.String()
}

func oneToALine(text string) string { return strings.Join(strings.Split(text, ""), "\r\n") + "\r\n" }

func TestAMessageThatNoRuleKnowsIsRecovered(t *testing.T) {
	for _, message := range []string{"halo buffer too small", "Mesh partition 7 is empty!"} {
		for _, c := range []struct{ writers, burst int }{{2, 20}, {48, 40}, {100, 6}, {384, 4}} {
			d := diagnose(t, oneToALine(shuffle(1, message, c.writers, c.burst)))
			if d.Recovered == nil || d.Recovered.Text != message || d.Recovered.Writers != c.writers {
				t.Errorf("%d writers in bursts of %d: got %+v, want %q", c.writers, c.burst, d.Recovered, message)
			}
		}
	}
}

const msmpiReport = `
job aborted:
[ranks] message

[0] process exited without calling finalize

[1-383] terminated

---- error analysis -----

[0] on HPC-01
solver.exe ended prematurely and may have crashed. exit code 0xc0000409

---- error analysis -----
`

func TestTheGatherThatOutgrewTwelveNodes(t *testing.T) {
	whole := shuffle(2, "Assertion failed: size >= 0", 384, 1)
	for name, stderr := range map[string]string{
		"whole":           oneToALine(whole),
		"cut short":       oneToALine(whole[:5000]),
		"few writers":     oneToALine(shuffle(3, "Assertion failed", 5, 1)),
		"an excerpt":      oneToALine(shuffle(4, "Assertion failed", 12, 3)[:150]),
		"in step":         oneToALine("AAAsssssseeerrrtttiiiooonnn   fffaaaiiillleeeddd"),
		"spaces stripped": strings.ReplaceAll(oneToALine(whole), " ", ""),
	} {
		d := diagnose(t, msmpiReport, stderr)
		if got := verdict(d); got != "assertion 0 HPC-01" || d.Confidence != Certain {
			t.Errorf("%s: got %s, %s", name, got, d.Confidence)
		}
		if d.Recovered == nil || !strings.HasPrefix(d.Recovered.Text, "Assertion failed") {
			t.Errorf("%s: recovered %+v", name, d.Recovered)
		}
		var text strings.Builder
		d.WriteText(&text)
		for _, want := range []string{"STATUS_STACK_BUFFER_OVERRUN", "fail-fast", "MPI_Gatherv", "384", "5592405"} {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%s: the report lacks %q:\n%s", name, want, &text)
			}
		}
	}
}

func TestAColumnOfValuesIsNoMessage(t *testing.T) {
	for _, column := range []string{"0123456789012345678901234567890", "TFFTTTFTFFFTTFTFTTTFFTFT", "CHHHCHHOHNCCHHHOCNHHHHCC"} {
		if d := diagnose(t, oneToALine(column)); d.Recovered != nil {
			t.Errorf("%s gave %+v", column, d.Recovered)
		}
	}
}
