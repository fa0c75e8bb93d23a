package probefile

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = `program: ./solver
ranks: 0-3,last
probes:
  - trace: solver.c:41
    show: [step, "u(1,2)"]
    if: "!done"
    hits: 20
  - watch: total
    ranks: 7
`

func parse(t *testing.T, text string) File {
	t.Helper()
	f, err := Parse(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return f
}

func TestProbesTakeTheFilesDefaults(t *testing.T) {
	f := parse(t, sample)
	trace, watch := f.Probes[0], f.Probes[1]
	if trace.Ranks.Of(100).String() != "0-3,99" || trace.Hits != 20 || trace.If != "!done" || !slices.Equal(trace.Show, []string{"step", "u(1,2)"}) ||
		watch.At != "main" || watch.Access != Write || watch.Hits != 100 || f.Attached().Of(6).String() != "0-3,5" {
		t.Errorf("%+v", f)
	}
	parse(t, Starter("./a b", f.Ranks))
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		strings.ReplaceAll(sample, ": ", ":\u00a0"), wide, "\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", " \t\n"), sample + "---\n",
		strings.Replace(sample, `[step, "u(1,2)"]`, "step, u(1,2)", 1), strings.Replace(sample, "0-3,last", "[0, 1-3, Last]", 1),
	} {
		if got := parse(t, text); !reflect.DeepEqual(got, parse(t, sample)) {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestAMistakeIsNamedWithItsLineAndFix(t *testing.T) {
	for line, fix := range map[string]string{
		"    condition: x": "write if", "    colour: red": "use one of", "    trace: g": "given twice", "    break: g": "start a new one",
		"    if: x = 1": "write ==", "    if: x <<= 1": "write ==", "    show: i++": "change the program", `    show: $_shell("id")`: "run a command",
		"    if: !done": "in quotes", "    if: ! done": "in quotes", "    show: &x": "in quotes", "    show: *p": "in quotes",
		"    show: [u(1,2)]": "in quotes", "    if: “x”": "straight", "    if:": "empty", `    if: "a\x1b"`: "control character",
		"    hits: 0": "from 1 to", "    hits: 1,000": "digits alone", "    ranks: 3-1": "as in 0-3", "\thits: 1": "ordinary spaces",
		"    at: g": "only a watch", "  - name: x": "needs one of", "  - trace: 41": "FILE:LINE", "  - trace: f if x": "of its own",
		"  - {trace: g, name: f}": "rename one", "```": "Markdown",
	} {
		_, err := Parse(strings.NewReader("ranks: 0\nprobes:\n  - trace: f\n" + line + "\n"))
		if err == nil || !strings.HasPrefix(err.Error(), "line 4: ") || !strings.Contains(err.Error(), fix) {
			t.Errorf("%q: got %v, want line 4 and %q", line, err, fix)
		}
	}
	for text, want := range map[string]string{"": "empty", "probes:\n- trace: f": "names no ranks", strings.Repeat("#", MaxSize+1): "larger than"} {
		if _, err := Parse(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

const saved = `break solve thread 2
  condition $bpnum n > 1
  ignore $bpnum 3
  commands
    silent
    print/x flags
    printf "%d, %g\n", i, f(a, b)
    if i > 2
      print hidden
    end
    set var i = 0
    continue
  end
tbreak -source a.c -line 8
  commands
    bt
    cont
  end
disable $bpnum
dprintf a.c:6,"n=%d if so\n",n
rwatch s.a
catch throw
  condition $bpnum lost
break g if x = 1
`

func TestSavedBreakpointsBecomeProbes(t *testing.T) {
	probes, notes, err := FromGDB(strings.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	const want = `
  - trace: solve
    if: "n > 1"
    show: [flags, i, "f(a, b)"]
    skip: 3
    hits: 100
  - break: a.c:8
    hits: 1
    enabled: false
  - trace: a.c:6
    show: [n]
    hits: 100
  - watch: s.a
    access: read
    hits: 100
`
	if _, got, _ := strings.Cut(Format(File{Probes: probes}, nil), "probes:"); got != want {
		t.Errorf("got%s", got)
	}
	for i, note := range []string{"line 1: ", "line 8: ", "line 11: ", "line 22: ", "line 24: "} {
		if len(notes) != 5 || !strings.HasPrefix(notes[i], note) {
			t.Fatalf("notes: %q", notes)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("ranks: &a [1]\nprobes: [{watch: *a, at: f}]\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, _ := Parse(strings.NewReader(text))
		for _, p := range file.Probes {
			if p.At == "" || p.Hits < 1 || p.Ranks.IsZero() || strings.ContainsAny(p.At+p.If+p.Watch+strings.Join(p.Show, ""), "\n\r") {
				t.Fatalf("%+v", p)
			}
		}
	})
}

// Any import from gdb must give a readable file.
func FuzzFromGDB(f *testing.F) {
	f.Add(saved)
	f.Fuzz(func(t *testing.T, text string) {
		if probes, notes, err := FromGDB(strings.NewReader(text)); err == nil {
			if got := parse(t, Format(File{Ranks: Ranks{All: true}, Probes: probes}, notes)); len(got.Probes) != len(probes) {
				t.Fatalf("%+v became %+v", probes, got.Probes)
			}
		}
	})
}
