package triage

import (
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	// followLines is how far below a match its rule's "then" patterns look.
	followLines = 12
	// Past these numbers of matches, a rule's lines are only counted. Deaths
	// have more room: the one rank that died differently can come last.
	detailedMatches = 10_000
	detailedDeaths  = 200_000
	// These bound the digest, whatever the log holds.
	maxSightings = 4096
	maxSpans     = 250_000
	maxNodes     = 8
	maxNodeName  = 255
	maxQuote     = 400
)

// Line is a line of the output that a diagnosis quotes.
type Line struct {
	Source string `json:"source"`
	Number int    `json:"line"`
	Text   string `json:"text"`
}

type sightingKey struct {
	rule    *rule
	source  int
	status  string
	warning bool
}

type source struct {
	name  string
	lines int
	tail  string // the last line that is not blank
	// record is set for the batch system's account, as opposed to output.
	record bool
}

// Reader digests the outputs of one job, in bounded memory.
type Reader struct {
	rules     *Rules
	sources   []source
	sightings []*sighting
	byKey     map[sightingKey]*sighting
	tallies   map[*rule]*tally
	open      []*hit
	spanCount int
	size      int // the number of ranks, if the output tells
	running   bool
	queued    bool
	shreds    shreds
	recovered *Recovered

	matcher    matcher
	candidates []int
	recent     recent
}

type tally struct {
	matches int
	latest  *sighting
}

// NewReader returns a Reader that has seen nothing yet.
func (s *Rules) NewReader() *Reader {
	return &Reader{
		rules:   s,
		byKey:   map[sightingKey]*sighting{},
		tallies: map[*rule]*tally{},
	}
}

// Read digests one output. What was read before an error still counts.
func (r *Reader) Read(name string, in io.Reader) error {
	r.sources = append(r.sources, source{name: name})
	current := &r.sources[len(r.sources)-1]
	r.recent = recent{}
	err := eachLine(in, func(number int, text []byte) {
		if len(text) > 0 {
			current.lines = number
			r.recent.add(number, text)
		}
		if !r.shreds.add(number, text) {
			r.examine(number, text)
		}
	})
	current.tail = quote(string(r.recent.latest().text))
	r.closeHits(func(*hit) bool { return true })
	r.readLastWords()
	r.recover()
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
	r.matcher.start(text)
	for _, n := range r.candidates {
		p := r.rules.patterns[n]
		if !r.matcher.matches(n, p) {
			continue
		}
		if !p.rule.Role.passes() && !p.rule.Role.vague() {
			r.recent.latest().understood = true
		}
		if !r.countOnly(p.rule, number) {
			message, labels := r.matcher.unlabelled()
			if match := p.regexp().FindStringSubmatch(message); match != nil {
				r.begin(newHit(p, match, message, labels), r.matcher.shape, r.line(number, around(string(text), match[0])))
			}
		}
		if !p.rule.Role.passes() {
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

// around drops the start of a line in which the match would not be quoted.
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
	// Only a hit that may be the first of its sighting needs the lines above it.
	if t := r.tallies[h.rule]; t == nil || t.latest == nil || line.Number > t.latest.lastLine+sternReach {
		h.leadUp = r.recent.unexplained()
	}
	if len(h.pending) == 0 {
		r.keep(h)
		return
	}
	r.closeHits(func(earlier *hit) bool { return earlier.rule == h.rule })
	r.open = append(r.open, h)
}

// follow offers a line to the hits whose message may continue in it, and
// reports whether it continues a harmless one.
func (r *Reader) follow(number int, text string) (harmless bool) {
	r.closeHits(func(h *hit) bool { return len(h.pending) == 0 || number > h.lines[0].Number+followLines })
	for _, h := range r.open {
		quoted := false
		h.pending = slices.DeleteFunc(h.pending, func(p *pattern) bool {
			match := p.regexp().FindStringSubmatch(strings.TrimSpace(text))
			if match == nil {
				return false
			}
			// A pattern that would only repeat a field has found another message.
			known := h.fields
			h.capture(p.regexp(), match)
			quoted = quoted || h.fields != known || p.regexp().NumSubexp() == 0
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

// keep folds a finished hit into the digest.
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
	key := sightingKey{h.rule, h.source, status.Name, h.warning}
	s := r.byKey[key]
	t := r.tallies[h.rule]
	if s == nil {
		if len(r.sightings) >= maxSightings && t != nil && t.latest != nil {
			s = t.latest
		} else {
			s = &sighting{hit: *h, status: status}
			r.byKey[key] = s
			r.sightings = append(r.sightings, s)
		}
	}
	if t == nil {
		t = &tally{}
		r.tallies[h.rule] = t
	}
	t.matches++
	t.latest = s

	if (h.rule.Role == roleSuspect || h.rule.Role == roleClue || h.rule.Role == roleComplaint) && h.lines[0].Number > s.lastLine+sternReach {
		// The job outlived the earlier ones.
		*s = sighting{hit: *h}
	}
	s.count++
	if h.shape == s.shape {
		s.repeats++
	}
	s.routine, s.lastShape = h.shape == s.lastShape, h.shape
	s.stern = s.stern || h.stern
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
