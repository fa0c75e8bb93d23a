package preflight

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"perch/inspect/internal/child"
	"perch/inspect/internal/finding"
	"perch/inspect/internal/table"
)

const lustreMagic = 0x0bd00bd0

// allowance is a quota on one file system.
type allowance struct {
	mount        string
	bytes, files usage
}

type usage struct{ used, soft, hard uint64 }

// quota asks the site's own tools, which know its file servers. Elsewhere
// only the probes of the files' check can meet a quota.
func (e *examination) quota(ctx context.Context) {
	if !e.Login {
		return
	}
	commands := [][]string{{"quota", "--user", "--group", "--verbose", "--no-wrap", "--raw-grace", "--show-mntpoint", "--hide-device"}}
	devices := map[uint64]bool{}
	for _, folder := range append(e.folders(), e.here.Getenv("HOME")) {
		var stat unix.Stat_t
		var fs unix.Statfs_t
		if unix.Stat(folder, &stat) != nil || devices[stat.Dev] {
			continue
		}
		devices[stat.Dev] = true
		if unix.Statfs(folder, &fs) == nil && fs.Type == lustreMagic {
			commands = append(commands, []string{"lfs", "quota", "-q", "-u", strconv.Itoa(os.Getuid()), folder})
		}
	}
	in, asked, found := e.here.Environment, false, 0
	in.Dir = "/"
	for _, argv := range commands {
		if _, err := child.LookPath(in, argv[0]); err != nil {
			continue
		}
		asked = true
		output, _ := child.Output(ctx, in, argv...) // its status is 1 when over quota
		for _, a := range parseQuotas(output) {
			var stat unix.Stat_t
			if unix.Stat(a.mount, &stat) == nil && devices[stat.Dev] {
				found++
				e.judgeQuota(a.mount, "space", a.bytes, humanize.IBytes)
				e.judgeQuota(a.mount, "files", a.files, func(n uint64) string { return humanize.Comma(int64(n)) })
			}
		}
	}
	if asked {
		e.summarise("%s on these file systems", table.Count(found, "quota"))
	}
}

// parseQuotas reads the rows of quota and of lfs quota: a mount point, then
// for KiB and for files the use, the soft and hard limits and the grace. A
// star marks what is exceeded, and lfs breaks the line after a long path.
func parseQuotas(output string) []allowance {
	const columns = 9
	var list []allowance
	words := strings.Fields(output)
	for i, word := range words {
		if !strings.HasPrefix(word, "/") || i+columns > len(words) {
			continue
		}
		var numbers []uint64
		for _, column := range []int{1, 2, 3, 5, 6, 7} {
			if n, err := strconv.ParseUint(strings.Trim(words[i+column], "*[]"), 10, 53); err == nil {
				numbers = append(numbers, n)
			}
		}
		if len(numbers) == 6 && slices.Max([]uint64{numbers[1], numbers[2], numbers[4], numbers[5]}) > 0 {
			list = append(list, allowance{word, usage{numbers[0] << 10, numbers[1] << 10, numbers[2] << 10}, usage{numbers[3], numbers[4], numbers[5]}})
		}
	}
	return list
}

func (e *examination) judgeQuota(mount, what string, u usage, format func(uint64) string) {
	const advice = "delete or archive files there, or ask the site for a larger quota"
	limit := cmp.Or(u.soft, u.hard)
	switch {
	case limit == 0:
	case u.hard > 0 && u.used >= u.hard:
		e.report(finding.Error, "over_quota", fmt.Sprintf("the quota of %s on %s is used up: %s of %s", what, mount, format(u.used), format(u.hard)), advice)
	case u.used > limit:
		e.warn("over_quota", fmt.Sprintf("over the soft quota of %s on %s: %s of %s; writes fail once the grace time ends", what, mount, format(u.used), format(limit)), advice)
	case u.used >= limit-limit/10:
		e.warn("near_quota", fmt.Sprintf("near the quota of %s on %s: %s of %s", what, mount, format(u.used), format(limit)), advice)
	}
}
