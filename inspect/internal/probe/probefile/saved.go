package probefile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var threadSuffix = regexp.MustCompile(` (thread|task|inferior) [\d.]+$`)

// repeatedHits is the limit of a breakpoint that gdb would stop at every time.
const repeatedHits = 10

// FromGDB reads what gdb's "save breakpoints" wrote. The notes list what could not be converted.
func FromGDB(source io.Reader) (probes []Probe, notes []string, err error) {
	text, err := readText(source)
	if err != nil {
		return nil, nil, err
	}
	im := importer{current: new(Probe)}
	for i, line := range strings.Split(text, "\n") {
		im.line = i + 1
		if err := im.read(strings.TrimSpace(strings.ReplaceAll(line, "\t", " "))); err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", im.line, err)
		}
	}
	if im.depth > 0 {
		return nil, nil, fmt.Errorf(`line %d: the commands have no "end"; the file is cut short, so save it again`, im.line)
	}
	for _, p := range im.probes {
		if err := p.check(); err != nil {
			im.line = p.Line
			im.note("left out: %v", err)
		} else {
			probes = append(probes, *p)
		}
	}
	if len(probes) == 0 {
		return nil, nil, errors.New(strings.Join(append([]string{`it has no breakpoint to import; in gdb, type "save breakpoints FILE"`}, im.notes...), "\n  "))
	}
	return probes, im.notes, nil
}

type importer struct {
	probes  []*Probe
	notes   []string
	line    int
	current *Probe // a throwaway probe after a skipped line
	depth   int    // nesting of blocks that "end" closes
	stack   bool   // the commands so far print the stack or locals
}

func (im *importer) note(format string, arguments ...any) {
	const most = 100
	if len(im.notes) < most {
		im.notes = append(im.notes, fmt.Sprintf("line %d: ", im.line)+fmt.Sprintf(format, arguments...))
	}
}

func cutWord(line string) (word, rest string) {
	word, rest, _ = strings.Cut(line, " ")
	return word, strings.TrimSpace(rest)
}

func (im *importer) read(line string) (err error) {
	if line == "" || line[0] == '#' {
		return nil
	}
	if im.depth > 0 {
		im.command(line)
		return nil
	}
	word, rest := cutWord(line)
	number, argument := cutWord(rest)
	switch word {
	case "break", "b", "hbreak", "tbreak", "thbreak", "dprintf", "trace", "ftrace", "watch", "rwatch", "awatch":
		if len(im.probes) == MaxProbes {
			return fmt.Errorf("there are more than %d breakpoints; save fewer", MaxProbes)
		}
		im.begin(word, rest)
	case "catch", "tcatch", "strace":
		im.current = new(Probe)
		im.note("left out: %.60s (crashes are always recorded)", line)
	case "condition":
		im.current.If = strings.TrimPrefix(argument, "-force ")
	case "ignore":
		count, err := strconv.ParseUint(argument, 10, 31)
		if err != nil {
			return fmt.Errorf("%.40q is not a count; write it as in: ignore $bpnum 3", argument)
		}
		im.current.Skip = int(count)
	case "disable":
		if strings.Contains(number, ".") {
			im.note("one of the breakpoint's places was disabled; the probe covers them all")
		} else {
			im.current.Disabled = true
		}
	case "commands", "actions":
		im.depth, im.stack = 1, false
	case "passcount":
		count, _ := strconv.ParseUint(number, 10, 31)
		im.current.Hits = min(int(count), MaxHits)
	case "set", "enable":
		im.note("left out: %.60s", line)
	default:
		return fmt.Errorf(`%.40q is not what gdb saves; in gdb, type "save breakpoints FILE"`, line)
	}
	return nil
}

func (im *importer) begin(word, rest string) {
	p := &Probe{Kind: Break, Line: im.line}
	im.current, im.probes = p, append(im.probes, p)
	if word == "dprintf" {
		place, format, _ := strings.Cut(rest, `"`)
		p.Kind, rest = Trace, strings.TrimRight(place, ", ")
		im.show(split(`"` + format)[1:]...)
	}
	rest, p.If, _ = strings.Cut(rest, " if ")
	if suffix := threadSuffix.FindString(rest); suffix != "" {
		rest = strings.TrimSuffix(rest, suffix)
		im.note("the breakpoint was for%s; the probe covers all threads", suffix)
	}
	switch word {
	case "watch", "rwatch", "awatch":
		if option, expression := cutWord(rest); option == "-location" || option == "-l" {
			rest = expression
			im.note("the probe watches the expression, and not its address; add at: if it is not global")
		}
		p.Kind, p.Watch, p.Access = Watch, rest, map[string]string{"rwatch": Read, "awatch": Any}[word]
		return
	case "trace", "ftrace":
		p.Kind = Trace
	case "tbreak", "thbreak":
		p.Hits = 1
	}
	if p.At = placeOf(rest); word == "break" || word == "b" || word == "hbreak" {
		p.Hits = repeatedHits
	}
}

// placeOf turns "-source a.c -line 5" into "a.c:5".
func placeOf(location string) string {
	if !strings.HasPrefix(location, "-") {
		return location
	}
	var parts []string
	for option := range strings.SplitSeq(" "+location, " -") {
		if _, value := cutWord(option); value != "" {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ":")
}

// command imports one line of a breakpoint's commands. A breakpoint that only prints and continues becomes
// a tracepoint.
func (im *importer) command(line string) {
	p := im.current
	word, rest := cutWord(line)
	word, _, _ = strings.Cut(word, "/") // a format, as in p/x
	if strings.HasPrefix(rest, "/") {
		_, rest = cutWord(rest)
	}
	switch {
	case word == "end":
		im.depth--
	case slices.Contains([]string{"if", "while", "while-stepping", "commands"}, word), word == "python" && rest == "":
		im.depth++
		im.note("left out: the block %.60s", line)
	case im.depth > 1, word == "silent", word == "echo":
	case slices.Contains([]string{"print", "p", "output", "display"}, word):
		im.show(rest)
	case word == "printf":
		im.show(split(rest)[1:]...)
	case word == "collect":
		im.show(split(rest)...)
	case slices.Contains([]string{"backtrace", "bt", "where"}, word), line == "info locals", line == "info args":
		im.stack = true
	case slices.Contains([]string{"continue", "cont", "c"}, word):
		if p.Kind == Break && !im.stack {
			if p.Kind = Trace; p.Hits == repeatedHits {
				p.Hits = 0
			}
		}
	default:
		im.note("left out: the command %.60s", line)
	}
}

func (im *importer) show(expressions ...string) {
	for _, expression := range expressions {
		if strings.HasPrefix(expression, `"`) {
			continue // a label, which the report does not need
		}
		if err := checkExpression(expression); err != nil {
			im.note("left out: %v", err)
		} else if len(im.current.Show) >= MaxShown {
			im.note("left out: %.60s, since a probe shows at most %d expressions", expression, MaxShown)
		} else if !slices.Contains(im.current.Show, expression) {
			im.current.Show = append(im.current.Show, expression)
		}
	}
}

// check validates an imported probe like one in a file.
func (p Probe) check() error {
	_, err := Parse(strings.NewReader(Format(File{Ranks: Ranks{All: true}, Probes: []Probe{p}}, nil)))
	if inner := errors.Unwrap(err); inner != nil {
		return inner // drop the line number, which refers to generated text
	}
	return err
}
