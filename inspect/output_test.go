package inspect

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestOutputIsReadOnFromWhereItStopped(t *testing.T) {
	path, long := filepath.Join(t.TempDir(), "out"), strings.Repeat("123456789\n", outputChunk)
	for _, c := range []struct {
		rule, content string
		from          int64
		want          string
	}{
		{"only what is new", "one\ntwo\n", 4, "two\n"},
		{"nothing new", "one\n", 4, ""},
		{"half a character waits", "caf\xc3", 0, "caf"},
		{"and then comes whole", "café", 3, "é"},
		{"a file that was begun again", "new\n", 100, "new\n"},
		{"a flood is cut to its last whole lines", long, 10, long[:outputChunk/10*10]},
	} {
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		o := Output{Path: path}
		if err := o.read(c.from); err != nil || o.Text != c.want || c.content[o.Offset:o.Next] != c.want {
			t.Errorf("%s: got %.40q from %d to %d, %v", c.rule, o.Text, o.Offset, o.Next, err)
		}
	}
}

func TestOutputThatIsMissingOrAPipeIsNotWaitedFor(t *testing.T) {
	o := Output{Path: filepath.Join(t.TempDir(), "out")}
	if err := o.read(0); err != nil || !o.Missing {
		t.Errorf("got %+v, %v", o, err)
	}
	if err := syscall.Mkfifo(o.Path, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := o.read(0); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}
