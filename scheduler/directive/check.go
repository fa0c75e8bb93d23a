package directive

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Kind classifies a Fault by its effect on the script.
type Kind int

// The kinds of fault.
const (
	// Broken: the scheduler rejects the line, or does not do what it says.
	Broken Kind = iota
	// Encoding: the file as a whole is not plain Unix text.
	Encoding
	// Unknown: sbatch rejects the option, unless a plugin or a later version adds it.
	Unknown
	// Ignored: the line is not read because of its position, which may be on purpose.
	Ignored
)

// Fault is something wrong with a script's directives.
type Fault struct {
	Kind            Kind
	Line            int
	Message, Advice string
}

// Refuse says why a script must not be submitted, if it must not. It leaves
// unknown options to sbatch, which knows the site's plugins.
func Refuse(prefix string, script []byte) error {
	for _, f := range Check(prefix, script) {
		switch f.Kind {
		case Encoding:
			return fmt.Errorf("%s; %s", f.Message, f.Advice)
		case Broken:
			return fmt.Errorf("line %d: %s; %s", f.Line, f.Message, f.Advice)
		}
	}
	return nil
}

// Check returns at most one fault for each line, in order.
func Check(prefix string, script []byte) []Fault {
	if f, bad := checkEncoding(script); bad {
		return []Fault{f}
	}
	faults := misplaced(prefix, script)
	for _, line := range Read(prefix, script) {
		if f := cmp.Or(line.checkCharacters(), line.checkWords(prefix)); f.Message != "" {
			f.Line = line.Number
			faults = append(faults, f)
		}
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return faults
}

func checkEncoding(script []byte) (Fault, bool) {
	first, _, _ := bytes.Cut(script, []byte("\n"))
	switch {
	case bytes.ContainsRune(first, 0):
		return Fault{Encoding, 1, "it is a program, or text in UTF-16", "a batch script must be plain text"}, true
	case bytes.Contains(script, []byte("\r\n")):
		return Fault{Encoding, 1, "it has DOS line ends", "dos2unix converts it"}, true
	case bytes.HasPrefix(first, []byte("#")) && bytes.ContainsRune(first, '\r'):
		return Fault{Encoding, 1, "it has old Mac line ends", "mac2unix converts it"}, true
	case bytes.HasPrefix(first, []byte(byteOrderMark)):
		return Fault{Encoding, 1, "it begins with a byte order mark", "dos2unix removes that"}, true
	}
	return Fault{}, false
}

// isUnicodeSpace reports whether r looks like a space or is invisible. Schedulers treat
// such a character as text.
func isUnicodeSpace(r rune) bool {
	return r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}

func describeSpace(r rune) string {
	if unicode.IsSpace(r) {
		return fmt.Sprintf("a no-break or other special space (%U)", r)
	}
	return fmt.Sprintf("an invisible character (%U)", r)
}

var (
	// A value, such as a job's name, may hold these further in.
	typographicDash  = regexp.MustCompile(`(?:^|\s)(?:-[\w-]*)?([\x{2010}-\x{2015}\x{2212}\x{FE63}\x{FF0D}])`)
	typographicQuote = regexp.MustCompile(`(?:^|[\s=])([\x{2018}-\x{201F}])`)
)

func (l Line) checkCharacters() Fault {
	for _, r := range l.bare {
		if isUnicodeSpace(r) {
			return Fault{Message: "the directive has " + describeSpace(r), Advice: "type the line again with plain spaces"}
		}
	}
	if m := typographicDash.FindStringSubmatch(l.bare); m != nil {
		return Fault{Message: fmt.Sprintf("the directive has a typographic dash (%#U)", []rune(m[1])[0]), Advice: "type - or -- in its place"}
	}
	if m := typographicQuote.FindStringSubmatch(l.bare); m != nil {
		return Fault{Message: fmt.Sprintf("the directive has a typographic quote (%#U)", []rune(m[1])[0]), Advice: `type " or ' in its place`}
	}
	if l.openQuote {
		return Fault{Message: "the directive has a quote that is not closed", Advice: "close it on the same line"}
	}
	return Fault{}
}

func (l Line) checkWords(prefix string) Fault {
	program := map[string]string{Slurm: "sbatch", PBS: "qsub"}[prefix]
	advice := "man " + program + " lists the options"
	words := l.Words
	if prefix == Slurm && l.StartsComponent() {
		words = words[1:]
	}
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") {
			return Fault{Message: fmt.Sprintf("%.40q is neither an option nor its value", words[i]),
				Advice: "options begin with - or --, = has no spaces around it, and a value with spaces needs quotes"}
		}
		switch o := readOption(prefix, words[i]); {
		case o.arity == unknown && prefix == Slurm:
			return Fault{Kind: Unknown, Message: fmt.Sprintf("sbatch has no option %.40q", o.name), Advice: advice}
		case o.arity == unknown:
			return Fault{Message: fmt.Sprintf("qsub has no option %.40q", o.name), Advice: advice}
		case o.arity == requiredValue && !o.hasValue:
			if i++; i == len(words) { // sbatch would take the next directive as the value
				return Fault{Message: fmt.Sprintf("the option %.40s has no value", o.name), Advice: "give it on the same line"}
			}
		}
	}
	return Fault{}
}

// hereDocument matches the start of a here-document, which may hold another job's script.
var hereDocument = regexp.MustCompile(`<<-?\s*\\?["']?(\w+)`)

// misplaced finds the lines that look like directives, and that Read passes over.
func misplaced(prefix string, script []byte) []Fault {
	var faults []Fault
	head, body := split(prefix, script)
	hidden := false // set after a line that only looks empty
	closing := ""
	for i, line := range slices.Concat(head, body) {
		if closing != "" {
			if strings.TrimSpace(line) == closing {
				closing = ""
			}
			continue
		}
		code := strings.TrimLeftFunc(line, func(r rune) bool { return unicode.IsSpace(r) || isUnicodeSpace(r) })
		indent := []rune(line[:len(line)-len(code)])
		odd := slices.IndexFunc(indent, isUnicodeSpace)
		add := func(kind Kind, message, advice string) { faults = append(faults, Fault{kind, i + 1, message, advice}) }
		switch isDirective := strings.HasPrefix(code, prefix); {
		case i == len(head) && odd >= 0 && (code == "" || code[0] == '#') && strings.Contains(strings.Join(body, "\n"), prefix):
			hidden = true
			add(Broken, "the line begins with "+describeSpace(indent[odd])+", so no directive from here on is read", "delete that character")
		case isDirective && i >= len(head) && !hidden:
			add(Ignored, fmt.Sprintf("the directive is ignored, since it follows the first command, on line %d", len(head)+1), "move it up, or make it a comment: #"+prefix)
		case isDirective && i < len(head) && prefix == Slurm && len(indent) > 0:
			add(Ignored, "the directive is ignored, since it is indented", "begin the line with it, or make it a comment: #"+prefix)
		case !isDirective && i < len(head) && strings.HasPrefix(strings.ToUpper(code), prefix+" -"):
			add(Ignored, "the directive is ignored, since it is not in capitals", "write "+prefix)
		}
		if m := hereDocument.FindStringSubmatch(code); m != nil && code[0] != '#' && !strings.Contains(code, "<<<") {
			closing = m[1]
		}
	}
	return faults
}
