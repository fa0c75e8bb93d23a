package triage

import (
	"cmp"
	"slices"
	"strings"

	"perch/internal/lazy"
)

const (
	// recentLines is how far above a sign of failure, or the end, a program's last words are sought.
	recentLines = 8
	// maxFailuresRead bounds the signs of failure in one source whose surroundings are read.
	maxFailuresRead = 32
)

// recent holds the latest lines that are not blank. Clues are made of words too
// common to seek in a whole log, so they are tried only on copies of these.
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

// readLastWords tries the clues on the lines that led up to each sign of
// failure in the current source, and to its end.
func (r *Reader) readLastWords() {
	lines := r.recent.unexplained()
	failures := 0
	for _, s := range r.sightings {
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
	// notProse matches a command that the shell traces, a frame, or a line of code that one quotes.
	notProse = lazy.Regexp(`^\++ |^#\d+ |^at \S+\(|^(?:if|elif|for|while|with) .*:$|^(?:return |[\w.]+ = )?[\w.]+\(.*\)$`)
	// sourcePlace matches the place in a program that a message comes from.
	sourcePlace = lazy.Regexp(`(?i)(?:file:? +)?\S+\.(?:c|cc|cpp|cxx|cu|h|hpp|f|f90|py|rs|go|jl)\b\S*`)
	pathName    = lazy.Regexp(`(?:^|[\s'"(=])[\w.~$-]*/[\w.-]+/\S*|(?:^|[\s'"(=])[.~]*/\w\S*`)
)

// clueIn returns a hit of the first clue whose subject and trouble the line both names.
func (s *Rules) clueIn(text string) *hit {
	message, labels := unlabel(text)
	if notProse().MatchString(message) {
		return nil
	}
	// The words within a path say nothing of what went wrong.
	prose := pathName().ReplaceAllString(sourcePlace().ReplaceAllString(message, " "), " /path")
	prose = strings.NewReplacer("n't", " not", "n’t", " not", "cannot", "can not", "Cannot", "can not").Replace(prose)
	names := func(p *pattern) bool { return p.regexp().MatchString(prose) }
	for _, p := range s.clues {
		if !slices.ContainsFunc(p.rule.about, names) {
			continue
		}
		if match := p.regexp().FindStringSubmatch(prose); match != nil {
			if h := newHit(p, match, message, labels); !h.warning {
				return h
			}
			return nil
		}
	}
	return nil
}

// lastWords returns the clue, if any, that tells more than found does: the
// root by the rules alone, which may be nil.
func (k *ranking) lastWords(found *sighting) *sighting {
	if found != nil && (found.fatal() || found.suspect() || !k.causes[found.cause()].Secondary) {
		return nil
	}
	failed := k.any((*sighting).failed)
	recorded := slices.ContainsFunc(k.sources, func(s source) bool { return s.record })
	return k.first(func(s *sighting) bool {
		switch {
		case !s.is(roleClue) || k.vetoed(s) || k.afterDeath(s) || k.overruled(s):
			return false
		case found != nil:
			beside := s.source == found.source && found.line()-s.lastLine <= adjacent && s.line()-found.lastLine <= adjacent
			return beside && s.cause() != found.cause() && (s.stern || !k.endsJob(found) && !found.died())
		case failed:
			return k.gap(s) <= k.reach(s) && !k.succeeded()
		default:
			// Nothing else says that the job failed, so the output must stop here.
			return !recorded && (k.gap(s) == 0 || s.stern && k.gap(s) <= adjacent) && !k.succeeded()
		}
	})
}

// givesReason matches an error that goes on to say what is wrong.
var givesReason = lazy.Regexp(`(?i)(?:error|fatal|exception)[^:\]]{0,40}[:\]] *(?:\S+ +){2}\S`)

// overruled reports whether the program went on from a mild clue to give another reason.
func (k *ranking) overruled(clue *sighting) bool {
	return !clue.stern && k.any(func(o *sighting) bool {
		ownWords := o.gaveUp() && o.lastLine > clue.lastLine && o.source == clue.source
		message, _ := unlabel(o.lines[0].Text)
		return ownWords && givesReason().MatchString(message) && !strings.Contains(message, "MPI_Abort")
	})
}
