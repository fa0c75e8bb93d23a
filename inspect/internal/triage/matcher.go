package triage

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// memoSize is the number of answers that a matcher remembers.
const memoSize = 1 << 16

// matcher tries patterns on one line after another. A log repeats itself with
// other numbers, so it remembers the answers for each shape of line, and
// seldom has to run a regular expression.
type matcher struct {
	memo [memoSize]memoEntry

	text  []byte
	shape uint64
	// These are worked out only when needed.
	lower   []byte
	message string
	labels  fields
}

type memoEntry struct {
	key     uint64
	matched bool
}

func (m *matcher) start(text []byte) {
	m.text, m.shape, m.lower, m.message = text, shapeOf(text), nil, ""
}

// matches reports whether the line matches pattern number n.
func (m *matcher) matches(n int, p *pattern) bool {
	key := mix(m.shape, uint64(n))
	entry := &m.memo[key%memoSize]
	if entry.key == key {
		return entry.matched
	}
	if m.lower == nil {
		m.lower = bytes.ToLower(m.text)
	}
	matched, lasting := false, p.wordsBlind
	if p.possible(m.lower) {
		message, _ := m.unlabelled()
		matched, lasting = p.regexp().MatchString(message), p.digitBlind
	}
	if lasting {
		*entry = memoEntry{key, matched}
	}
	return matched
}

func (m *matcher) unlabelled() (string, fields) {
	if m.message == "" {
		m.message, m.labels = unlabel(string(m.text))
	}
	return m.message, m.labels
}

// shapeOf hashes a line as if all its digits were zeros, eight bytes at a time.
func shapeOf(text []byte) uint64 {
	hash := uint64(len(text))
	for ; len(text) >= 8; text = text[8:] {
		hash = mix(hash, withoutDigits(binary.LittleEndian.Uint64(text)))
	}
	var rest [8]byte
	copy(rest[:], text)
	return mix(hash, withoutDigits(binary.LittleEndian.Uint64(rest[:])))
}

func withoutDigits(w uint64) uint64 {
	const ones = 0x0101010101010101
	w ^= '0' * ones // digits become 0 to 9
	digits := ^((w&(0x7f*ones) + (0x80-10)*ones) | w) >> 7 & ones
	return w &^ (digits * 0xff)
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	return high ^ low
}
