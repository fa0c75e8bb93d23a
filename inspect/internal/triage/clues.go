package triage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	// recentLines is how many lines before a failure, or the end, are searched for clues.
	recentLines = 8
	// maxFailuresRead bounds the signs of failure in one source whose surroundings are read.
	maxFailuresRead = 32
)

// recent holds the latest lines that are not blank. The words of clue rules are
// too common to search a whole log for, so they are tried only on these.
type recent struct {
	ring  [recentLines]recentLine
	count uint
}

type recentLine struct {
	number int
	text   []byte
	// understood is set if a rule has said what the line means.
	understood bool
}

func (w *recent) add(number int, text []byte) {
	w.count++
	line := w.latest()
	line.number, line.understood = number, false
	line.text = append(line.text[:0], text[:min(len(text), maxQuote)]...)
}

func (w *recent) latest() *recentLine { return &w.ring[w.count%recentLines] }

// unexplained copies the lines whose meaning no rule has given.
func (w *recent) unexplained() []Line {
	var lines []Line
	for _, line := range w.ring {
		if line.number > 0 && !line.understood {
			lines = append(lines, Line{Number: line.number, Text: string(line.text)})
		}
	}
	return lines
}

// readClues tries the clues on the lines that led up to each sign of
// failure in the current source, and to its end.
func (r *Reader) readClues() {
	lines := r.recent.unexplained()
	failures := 0
	for _, s := range r.events {
		if s.source == len(r.sources)-1 && s.failed() && failures < maxFailuresRead {
			lines = append(lines, s.leadUp...)
			failures++
		}
	}
	slices.SortFunc(lines, func(a, b Line) int { return cmp.Compare(a.Number, b.Number) })
	for _, line := range slices.Compact(lines) {
		if h := r.rules.clueIn(line.Text); h != nil {
			r.begin(h, shapeOf([]byte(line.Text)), r.line(line.Number, line.Text))
		}
	}
}

var (
	// notProse matches a shell trace, a stack frame, or a line of code that a frame quotes.
	notProse = regexp.MustCompile(`^\++ |^#\d+ |^at \S+\(|^(?:if|elif|for|while|with) .*:$|^(?:return |[\w.]+ = )?[\w.]+\(.*\)$`)
	// sourcePlace matches the place in a program that a message comes from.
	sourcePlace = regexp.MustCompile(`(?i)(?:file:? +)?\S+\.(?:c|cc|cpp|cxx|cu|h|hpp|f|f90|py|rs|go|jl)\b\S*`)
	pathName    = regexp.MustCompile(`(?:^|[\s'"(=])[\w.~$-]*/[\w.-]+/\S*|(?:^|[\s'"(=])[.~]*/\w\S*`)
)

// clueIn returns a hit of the first clue rule whose "about" and "match" both fit the line.
func (s *Rules) clueIn(text string) *hit {
	message, labels := unlabel(text)
	if notProse.MatchString(message) {
		return nil
	}
	// The words within a path say nothing of what went wrong.
	prose := pathName.ReplaceAllString(sourcePlace.ReplaceAllString(message, " "), " /path")
	prose = strings.NewReplacer("n't", " not", "n’t", " not", "cannot", "can not", "Cannot", "can not").Replace(prose)
	names := func(p *pattern) bool { return p.regexp.MatchString(prose) }
	for _, p := range s.clues {
		if !slices.ContainsFunc(p.rule.about, names) {
			continue
		}
		if match := p.regexp.FindStringSubmatch(prose); match != nil {
			if h := newHit(p, match, message, labels); !h.warning {
				return h
			}
			return nil
		}
	}
	return nil
}

// betterClue returns the clue, if any, that says more than found, the root
// cause by the other rules. found may be nil.
func (k *ranking) betterClue(found *event) *event {
	if found != nil && (found.fatal() || found.suspect() || !k.causes[found.cause()].Secondary) {
		return nil
	}
	failed := k.any((*event).failed)
	recorded := slices.ContainsFunc(k.sources, func(s source) bool { return s.record })
	return k.first(func(s *event) bool {
		switch {
		case !s.is(roleClue) || k.vetoed(s) || k.afterDeath(s) || k.overruled(s):
			return false
		case found != nil:
			beside := s.source == found.source && found.line()-s.lastLine <= adjacent && s.line()-found.lastLine <= adjacent
			return beside && s.cause() != found.cause() && (s.isError || !k.endsJob(found) && !found.died())
		case failed:
			return k.gap(s) <= k.reach(s) && !k.succeeded()
		default:
			// Nothing else says that the job failed, so the output must stop here.
			return !recorded && (k.gap(s) == 0 || s.isError && k.gap(s) <= adjacent) && !k.succeeded()
		}
	})
}

// givesReason matches an error that goes on to say what is wrong.
var givesReason = regexp.MustCompile(`(?i)(?:error|fatal|exception)[^:\]]{0,40}[:\]] *(?:\S+ +){2}\S`)

// overruled reports whether a clue that is not an error is followed by another reason.
func (k *ranking) overruled(clue *event) bool {
	return !clue.isError && k.any(func(o *event) bool {
		ownWords := o.gaveUp() && o.lastLine > clue.lastLine && o.source == clue.source
		message, _ := unlabel(o.lines[0].Text)
		return ownWords && givesReason.MatchString(message) && !strings.Contains(message, "MPI_Abort")
	})
}
