package probefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	fileKeys  = []string{"program", "ranks", "probes"}
	probeKeys = []string{"trace", "break", "watch", "name", "show", "if", "ranks", "hits", "skip", "at", "access", "library", "enabled"}
	// likelyMeant has the words that other debuggers use.
	likelyMeant = map[string]string{
		"tracepoint": "trace", "location": "trace", "breakpoint": "break", "watchpoint": "watch", "condition": "if", "when": "if",
		"expressions": "show", "print": "show", "values": "show", "rank": "ranks", "limit": "hits", "max_hits": "hits", "hit_limit": "hits",
		"ignore": "skip", "binary": "program", "executable": "program", "tracepoints": "probes", "breakpoints": "probes", "watchpoints": "probes",
	}
)

// readText returns a small file as text.
func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), MaxSize+1))
	if len(data) > MaxSize {
		return "", fmt.Errorf("it is larger than %d MiB; is it the right file?", MaxSize>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data)), err
}

// Parse reads a probe file. An error names the line and the fix.
func Parse(source io.Reader) (File, error) {
	text, err := readText(source)
	if err != nil {
		return File{}, err
	}
	var r reader
	for line := range strings.SplitSeq(text, "\n") {
		r.lines = append(r.lines, []rune(line))
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return File{}, errors.New("it is empty; perch probe init writes one to start from")
	} else if err != nil {
		return File{}, explainSyntax(text, err)
	}
	for err := decoder.Decode(&second); !errors.Is(err, io.EOF); err = decoder.Decode(&second) {
		if err != nil {
			return File{}, explainSyntax(text, err)
		}
		if second.Content[0].Tag != "!!null" {
			return File{}, at(&second, "a second document begins; remove the --- and keep one list of probes")
		}
	}
	return r.file(document.Content[0])
}

func explainSyntax(text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	_, anchor, isAlias := strings.Cut(message, "unknown anchor '")
	anchor, _, _ = strings.Cut(anchor, "'")
	for i, line := range strings.Split(text, "\n") {
		switch indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; {
		case strings.HasPrefix(line[len(indent):], "#") || indent == line:
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("line %d: ``` is Markdown, copied with the text; remove such lines", i+1)
		case isAlias && strings.Contains(line, "*"+anchor):
			return fmt.Errorf("line %d: YAML takes *%.40s for an alias; put the expression in quotes", i+1, anchor)
		case strings.Trim(indent, " ") != "":
			return fmt.Errorf("line %d: it is indented with a tab; use ordinary spaces", i+1)
		}
	}
	return fmt.Errorf("%s\n  line up the keys of a probe, and quote an expression that starts with * & or ! or has \": \" or brackets", message)
}

func at(n *yaml.Node, format string, arguments ...any) error {
	return fmt.Errorf("line %d: %w", n.Line, fmt.Errorf(format, arguments...))
}

type reader struct{ lines [][]rune }

// fields calls set for each key of a mapping.
func fields(n *yaml.Node, known []string, set func(key string, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode {
		return at(n, "expected keys such as %q, with a space after the colon; perch probe init writes an example", known[0]+":")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0].Value
		lower := strings.ToLower(key)
		switch meant := cmp.Or(likelyMeant[lower], lower); {
		case seen[key]:
			return at(pair[0], `%s is given twice; remove one, or start a new probe with "- "`, key)
		case meant != key && slices.Contains(known, meant):
			return at(pair[0], "%.40q is not a key; write %s", key, meant)
		case !slices.Contains(known, key):
			return at(pair[0], "%.40q is not a key here; check its indentation, or use one of %s", key, strings.Join(known, ", "))
		}
		seen[key] = true
		if err := set(key, pair[1]); err != nil {
			return at(pair[0], "%s: %w", key, err)
		}
	}
	return nil
}

// scalar returns a value as it was typed. YAML would silently drop the start of "! done" and "&x".
func (r reader) scalar(n *yaml.Node, check func(string) error) (string, error) {
	if n.Line >= 1 && n.Line <= len(r.lines) && n.Column >= 1 && n.Column <= len(r.lines[n.Line-1]) {
		if first := r.lines[n.Line-1][n.Column-1]; strings.ContainsRune("!&*", first) {
			return "", fmt.Errorf("YAML gives a leading %c a meaning of its own; put the value in quotes", first)
		}
	}
	if n.Kind != yaml.ScalarNode {
		return "", errors.New(`expected one value; put it in quotes if it has brackets or ": "`)
	}
	text := strings.TrimSpace(strings.NewReplacer("\n", " ", "\t", " ").Replace(n.Value))
	return text, check(text)
}

// list takes a YAML list, or one value with commas.
func (r reader) list(n *yaml.Node, check func(string) error) (items []string, err error) {
	nodes := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		nodes = n.Content
	}
	for _, node := range nodes {
		text, err := r.scalar(node, func(string) error { return nil })
		if err != nil {
			return nil, err
		}
		for _, item := range split(text) {
			if err := check(item); err != nil {
				return nil, err
			}
			items = append(items, item)
		}
	}
	return items, nil
}

func (r reader) ranks(n *yaml.Node) (Ranks, error) {
	items, err := r.list(n, checkText)
	if err != nil {
		return Ranks{}, err
	}
	return ParseRanks(strings.Join(items, ","))
}

func (r reader) number(n *yaml.Node, least, most int) (int, error) {
	text, err := r.scalar(n, checkText)
	if err != nil {
		return 0, err
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < least || number > most {
		return 0, fmt.Errorf("%.40q is not allowed; write a whole number from %d to %d, in digits alone", text, least, most)
	}
	return number, nil
}

func (r reader) choice(n *yaml.Node, choices ...string) (string, error) {
	text, err := r.scalar(n, checkText)
	if err == nil && !slices.Contains(choices, strings.ToLower(text)) {
		err = fmt.Errorf("%.40q is not allowed; write one of %s", text, strings.Join(choices, ", "))
	}
	return strings.ToLower(text), err
}

func (r reader) file(root *yaml.Node) (f File, err error) {
	var probes []*yaml.Node
	err = fields(root, fileKeys, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "program":
			f.Program, err = r.scalar(value, checkText)
		case "ranks":
			f.Ranks, err = r.ranks(value)
		case "probes":
			if probes = value.Content; value.Kind != yaml.SequenceNode && (value.Tag != "!!null" || value.Value != "") {
				err = errors.New(`expected a list; start each probe with "- "`)
			} else if len(probes) > MaxProbes {
				err = fmt.Errorf("there are more than %d; split the file", MaxProbes)
			}
		}
		return err
	})
	if err != nil {
		return File{}, err
	}
	for _, node := range probes {
		p, err := r.probe(node)
		if err != nil {
			return File{}, err
		}
		if err := f.add(p); err != nil {
			return File{}, at(node, "%w", err)
		}
	}
	if f.Enabled().Attached().IsZero() {
		return File{}, at(root, `no rank would be probed; add a line such as "ranks: 0-3"`)
	}
	return f, nil
}

func (r reader) probe(n *yaml.Node) (Probe, error) {
	p := Probe{Line: n.Line}
	err := fields(n, probeKeys, func(key string, value *yaml.Node) (err error) {
		if kind := Kind(key); kind == Trace || kind == Break || kind == Watch {
			if p.Kind != "" {
				return fmt.Errorf(`this probe is a %s already; start a new one with "- "`, p.Kind)
			}
			p.Kind = kind
		}
		switch key {
		case "trace", "break", "at":
			if p.At != "" {
				return errors.New("the place is given twice; only a watch takes at")
			}
			p.At, err = r.scalar(value, checkPlace)
		case "watch":
			p.Watch, err = r.scalar(value, checkExpression)
		case "name":
			p.Name, err = r.scalar(value, checkText)
		case "library":
			p.Library, err = r.scalar(value, checkText)
		case "if":
			p.If, err = r.scalar(value, checkExpression)
		case "show":
			if p.Show, err = r.list(value, checkExpression); len(p.Show) > MaxShown {
				err = fmt.Errorf("there are more than %d expressions; show fewer", MaxShown)
			}
		case "ranks":
			p.Ranks, err = r.ranks(value)
		case "hits":
			p.Hits, err = r.number(value, 1, MaxHits)
		case "skip":
			p.Skip, err = r.number(value, 0, math.MaxInt32)
		case "access":
			p.Access, err = r.choice(value, Write, Read, Any)
		case "enabled":
			var word string
			word, err = r.choice(value, "true", "false", "yes", "no")
			p.Disabled = word == "false" || word == "no"
		}
		return err
	})
	return p, err
}

func checkPlace(place string) error {
	switch {
	case strings.HasPrefix(place, "-"), strings.HasPrefix(place, "+"), place != "" && strings.Trim(place, "0123456789") == "":
		return fmt.Errorf("%.60q is not a place; write FILE:LINE or a function", place)
	case strings.Contains(place, " if "):
		return fmt.Errorf(`%.60q has a condition; move it to a line "if:" of its own`, place)
	case strings.HasPrefix(place, "*"):
		return checkExpression(place)
	}
	return checkText(place)
}

// add fills in a probe's defaults, and gives it a name of its own.
func (f *File) add(p Probe) error {
	taken := func(name string) bool {
		return slices.ContainsFunc(f.Probes, func(other Probe) bool { return other.Name == name })
	}
	if p.Ranks.IsZero() {
		p.Ranks = f.Ranks
	}
	switch {
	case p.Kind == "":
		return errors.New("a probe needs one of trace: PLACE, break: PLACE or watch: VARIABLE")
	case p.Kind != Watch && p.Access != "":
		return errors.New("the key access is only for a watch; remove it")
	case p.Ranks.IsZero():
		return errors.New(`the probe names no ranks; add a line such as "ranks: 0-3" to it, or at the top of the file`)
	case taken(p.Name):
		return fmt.Errorf("two probes are named %.40q; rename one", p.Name)
	}
	if p.Kind == Watch {
		p.At, p.Access = cmp.Or(p.At, WatchFrom), cmp.Or(p.Access, Write)
	}
	p.Hits = cmp.Or(p.Hits, p.Kind.DefaultHits())
	name := cmp.Or(p.Name, p.Watch, p.At)
	p.Name = name
	for n := 2; taken(p.Name); n++ {
		p.Name = fmt.Sprintf("%s (%d)", name, n)
	}
	p.Show = distinct(p.Show)
	f.Probes = append(f.Probes, p)
	return nil
}

// WatchFrom is where watching begins unless a probe says otherwise.
const WatchFrom = "main"

func distinct(items []string) (kept []string) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
