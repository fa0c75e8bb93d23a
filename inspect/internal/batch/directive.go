package batch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"perch/internal/lazy"
)

// option is the value of one of the scheduler's options, from a comment at the top of the script.
type option struct {
	value string
	Origin
}

// options are by scheduler and shortest name, such as "#SBATCH -o". The last setting counts.
type options map[string]option

// longNames are sbatch's, which may be cut short.
var longNames = map[string]string{"--chdir": "-D", "--output": "-o", "--error": "-e", "--input": "-i"}

func shortName(name string) string {
	for long, short := range longNames {
		if len(name) >= len("--ch") && strings.HasPrefix(long, name) {
			return short
		}
	}
	return name
}

var (
	// optionWord matches a word with its quotes and escapes, or a comment.
	optionWord = lazy.Regexp(`(?:"[^"]*"|'[^']*'|\\.|[^\s#])+|#.*`)
	quoting    = lazy.Regexp(`"([^"]*)"|'([^']*)'|\\(.)`)
	// An option's value may be attached, or follow "=".
	optionText = lazy.Regexp(`^(?:(--[\w-]+)=?|(-\w))(.*)`)
)

// directiveWords splits what follows #SBATCH or #PBS. Neither expands anything.
func directiveWords(text string) []string {
	var words []string
	for _, word := range optionWord().FindAllString(text, -1) {
		if word[0] != '#' {
			words = append(words, quoting().ReplaceAllString(word, "$1$2$3"))
		}
	}
	return words
}

// readOptions also returns the schedulers that the script has directives for.
func readOptions(name, text string) (found options, schedulers map[string]bool) {
	found, schedulers = options{}, map[string]bool{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		if code := strings.TrimSpace(line); code != "" && code[0] != '#' {
			break // schedulers read no further
		}
		prefix := directive().FindString(line)
		if prefix == "" {
			continue
		}
		scheduler, words := strings.TrimSpace(prefix), directiveWords(line[len(prefix):])
		if slices.Contains(words, "hetjob") {
			break // the script runs in the first component
		}
		schedulers[scheduler] = true
		found.add(scheduler, words, Origin{At: fmt.Sprintf("%s:%d", name, i+1)})
	}
	return found, schedulers
}

func (o options) add(scheduler string, words []string, at Origin) {
	for i, word := range words {
		m := optionText().FindStringSubmatch(word)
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

func (r *reader) directives(name, text string) {
	found, schedulers := readOptions(name, text)
	r.slurmOptions(found)
	r.pbsOptions(found)
	if home := r.Get("HOME").String(); schedulers["#PBS"] && !schedulers["#SBATCH"] && home != "" {
		r.dir = home // where PBS starts every job
	}
}

func (r *reader) slurmOptions(found options) {
	if o, ok := found["#SBATCH -D"]; ok {
		r.enter(o.value, o.Origin)
	}
	// file fills in the one pattern, of such as %j, that is known beforehand.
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
	// -j joins the streams in the file of the one that it names first.
	unused := map[string]string{"oe": "#PBS -e", "eo": "#PBS -o"}[found["#PBS -j"].value]
	for _, name := range []string{"#PBS -o", "#PBS -e"} {
		if o, ok := found[name]; ok && name != unused && !strings.ContainsAny(o.value, ":$") { // a host's name, or a pattern
			r.need(filepath.Join(filepath.Dir(o.value), "*"), Write, o.Origin)
		}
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
