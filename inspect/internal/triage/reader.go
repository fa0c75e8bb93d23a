package triage

import (
	"bytes"
	"hash/fnv"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	// followLines is how far below a match its rule's "then" patterns look.
	followLines = 12
	// Past these numbers of matches, a rule's lines are only counted. The limit
	// for deaths is higher: the one rank that died differently can come last.
	detailedMatches = 10_000
	detailedDeaths  = 200_000
	// These bound the memory, whatever the log holds.
	maxEvents   = 4096
	maxSpans    = 250_000
	maxNodes    = 8
	maxNodeName = 255
	maxQuote    = 400
)

// Line is a line of the output that a diagnosis quotes.
type Line struct {
	Source string `json:"source"`
	Number int    `json:"line"`
	Text   string `json:"text"`
}

type eventKey struct {
	rule    *rule
	source  int
	status  string
	warning bool
}

type source struct {
	name  string
	lines int
	tail  string // the last line that is not blank
	// record is set for the scheduler's record, as opposed to output.
	record bool
}

// Reader reads the outputs of one job, in bounded memory.
type Reader struct {
	rules     *Rules
	sources   []source
	events    []*event
	byKey     map[eventKey]*event
	tallies   map[*rule]*tally
	open      []*hit
	spanCount int
	size      int // the number of ranks, if the output tells
	running   bool
	queued    bool
	charLines charLines
	recovered *Recovered

	candidates []int

	recent recent
}

type tally struct {
	matches int
	latest  *event
}

// NewReader returns a Reader that has seen nothing yet.
func (s *Rules) NewReader() *Reader {
	return &Reader{
		rules:   s,
		byKey:   map[eventKey]*event{},
		tallies: map[*rule]*tally{},
	}
}

// Read reads one output. What was read before an error still counts.
func (r *Reader) Read(name string, in io.Reader) error {
	r.sources = append(r.sources, source{name: name})
	current := &r.sources[len(r.sources)-1]
	r.recent = recent{}
	err := eachLine(in, func(number int, text []byte) {
		if len(text) > 0 {
			current.lines = number
			r.recent.add(number, text)
		}
		if !r.charLines.add(number, text) {
			r.examine(number, text)
		}
	})
	current.tail = quote(string(r.recent.latest().text))
	r.closeHits(func(*hit) bool { return true })
	r.readClues()
	r.recoverMessage()
	for _, t := range r.tallies {
		t.latest = nil
	}
	return err
}

func (r *Reader) examine(number int, text []byte) {
	if len(r.open) > 0 && r.follow(number, string(text)) {
		r.recent.latest().understood = true
		return
	}
	r.candidates = r.rules.index.candidates(r.candidates[:0], text)
	if len(r.candidates) == 0 {
		return
	}
	lower := bytes.ToLower(text)
	var message string
	var labels fields
	for _, n := range r.candidates {
		p := r.rules.patterns[n]
		if !p.possible(lower) {
			continue
		}
		if message == "" {
			message, labels = unlabel(string(text))
		}
		match := p.regexp.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		if !p.rule.Role.allowsLaterRules() && !p.rule.Role.vague() {
			r.recent.latest().understood = true
		}
		if !r.countOnly(p.rule, number) {
			r.begin(newHit(p, match, message, labels), shapeOf(text), r.line(number, around(string(text), match[0])))
		}
		if !p.rule.Role.allowsLaterRules() {
			return
		}
	}
}

// countOnly counts a match, if its rule has matched too often to look closer.
func (r *Reader) countOnly(rule *rule, number int) bool {
	limit := detailedMatches
	if rule.Role == roleDeath {
		limit = detailedDeaths
	}
	t := r.tallies[rule]
	if t == nil || t.latest == nil || t.matches < limit {
		return false
	}
	t.latest.count++
	t.latest.lastLine = number
	return true
}

func (r *Reader) line(number int, text string) Line {
	return Line{Source: r.sources[len(r.sources)-1].name, Number: number, Text: quote(text)}
}

// around drops the start of a long line, so that its quote includes the match.
func around(text, match string) string {
	if at := strings.Index(text, match); at+len(match) > maxQuote && at > maxQuote/4 {
		return "..." + text[at-maxQuote/4:]
	}
	return text
}

func quote(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxQuote {
		text = text[:maxQuote] + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, ""))
}

func (r *Reader) begin(h *hit, shape uint64, line Line) {
	h.source, h.shape, h.lines = len(r.sources)-1, shape, []Line{line}
	// Only a hit that may be the first of its event needs the lines above it.
	if t := r.tallies[h.rule]; t == nil || t.latest == nil || line.Number > t.latest.lastLine+errorReach {
		h.leadUp = r.recent.unexplained()
	}
	if len(h.pending) == 0 {
		r.keep(h)
		return
	}
	r.closeHits(func(earlier *hit) bool { return earlier.rule == h.rule })
	r.open = append(r.open, h)
}

// follow offers a line to the hits whose message may continue there, and
// reports whether it continues a harmless hit.
func (r *Reader) follow(number int, text string) (harmless bool) {
	r.closeHits(func(h *hit) bool { return len(h.pending) == 0 || number > h.lines[0].Number+followLines })
	for _, h := range r.open {
		quoted := false
		h.pending = slices.DeleteFunc(h.pending, func(p *pattern) bool {
			match := p.regexp.FindStringSubmatch(strings.TrimSpace(text))
			if match == nil {
				return false
			}
			// A pattern that would only repeat a field has found another message.
			known := h.fields
			h.capture(p.regexp, match)
			quoted = quoted || h.fields != known || p.regexp.NumSubexp() == 0
			return true
		})
		if quoted {
			h.lines = append(h.lines, r.line(number, text))
			harmless = harmless || h.rule.Role == roleHarmless
		}
	}
	return harmless
}

func (r *Reader) closeHits(done func(*hit) bool) {
	r.open = slices.DeleteFunc(r.open, func(h *hit) bool {
		if !done(h) {
			return false
		}
		r.keep(h)
		return true
	})
}

// keep adds a finished hit to its event.
func (r *Reader) keep(h *hit) {
	if size, err := strconv.Atoi(h.size); err == nil && size < maxRank {
		r.size = max(r.size, size)
	}
	if len(h.node) > maxNodeName {
		h.node = ""
	}
	status := decode(h.signal, h.code)
	if h.pbs != "" {
		status = decodePBS(h.pbs)
	}
	key := eventKey{h.rule, h.source, status.Name, h.warning}
	s := r.byKey[key]
	t := r.tallies[h.rule]
	if s == nil {
		if len(r.events) >= maxEvents && t != nil && t.latest != nil {
			s = t.latest
		} else {
			s = &event{hit: *h, status: status}
			r.byKey[key] = s
			r.events = append(r.events, s)
		}
	}
	if t == nil {
		t = &tally{}
		r.tallies[h.rule] = t
	}
	t.matches++
	t.latest = s

	if (h.rule.Role == roleSuspect || h.rule.Role == roleClue || h.rule.Role == roleComplaint) && h.lines[0].Number > s.lastLine+errorReach {
		// The job went on after the earlier matches, so the event starts again.
		*s = event{hit: *h}
	}
	s.count++
	if h.shape == s.shape {
		s.repeats++
	}
	s.routine, s.lastShape = h.shape == s.lastShape, h.shape
	s.isError = s.isError || h.isError
	s.lastLine = max(s.lastLine, h.lines[len(h.lines)-1].Number)
	if spans := h.spans(); r.spanCount < maxSpans || s.count == 1 {
		s.spans = append(s.spans, spans...)
		r.spanCount += len(spans)
	}
	s.nodes = addNode(s.nodes, h.node)
}

func addNode(nodes []string, node string) []string {
	if node == "" || len(nodes) == maxNodes || slices.ContainsFunc(nodes, func(n string) bool { return sameNode(n, node) }) {
		return nodes
	}
	return append(nodes, node)
}

// shapeOf hashes a line as if all its digits were zeros, so that lines which differ only in their numbers compare equal.
func shapeOf(text []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(bytes.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}, text))
	return hash.Sum64()
}
