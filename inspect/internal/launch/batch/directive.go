package batch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"perch/scheduler/directive"
)

// option is the value of one of the scheduler's options, from a directive at the top of the script.
type option struct {
	value string
	Origin
}

// options are by scheduler and shortest name, such as "#SBATCH -o". The last setting counts.
type options map[string]option

// longNames are sbatch's long options, which may be abbreviated.
var longNames = map[string]string{"--chdir": "-D", "--output": "-o", "--error": "-e", "--input": "-i"}

func shortName(name string) string {
	for long, short := range longNames {
		if len(name) >= len("--ch") && strings.HasPrefix(long, name) {
			return short
		}
	}
	return name
}

// An option's value may be attached, or follow "=".
var optionText = regexp.MustCompile(`^(?:(--[\w-]+)=?|(-\w))(.*)`)

// readOptions also returns the schedulers that the script has directives for.
func readOptions(name string, text []byte) (found options, schedulers map[string]bool) {
	found, schedulers = options{}, map[string]bool{}
	for _, prefix := range []string{directive.Slurm, directive.PBS} {
		for _, line := range directive.Read(prefix, text) {
			if line.StartsComponent() {
				break // the script runs in the first component
			}
			schedulers[prefix] = true
			found.add(prefix, line.Words, Origin{At: fmt.Sprintf("%s:%d", name, line.Number)})
		}
	}
	return found, schedulers
}

func (o options) add(scheduler string, words []string, at Origin) {
	for i, word := range words {
		m := optionText.FindStringSubmatch(word)
		if m == nil {
			continue
		}
		name, value := shortName(m[1]+m[2]), m[3]
		if value == "" && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		o[scheduler+" "+name] = option{value, at}
	}
}

func (r *reader) directives(name string, text []byte) {
	found, schedulers := readOptions(name, text)
	r.slurmOptions(found)
	r.pbsOptions(found)
	if home := r.Get("HOME").String(); schedulers["#PBS"] && !schedulers["#SBATCH"] && home != "" {
		r.dir = home // where PBS starts every job
	}
}

// Export is which of the submitter's variables a script's scheduler passes on.
type Export struct {
	All    bool
	Names  []string // otherwise these, each as NAME or NAME=VALUE
	Advice string   // how to pass on more
}

// ExportOf considers only the script's directives.
func ExportOf(text []byte) Export {
	found, schedulers := readOptions("", text)
	names := func(key string) []string {
		return strings.FieldsFunc(found[key].value, func(r rune) bool { return r == ',' })
	}
	if schedulers[directive.PBS] && !schedulers[directive.Slurm] {
		_, all := found["#PBS -V"]
		return Export{all, names("#PBS -v"), "set them in the script, name them with #PBS -v, or submit it with perch run, which passes them on"}
	}
	listed := names("#SBATCH --export")
	return Export{len(listed) == 0 || strings.EqualFold(listed[0], "ALL"), listed, "set them in the script, or name them in --export"}
}

func (r *reader) slurmOptions(found options) {
	if o, ok := found["#SBATCH -D"]; ok {
		r.enter(o.value, o.Origin)
	}
	// file expands %u, the only pattern that is known before submission.
	file := func(o option) string {
		if strings.EqualFold(o.value, "none") {
			return ""
		}
		return strings.ReplaceAll(o.value, "%u", r.Get("USER").String())
	}
	var folders []string
	for _, o := range []option{found["#SBATCH -o"], found["#SBATCH -e"]} {
		if path := file(o); path != "" && !strings.Contains(filepath.Dir(path), "%") {
			r.need(path, Log, o.Origin)
			folders = append(folders, r.abs(filepath.Dir(path)))
		}
	}
	for _, folder := range folders {
		if folder != r.dir {
			r.makes(folder) // or else the script never starts
		}
	}
	if o := found["#SBATCH -i"]; !strings.Contains(file(o), "%") {
		r.need(file(o), Read, o.Origin)
	}
	r.Memory = megabytes(found["#SBATCH --mem"].value)
}

func (r *reader) pbsOptions(found options) {
	// -j sends both streams to the file of the stream that it names first.
	unused := map[string]string{"oe": "#PBS -e", "eo": "#PBS -o"}[found["#PBS -j"].value]
	for _, name := range []string{"#PBS -o", "#PBS -e"} {
		if o, ok := found[name]; ok && name != unused && !strings.ContainsAny(o.value, ":$") { // a host's name, or a pattern
			r.need(filepath.Join(filepath.Dir(o.value), "*"), Write, o.Origin)
		}
	}
}

var memorySize = regexp.MustCompile(`(?i)^(\d{1,7})([kmgt]?)b?$`)

// megabytes reads a size whose default unit is the mebibyte; zero if it cannot.
func megabytes(text string) uint64 {
	m := memorySize.FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	n, _ := strconv.ParseUint(m[1], 10, 64) // seven digits fit
	return n << map[string]int{"k": 10, "": 20, "m": 20, "g": 30, "t": 40}[strings.ToLower(m[2])]
}
