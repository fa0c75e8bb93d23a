package triage

import (
	"bytes"
	"strings"
	"unicode"
)

const (
	// minShreds is the shortest run of one-letter lines that is taken for a message.
	minShreds = 12
	// maxShreds bounds the characters kept of one run.
	maxShreds = 1 << 16
	// longestLabel is the most that may stand before a labelled character.
	longestLabel = 20
)

// Recovered is a message that many ranks wrote at once, a character at a time.
type Recovered struct {
	Text string `json:"text"`
	// Writers is the least number of ranks that wrote it.
	Writers int    `json:"writers"`
	Source  string `json:"source"`
	First   int    `json:"first_line"`
	Last    int    `json:"last_line"`
}

// shreds collects the longest run of lines that hold a single character.
type shreds struct{ current, longest run }

type run struct {
	text        []byte
	letters     int
	first, last int
}

// add reports whether the line is part of such a run.
func (s *shreds) add(number int, text []byte) bool {
	if len(text) > longestLabel {
		return false
	}
	if len(text) > 1 {
		if text = unlabelShred(text); len(text) > 1 {
			return false
		}
	}
	// Whole lines from other writers may fall among the characters.
	if number > s.current.last+mildReach {
		s.end()
	}
	c := byte(' ')
	if len(text) == 1 {
		c = text[0]
	}
	r := &s.current
	if c == ' ' && (len(r.text) == 0 || number != r.last+1) {
		return false
	}
	if len(r.text) == 0 {
		r.first = number
	}
	if r.last = number; len(r.text) < maxShreds {
		r.text = append(r.text, c)
		if unicode.IsLetter(rune(c)) {
			r.letters++
		}
	}
	return c != ' '
}

// unlabelShred strips "12: " or "[12] " from a short line.
func unlabelShred(text []byte) []byte {
	if end := bytes.LastIndexAny(text[:len(text)-1], ":]"); end > 0 && (text[0] == '[' || len(bytes.TrimLeft(text[:end], " 0123456789")) == 0) {
		text = text[end+1:]
	}
	return bytes.TrimSpace(text)
}

func (s *shreds) end() {
	if s.current.letters > s.longest.letters && 2*s.current.letters > len(s.current.text) {
		s.current, s.longest = s.longest, s.current
	}
	s.current = run{text: s.current.text[:0]}
}

// recover reassembles the current source's shredded message, and lets the rules see it.
func (r *Reader) recover() {
	r.shreds.end()
	shredded := r.shreds.longest
	r.shreds = shreds{}
	if shredded.letters < minShreds || r.recovered != nil {
		return
	}
	text, writers := unshuffle(bytes.TrimSpace(shredded.text), r.rules.messages)
	if writers == 0 {
		return
	}
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
	r.recovered = &Recovered{text, writers, r.sources[len(r.sources)-1].name, shredded.first, shredded.last}
	known := len(r.sightings)
	r.examine(shredded.first, []byte(text))
	r.closeHits(func(*hit) bool { return true })
	for _, s := range r.sightings[known:] {
		s.lines[0].Text = "(recovered) " + s.lines[0].Text
	}
}
