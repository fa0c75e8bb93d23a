package web

import (
	"strings"

	"perch/internal/lazy"
	"perch/internal/text/plain"
)

const (
	// escapeSequence is ECMA-48's: a control sequence such as a colour, a command such as a title, or a short one.
	escapeSequence = `\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][ -~]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-Z\\^-~]`
	// escapePrefix is one that is half written. It is bounded, so that stray bytes hold no text back.
	escapePrefix = `\x1b(?:\[[0-?]{0,64}[ -/]?|\][ -~]{0,256}\x1b?|[ -/]?)`
)

var (
	escapeSequences = lazy.Regexp(escapeSequence)
	// undecided is an end whose meaning depends on what follows. It is ASCII,
	// so its length is the same in the file.
	undecided = lazy.Regexp(`(?:\r(?:\r|` + escapeSequence + `)*)?(?:` + escapePrefix + `)?$`)
)

// screen is a piece of output as a terminal would leave it, without colours.
type screen struct {
	Text string `json:"text"`
	// Redraws: Text replaces the unfinished last line of the piece before.
	Redraws bool `json:"redraws"`
}

// withoutUndecided leaves the end of a piece for the next reading, if more can come.
func withoutUndecided(written string) string {
	return written[:undecided().FindStringIndex(written)[0]]
}

// newScreen keeps, of a line that a progress bar drew many times, the last drawing.
func newScreen(written string) screen {
	var s screen
	lines := strings.Split(escapeSequences().ReplaceAllString(written, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		carriageReturn := strings.LastIndexByte(line, '\r')
		lines[i] = applyBackspaces(line[carriageReturn+1:])
		s.Redraws = s.Redraws || i == 0 && carriageReturn >= 0
	}
	s.Text = plain.Lines(strings.Join(lines, "\n"))
	return s
}

// applyBackspaces lets what follows a backspace overwrite what came before.
func applyBackspaces(line string) string {
	var cells []rune
	cursor := 0
	for _, r := range line {
		switch {
		case r == '\b':
			cursor = max(0, cursor-1)
			continue
		case cursor < len(cells):
			cells[cursor] = r
		default:
			cells = append(cells, r)
		}
		cursor++
	}
	return string(cells)
}
