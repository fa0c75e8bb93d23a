package web

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"perch/accounting"
	"perch/broker/refusal"
	"perch/broker/reservation"
	"perch/internal/text/plain"
	"perch/internal/text/span"
	"perch/internal/text/when"
)

// fields parses a form's values. An empty field gives its type's zero value, which the
// broker refuses or takes as "no change".
type fields struct {
	values url.Values
	now    time.Time
	// err is the first mistake, as a refusal.
	err error
}

func (v *visit) fields() *fields { return &fields{values: v.c.Request().Form, now: v.now} }

func (f *fields) text(name string) string { return strings.TrimSpace(f.values.Get(name)) }

func (f *fields) ticked(name string) bool { return f.text(name) != "" }

// edited reports whether the user changed a field from what the form showed. A
// form that was left open must not undo what others have changed since.
func (f *fields) edited(name string) bool {
	if !f.values.Has("was_" + name) {
		return f.values.Has(name)
	}
	return f.text(name) != lineBreaks.Replace(f.text("was_"+name))
}

// lineBreaks are dropped from a text field by the browser.
var lineBreaks = strings.NewReplacer("\r", "", "\n", "")

// ifEdited is a field's value if the user changed it, and otherwise nil.
func ifEdited[T any](f *fields, name string, value func(string) T) *T {
	if !f.edited(name) {
		return nil
	}
	return new(value(name))
}

func nothingEdited() error {
	return refuse(refusal.Invalid, "nothing was saved, since nothing in the form was changed")
}

// only returns the named fields, for a form that resubmits them.
func (f *fields) only(names ...string) url.Values {
	some := url.Values{}
	for _, name := range names {
		some.Set(name, f.text(name))
	}
	return some
}

func (f *fields) names(name string) []string { return plain.Names(f.text(name)) }

func read[T any](f *fields, name string, parse func(string) (T, error)) (value T) {
	if f.text(name) == "" {
		return value
	}
	value, err := parse(f.text(name))
	if err != nil {
		label := strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
		f.err = cmp.Or[error](f.err, refuse(refusal.Invalid, "%s: %v", label, err))
	}
	return value
}

func (f *fields) nodes() int {
	return read(f, "nodes", func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n > 0 {
			return n, nil
		}
		return 0, errors.New("write a whole number, of at least 1")
	})
}

// amount refuses 0, which to the broker would mean an empty field.
func (f *fields) amount(name string) accounting.Amount {
	return read(f, name, func(text string) (accounting.Amount, error) {
		a, err := accounting.ParseAmount(text)
		if err == nil && a == 0 {
			err = errors.New("it cannot be 0")
		}
		return a, err
	})
}

// length parses a duration. Like amount, it refuses 0.
func (f *fields) length(name string) time.Duration {
	return read(f, name, func(text string) (time.Duration, error) {
		length, err := span.Parse(text)
		if err == nil && length < time.Second {
			err = errors.New("it must be at least a second")
		}
		return length, err
	})
}

func (f *fields) instant(name string) time.Time {
	return read(f, name, func(text string) (time.Time, error) { return when.Parse(text, f.now) })
}

func (f *fields) terms() reservation.Terms {
	return reservation.Terms{Nodes: f.nodes(), Start: f.instant("start"), Duration: f.length("duration"), WaiveLeadTime: f.text("waiver")}
}

const defaultPeriod = "this-month"

// period is the calendar period that a page of figures covers.
func (f *fields) period() (from, to time.Time, err error) {
	if from, to, err = when.Period(cmp.Or(f.text("period"), defaultPeriod), f.now); err != nil {
		err = refuse(refusal.Invalid, "%v", err)
	}
	return from, to, err
}

// shownPeriod is period with a fallback to the default, so that a typing mistake still
// gives a page on which to correct it.
func (v *visit) shownPeriod() (from, to time.Time) {
	from, to, err := v.fields().period()
	if err != nil {
		v.refusal = v.explain(err)
		from, to, _ = when.Period(defaultPeriod, v.now) // it is well formed
	}
	return from, to
}
