package agent

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"perch/scheduler"
)

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data) // it never fails
	return data
}

func linesOf(t testing.TB, node string, answer []byte) []string {
	var out strings.Builder
	if err := WriteAnswer(&out, node, answer); err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func receive(lines []string) (map[string][]byte, map[string]error, *answerReader) {
	answers, failures := map[string][]byte{}, map[string]error{}
	r := &answerReader{Answer: func(node string, answer []byte, err error) { answers[node], failures[node] = answer, err }}
	for _, line := range lines {
		r.Line([]byte(line))
	}
	return answers, failures, r
}

func TestAnswersSurviveBeingMixedWithOtherOutput(t *testing.T) {
	longName := strings.Repeat("h", 253)
	a, b := linesOf(t, "n1", noise(5000)), linesOf(t, longName, noise(5001))
	var mixed []string
	for i := range a {
		if len(b[i]) > scheduler.MaxLine {
			t.Fatalf("a line has %d bytes", len(b[i]))
		}
		mixed = append(mixed, "Welcome! "+a[i]+"\r", "@perch1 not ours", b[i])
	}
	answers, _, _ := receive(mixed)
	if len(answers) != 2 || !bytes.Equal(answers["n1"], noise(5000)) || !bytes.Equal(answers[longName], noise(5001)) {
		t.Errorf("got %d answers, or wrong ones", len(answers))
	}
}

func TestDamageIsNeverTakenForAnAnswer(t *testing.T) {
	lines := linesOf(t, "n1", noise(2000))
	altered := slices.Clone(lines)
	altered[1] = altered[1][:100] + strings.ToUpper(altered[1][100:])
	for name, lines := range map[string][]string{"lost": slices.Delete(slices.Clone(lines), 1, 2), "altered": altered} {
		if _, failures, _ := receive(lines); !errors.Is(failures["n1"], errDamaged) {
			t.Errorf("a line was %s: %v", name, failures)
		}
	}
	if answers, _, r := receive(lines[:len(lines)-1]); len(answers) > 0 || !r.Unfinished("n1") {
		t.Error("an answer that was cut short is not known as such")
	}
}

func TestAnAnswerPastTheLimitIsRefused(t *testing.T) {
	if _, failures, _ := receive(linesOf(t, "n1", make([]byte, maxAnswer+1))); !errors.Is(failures["n1"], errTooLarge) {
		t.Error(failures)
	}
}

func FuzzStrayOutput(f *testing.F) {
	lines := linesOf(f, "n1", []byte("answer"))
	f.Add(lines[0][:20])
	f.Add(linesOf(f, "n2", nil)[0])
	f.Fuzz(func(t *testing.T, stray string) {
		if answers, _, _ := receive(append([]string{stray}, lines...)); string(answers["n1"]) != "answer" {
			t.Errorf("%q spoilt an answer", stray)
		}
	})
}
