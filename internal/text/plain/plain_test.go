package plain

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestControlCharactersAreSpelledOut(t *testing.T) {
	const hostile = "é\x1b[2J\u009b\u202e\r\n\tb\xff"
	if got, want := Line(hostile), `é\x1b[2J\u009b\u202e\r\n\tb`+"\ufffd"; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
	if got, want := Lines(hostile), `é\x1b[2J\u009b\u202e\r`+"\n\tb\ufffd"; got != want {
		t.Errorf("Lines = %q, want %q", got, want)
	}
}

func TestAShellReadsBackTheSameWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", "$(echo no)", "a\nb", "*", "~", `\`, "--x=1"}
	out, err := exec.Command("sh", "-c", `printf '%s\0' `+Shell(words...)).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, words) {
		t.Errorf("got %q, want %q", got, words)
	}
}

func TestASentenceKeepsTheCaseOfAName(t *testing.T) {
	for phrase, want := range map[string]string{"": "", "the start has passed": "The start has passed.", "alice is not a member.": "alice is not a member."} {
		if got := Sentence(phrase); got != want {
			t.Errorf("Sentence(%q) = %q", phrase, got)
		}
	}
}
