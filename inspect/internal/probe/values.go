package probe

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"perch/inspect/internal/probe/gdbmi"
	"perch/inspect/internal/report/rankset"
	"perch/inspect/internal/stack"
)

// Limits on a journal's size.
const (
	maxValue          = 400 // bytes
	maxElements       = 64
	maxFrames         = 64
	maxFramesDetailed = 8
	maxVariables      = 100
)

// signalFrame is gdb's name for the frame between a handler and what it interrupted.
const signalFrame = "<signal handler called>"

var literal = regexp.MustCompile(`(?:(\w+) = (?:0x[0-9a-f]+ (?:<[^>]*> )?)?)?("(?:[^"\\]|\\.)+"|'[^']{6,}')`)

// fraction also matches strings, so that the numbers in them are passed over.
var fraction = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|\b\d+\.\d+(?:e[-+]\d+)?`)

// shortest writes a double with the fewest digits that identify it: gdb's 0.81000000000000005 is 0.81.
func shortest(text string) string {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || strconv.FormatFloat(number, 'g', 17, 64) != text:
		return text
	case strings.Contains(text, "e"):
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// clean masks the strings in a value that look like secrets, and cuts it to size.
func (a *agent) clean(name, value string) string {
	value = literal.ReplaceAllStringFunc(value, func(match string) string {
		parts := literal.FindStringSubmatch(match)
		member, quoted := parts[1], parts[2]
		quote, text := quoted[:1], quoted[1:len(quoted)-1]
		return strings.TrimSuffix(match, quoted) + quote + a.masker.Mask(cmp.Or(member, name), text) + quote
	})
	return shorten(fraction.ReplaceAllStringFunc(value, shortest), maxValue)
}

func shorten(value string, bytes int) string {
	if len(value) > bytes {
		return strings.ToValidUTF8(value[:bytes], "") + "…"
	}
	return value
}

func (a *agent) read(expression string, frame gdbmi.Value) Reading {
	var answer gdbmi.Value
	spelled, err := forGDB(expression, frame.Get("file"))
	if err == nil {
		answer, err = a.gdb.Do("-data-evaluate-expression", spelled)
	}
	value := answer.Get("value")
	if err != nil {
		if value = a.head("", expression, err.Error()); value == "" {
			return Reading{Expression: expression, Value: err.Error(), Failed: true}
		}
	}
	return Reading{Expression: expression, Value: a.clean(expression, value), Failed: value == "<optimized out>"}
}

// head returns the first elements of an array that gdb has refused as too
// large, or else "". The scope is the options that choose a thread and frame.
func (a *agent) head(scope, array, refusal string) string {
	const maxDimensions = 7
	if !strings.Contains(refusal, "more than max-value-size") {
		return ""
	}
	// Only in C does a star give the first element, and it does so for Fortran's arrays too.
	for stars := "*"; len(stars) <= maxDimensions; stars += "*" {
		answer, err := a.gdb.Do("-data-evaluate-expression --language c"+scope, fmt.Sprintf("%s(%s)@%d", stars, array, maxElements))
		if err == nil {
			return answer.Get("value") + "…"
		}
	}
	return ""
}

// withStack adds a thread's frames to an entry.
func (a *agent) withStack(e entry, thread int) entry {
	defer a.reselect(a.do("-thread-list-ids").Int("current-thread-id"))
	var frames []stack.Frame
	detailed, program := 0, a.program()
	for _, f := range a.do(fmt.Sprintf("-stack-list-frames --thread %d 0 %d", thread, maxFrames-1)).Field("stack").Fields {
		frame := stack.Frame{Place: stack.Place{Function: strings.Trim(f.Get("func"), "?"), File: cmp.Or(f.Get("fullname"), f.Get("file")), Line: f.Int("line")}}
		if library := f.Get("from"); library != "" {
			frame.Module = filepath.Base(library)
		} else if frame.File == "" && frame.Function != "" && frame.Function != signalFrame {
			frame.Module = filepath.Base(program)
		}
		if frame.File != "" && detailed < maxFramesDetailed {
			detailed++
			frame.Variables = a.variables(thread, f.Int("level"))
		}
		frames = append(frames, frame)
	}
	// If the rank is killed meanwhile, gdb returns a partial stack as if it were complete.
	e.Interrupted = a.program() == ""
	e.Truncated = len(frames) == maxFrames || e.Interrupted && !slices.ContainsFunc(frames, isMain)
	e.Frames = stack.FromDebugger(withoutStartUp(frames))
	return e
}

// reselect returns to the top of a thread. An older gdb stays wherever
// --thread and --frame last led, and would evaluate and resume there.
func (a *agent) reselect(thread int) {
	a.do("-thread-select " + strconv.Itoa(thread))
	a.do("-stack-select-frame 0")
}

func isMain(f stack.Frame) bool { return f.Function == "main" }

// withoutStartUp drops the frames around main, at which gdb does not always
// stop, and the main that a compiler wrote for a Fortran program.
func withoutStartUp(frames []stack.Frame) []stack.Frame {
	switch main := slices.IndexFunc(frames, isMain); {
	case main < 0:
		return frames
	case main > 0 && isFortran(frames[main].File):
		return frames[:main]
	default:
		return frames[:main+1]
	}
}

func (a *agent) variables(thread, level int) (list []stack.Variable) {
	scope := fmt.Sprintf(" --thread %d --frame %d", thread, level)
	answer := a.do("-stack-list-variables" + scope + " --all-values")
	for _, v := range answer.Field("variables").Fields {
		name := v.Get("name")
		// An inner block's variable comes first, and hides the outer one.
		hidden := slices.ContainsFunc(list, func(other stack.Variable) bool { return other.Name == name })
		if !hidden && !strings.HasSuffix(name, "@entry") && len(list) < maxVariables {
			text := cmp.Or(a.head(scope, name, v.Get("value")), v.Get("value"))
			value := stack.Value{Text: a.clean(name, text), Ranks: rankset.Of(a.journal.rank)}
			list = append(list, stack.Variable{Name: name, Argument: v.Get("arg") != "", Values: []stack.Value{value}})
		}
	}
	return list
}

// cutLine takes FILE:LINE apart.
func cutLine(place string) (file string, line int, ok bool) {
	colon := strings.LastIndexByte(place, ':')
	line, err := strconv.Atoi(place[colon+1:])
	return place[:max(colon, 0)], line, err == nil
}
