package batch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"perch/internal/lazy"
)

// option is one of the scheduler's options, from a comment at the top of the script.
type option struct {
	name, value string // "#SBATCH -o", "out.txt"
	Origin
}

// An option's value may be attached, or follow "=" or a space, and may be quoted.
var optionText = lazy.Regexp(`(?:^|\s)(--[\w-]+|-\w)(?:[= \t]*("[^"]*"|'[^']*'|[^\s#-]\S*))?`)

func readOptions(name, text string) []option {
	var options []option
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			break // schedulers read no further
		}
		if !directive().MatchString(line) {
			continue
		}
		line, _, _ = strings.Cut(line, " #")
		for _, m := range optionText().FindAllStringSubmatch(line, -1) {
			at := Origin{At: fmt.Sprintf("%s:%d", name, i+1)}
			options = append(options, option{strings.Fields(line)[0] + " " + m[1], strings.Trim(m[2], `"'`), at})
		}
	}
	return options
}

func (r *reader) directives(name, text string) {
	options := readOptions(name, text)
	has := func(prefix string) bool {
		return slices.ContainsFunc(options, func(o option) bool { return strings.HasPrefix(o.name, prefix) })
	}
	for _, o := range options {
		if o.name == "#SBATCH -D" || o.name == "#SBATCH --chdir" {
			r.enter(o.value, o.Origin)
		}
	}
	for _, o := range options {
		switch o.name {
		case "#SBATCH -o", "#SBATCH --output", "#SBATCH -e", "#SBATCH --error":
			// Slurm fills in patterns such as %j, and makes no folders.
			if path := strings.ReplaceAll(o.value, "%u", r.Get("USER").String()); !strings.Contains(filepath.Dir(path), "%") {
				r.need(path, Write, o.Origin)
			}
		case "#SBATCH -i", "#SBATCH --input":
			if !strings.Contains(o.value, "%") {
				r.need(o.value, Read, o.Origin)
			}
		case "#PBS -o", "#PBS -e":
			if !strings.ContainsAny(o.value, ":$") { // a host's name, or a pattern
				r.need(filepath.Join(filepath.Dir(o.value), "*"), Write, o.Origin)
			}
		case "#SBATCH --mem":
			r.Memory = megabytes(o.value)
		}
	}
	if home := r.Get("HOME").String(); has("#PBS") && !has("#SBATCH") && home != "" {
		r.dir = home // where PBS starts every job
	}
}

var memorySize = lazy.Regexp(`(?i)^(\d{1,7})([kmgt]?)b?$`)

// megabytes reads a size whose default unit is the mebibyte; zero if it cannot.
func megabytes(text string) uint64 {
	m := memorySize().FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	n, _ := strconv.ParseUint(m[1], 10, 64) // seven digits fit
	return n << map[string]int{"k": 10, "": 20, "m": 20, "g": 30, "t": 40}[strings.ToLower(m[2])]
}
