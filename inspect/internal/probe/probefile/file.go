// Package probefile reads and writes probe files, and makes them from gdb's saved breakpoints.
package probefile

import (
	"fmt"
	"math"
	"strings"

	"perch/inspect/internal/report/rankset"
)

// The limits of a file.
const (
	MaxSize       = 1 << 20
	MaxProbes     = 200
	MaxShown      = 64
	MaxHits       = 100_000
	MaxExpression = 1000
)

// Kind is what a probe does.
type Kind string

// The kinds.
const (
	Trace Kind = "trace" // records expressions at a place
	Break Kind = "break" // also records the stack with its locals
	Watch Kind = "watch" // records who touches a variable
)

// DefaultHits is the hit limit of a probe that names none.
func (k Kind) DefaultHits() int {
	if k == Break {
		return 1
	}
	return 100
}

// The accesses that a watchpoint can stop at.
const (
	Write = "write"
	Read  = "read"
	Any   = "any"
)

// File is a probe file.
type File struct {
	Program string `json:"program,omitempty"`
	// Ranks are watched for a crash, and are the default for each probe.
	Ranks  Ranks   `json:"ranks"`
	Probes []Probe `json:"probes"`
}

// Probe is one thing to record.
type Probe struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// At is the place. For a watchpoint it is where watching begins.
	At       string   `json:"at"`
	Watch    string   `json:"watch,omitempty"`
	Access   string   `json:"access,omitempty"`
	If       string   `json:"if,omitempty"`
	Show     []string `json:"show,omitempty"`
	Ranks    Ranks    `json:"ranks"`
	Hits     int      `json:"hit_limit"`
	Skip     int      `json:"skip,omitempty"`
	Library  string   `json:"library,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
	Line     int      `json:"line"`
}

// Ranks chooses ranks before the size of the job is known.
type Ranks struct {
	Listed    rankset.Set
	All, Last bool
}

// ParseRanks reads a list such as "0-3,last", or "all".
func ParseRanks(text string) (r Ranks, err error) {
	var listed rankset.Builder
	for item := range strings.SplitSeq(text, ",") {
		switch item = strings.TrimSpace(item); strings.ToLower(item) {
		case "all":
			r.All = true
		case "last":
			r.Last = true
		default:
			set, err := rankset.Parse(item)
			if err != nil || set.IsZero() {
				return r, fmt.Errorf("%.40q is not a rank or a rising range; write ranks as in 0-3,7,last or all", item)
			}
			listed.AddSet(set)
		}
	}
	r.Listed = listed.Set()
	return r, nil
}

// IsZero reports whether no rank is named.
func (r Ranks) IsZero() bool { return !r.All && !r.Last && r.Listed.IsZero() }

// Of returns the ranks in a job of that size, which is 0 if it is unknown.
func (r Ranks) Of(size int) rankset.Set {
	job, chosen := rankset.Range(0, math.MaxInt32-1), r.Listed
	if size > 0 {
		job = rankset.Range(0, size-1)
	}
	if r.All {
		return job
	}
	if r.Last && size > 0 {
		chosen = chosen.Union(rankset.Of(size - 1))
	}
	return chosen.Intersect(job)
}

func (r Ranks) String() string {
	switch {
	case r.All:
		return "all"
	case r.Last:
		return strings.TrimPrefix(r.Listed.String()+",last", ",")
	}
	return r.Listed.String()
}

// Label words the ranks for people.
func (r Ranks) Label() string {
	switch {
	case r.All:
		return "all ranks"
	case r.Last:
		return "ranks " + r.String()
	}
	return r.Listed.Label()
}

// MarshalText writes the ranks as a file does.
func (r Ranks) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (r *Ranks) UnmarshalText(text []byte) (err error) {
	if *r = (Ranks{}); len(text) > 0 {
		*r, err = ParseRanks(string(text))
	}
	return err
}

// Enabled returns the file without its disabled probes.
func (f File) Enabled() File {
	all := f.Probes
	f.Probes = nil
	for _, p := range all {
		if !p.Disabled {
			f.Probes = append(f.Probes, p)
		}
	}
	return f
}

// Attached returns all the ranks that get a gdb.
func (f File) Attached() Ranks {
	r := f.Ranks
	for _, p := range f.Probes {
		r = Ranks{r.Listed.Union(p.Ranks.Listed), r.All || p.Ranks.All, r.Last || p.Ranks.Last}
	}
	return r
}
