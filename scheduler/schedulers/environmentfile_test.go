package schedulers

import (
	"slices"
	"strings"
	"testing"
)

func TestTheEnvironmentFileIsReadAsSystemdDoes(t *testing.T) {
	got := ParseEnvironment("# A=0\nA=1\n\n  B = two words \nC='$x \"y\"'\nD=\"a\\\"b\\n\"\r\nA=2\nnot a line\nE=\n")
	if want := []string{"B=two words", `C=$x "y"`, `D=a"b\n`, "A=2", "E="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzAValueSurvivesTheEnvironmentFile(f *testing.F) {
	for _, seed := range []string{"", "/opt/slurm/bin:/usr/bin", `--comment='a b' "$c" \`, " `x` ", `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		pair := "A=" + strings.ReplaceAll(value, "\n", " ")
		if got := ParseEnvironment(EnvironmentLine(pair)); !slices.Equal(got, []string{pair}) {
			t.Errorf("%q comes back as %q", pair, got)
		}
	})
}
