package probe

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"perch/inspect/internal/probe/gdbmi"
	"perch/inspect/internal/probe/probefile"
)

var (
	errNoRegister = errors.New("the processor has no debug register left for it; watch at most four values of up to 8 bytes on one rank")
	errNoHardware = errors.New("the processor cannot watch it: it is too large, or kept in a register; watch one element, or compile with -O0")
)

var watchCommands = map[string]string{probefile.Write: "-break-watch", probefile.Read: "-break-watch -r", probefile.Any: "-break-watch -a"}

var identifier = regexp.MustCompile(`\w+`)

// watchFromEntry begins a watch of globals at main's first instruction. gdb's
// own place for main can be far on: in OpenMP, after the first parallel region.
func (a *agent) watchFromEntry(p *state, main string) {
	a.once("*"+main, func(stop gdbmi.Value) {
		names := identifier.FindAllString(p.Watch+" "+p.If, -1)
		locals := a.do("-stack-list-variables --no-values").Field("variables").Fields
		named := func(v gdbmi.Value) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, v.Get("name")) })
		}
		if !slices.ContainsFunc(locals, named) {
			a.beginWatch(p, stop)
		}
	})
}

func (a *agent) beginWatch(p *state, stop gdbmi.Value) {
	if p.watch != nil || p.place == nil {
		return // it began, or failed, at this very stop
	}
	if err := a.watch(p, stop); err != nil {
		a.giveUp(p, err)
	}
}

// watch sets a probe's watchpoint, in the scope of the stop at its place.
func (a *agent) watch(p *state, stop gdbmi.Value) error {
	frame := stop.Field("frame")
	expression, err := forGDB(p.Watch, frame.Get("file"))
	if err != nil {
		return err
	}
	// With always-inserted, a watchpoint without a free register fails now, not on resuming. It is
	// otherwise off, so that a stopped rank holds no breakpoints and survives gdb's death.
	a.do("-gdb-set breakpoint always-inserted on")
	defer a.do("-gdb-set breakpoint always-inserted off")
	_, err = a.gdb.Do(watchCommands[p.Access], "--", expression)
	// gdb keeps a watchpoint that it could not insert, and does not tell its number.
	for _, row := range a.breakpoints() {
		number := row.Get("number")
		if !strings.HasSuffix(row.Get("type"), "watchpoint") || slices.ContainsFunc(a.hooks, func(h *hook) bool { return h.number == number }) {
			continue
		}
		p.watch = a.add(number, func(stop gdbmi.Value) { a.hit(p, stop) })
		if err != nil {
			return errNoRegister
		}
		if row.Get("type") == "watchpoint" {
			return errNoHardware // gdb would step through the program, many thousand times slower
		}
	}
	if p.watch == nil {
		return cmp.Or(err, errNoHardware)
	}
	p.value = a.read(p.Watch, frame).Value
	a.change("disable", p.place)
	return setCondition(a.gdb, p.watch.number, p.If, frame.Get("file"))
}

func (a *agent) breakpoints() []gdbmi.Value {
	return a.do("-break-list").Field("BreakpointTable").Field("body").Fields
}

// expire finds the watchpoints of locals whose function has returned. They are set again at its next call.
func (a *agent) expire(stop gdbmi.Value) {
	for _, p := range a.probes {
		if p.watch == nil {
			continue
		}
		_, named := reported(stop, p.watch.number)
		unexplained := stop.Get("wpnum") != "" || !named && p.watch.times > p.watch.served
		if unexplained && !slices.ContainsFunc(a.breakpoints(), func(row gdbmi.Value) bool { return row.Get("number") == p.watch.number }) {
			a.remove(&p.watch)
			a.change("enable", p.place)
		}
	}
}

// reported returns the values that a stop gives for a watchpoint. It has none if it names a breakpoint instead.
func reported(stop gdbmi.Value, number string) (values gdbmi.Value, ok bool) {
	for _, f := range stop.Fields {
		if strings.HasSuffix(f.Name, "wpt") {
			ok = f.Get("number") == number
		}
		if ok && f.Name == "value" {
			return f, true
		}
	}
	return gdbmi.Value{}, false
}

// accessPlace names the place of an access. The rank stops after the instruction, and so often on the next line.
func (a *agent) accessPlace(frame gdbmi.Value) string {
	if after, err := strconv.ParseUint(frame.Get("addr"), 0, 64); err == nil && frame.Get("file") != "" {
		const withSource = 4
		lines := a.do(fmt.Sprintf("-data-disassemble -s %d -e %d -- %d", after-1, after, withSource)).Field("asm_insns").Fields
		if len(lines) > 0 && lines[len(lines)-1].Get("file") == frame.Get("file") {
			return describeLine(frame, lines[len(lines)-1].Int("line"))
		}
	}
	return describeFrame(frame)
}

// watched prefers the values in the stop: where the variable is accessed, its name may mean nothing.
func (a *agent) watched(p *state, stop gdbmi.Value) (r Reading) {
	if values, ok := reported(stop, p.watch.number); ok {
		now := cmp.Or(values.Get("new"), values.Get("value"))
		r = Reading{Expression: p.Watch, Value: a.clean(p.Watch, now), Before: a.clean(p.Watch, values.Get("old"))}
	} else if r = a.read(p.Watch, stop.Field("frame")); p.If == "" && p.value != r.Value {
		r.Before = p.value
	}
	p.value = r.Value
	return r
}
