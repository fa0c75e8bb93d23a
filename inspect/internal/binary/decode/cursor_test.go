package decode

import (
	"bytes"
	"strings"
	"testing"
)

func TestValuesMayStraddlePages(t *testing.T) {
	const values = "\x01\x02\x03\x04" + "\xe5\x8e\x26" + "\x7e" + "name\x00" + "raw"
	for before := pageSize - len(values); before <= pageSize; before++ {
		data := strings.Repeat(" ", before) + values
		c := NewSection(strings.NewReader(data), 0x1000, uint64(len(data))).At(0x1000 + uint64(before))
		if c.Uint(4) != 0x04030201 || c.ULEB() != 624485 || c.SLEB() != -2 || c.Text() != "name" || string(c.Bytes(3)) != "raw" || !c.OK() || c.More() {
			t.Errorf("wrong with %d bytes before", before)
		}
	}
}

func TestReadingPastAnEndFailsForGood(t *testing.T) {
	claimsMore := NewSection(strings.NewReader("abc"), 0, 1<<40).At(0)
	whole := Over([]byte("abcdefghijkl"))
	for name, c := range map[string]Cursor{"short file": claimsMore, "part": whole.Take(3)} {
		if c.Uint(4); c.OK() || c.Byte() != 0 {
			t.Errorf("%s: still reads", name)
		}
	}
}

func TestASectionKeepsFewPages(t *testing.T) {
	const size = 3 * maxPages * pageSize
	s := NewSection(bytes.NewReader(bytes.Repeat([]byte("x"), size)), 0, size)
	if text := s.TextAt(0); text != "" || len(s.pages) > maxPages {
		t.Errorf("%d bytes of text, %d pages", len(text), len(s.pages))
	}
}
