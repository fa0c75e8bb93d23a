package slurm

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"perch/internal/lazy"
	"perch/scheduler"
)

var (
	placeholder = lazy.Regexp(`%(\d*)([%AabJjNnrSstux])`)
	// laterPlaceholder is left as it is by the releases before those below.
	laterPlaceholder = lazy.Regexp(`%\d*[brS]`)
)

const (
	knowsLastDigit = "24.11" // %b
	knowsRestarts  = "25.11" // %r and %S
	// noTask is the index that Slurm gives a job outside an array.
	noTask = "4294967294"
)

// withLaterFields lists jobs. If a file name has a placeholder of a later release,
// and this is one, it adds what outputs needs, which older commands refuse to list.
func (c *Cluster) withLaterFields(ctx context.Context, fields []string, restarts string, list func(fields []string) ([]row, error)) ([]row, error) {
	rows, err := list(fields)
	if err != nil || !slices.ContainsFunc(rows, func(r row) bool { return laterPlaceholder().MatchString(r["STDOUT"] + " " + r["STDERR"]) }) {
		return rows, err
	}
	settings, err := c.recentSettings(ctx)
	if err == nil && settings["SLURM_VERSION"] >= knowsRestarts {
		// Commands that are older than the controller lack them, and all else is still good.
		if more, err := list(slices.Concat(fields, []string{restarts, "SLUID"})); err == nil {
			rows = more
		}
	}
	for _, r := range rows {
		r["Release"] = settings["SLURM_VERSION"]
	}
	return rows, err
}

// outputs fills in the placeholders of a batch job's file names, as sbatch(1)
// lists them. Only some commands of some versions do.
func outputs(job scheduler.JobRecord, r row) []string {
	number, stdout := r["JobID"], r["STDOUT"]
	array, task, inArray := strings.Cut(job.ID, "_")
	if !inArray {
		array, task = number, noTask
	}
	// squeue makes up this name, also where Slurm uses another.
	if stdout == "" || stdout == filepath.Join(job.WorkDir, "slurm-"+number+".out") {
		if stdout = "slurm-%j.out"; inArray {
			stdout = "slurm-%A_%a.out"
		}
	}
	numbers := map[string]string{"A": array, "a": task, "J": number, "j": number, "n": "0", "r": r["RestartCnt"], "t": "0"}
	if r["Release"] >= knowsLastDigit && task != "" {
		numbers["b"] = task[len(task)-1:]
	}
	words := map[string]string{"%": "%", "N": r["BatchHost"], "S": r["SLUID"], "s": "batch", "u": job.User, "x": job.Name}
	if words["N"] == "" && len(job.Nodes) > 0 {
		words["N"] = job.Nodes[0]
	}
	var paths []string
	for _, pattern := range []string{stdout, cmp.Or(r["STDERR"], stdout)} {
		path := placeholder().ReplaceAllStringFunc(pattern, func(match string) string {
			m := placeholder().FindStringSubmatch(match)
			if n := numbers[m[2]]; n != "" {
				width, _ := strconv.Atoi(m[1])
				return strings.Repeat("0", max(0, min(width, 10)-len(n))) + n
			}
			if words[m[2]] == "" && m[1] != "" {
				return match[1:] // a release that does not know it keeps all but the %
			}
			return cmp.Or(words[m[2]], match)
		})
		if strings.Contains(pattern, `\`) {
			path = strings.ReplaceAll(pattern, `\`, "")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(job.WorkDir, path)
		}
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}
