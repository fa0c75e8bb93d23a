package preflight

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"

	"perch/inspect/internal/agent/child"
	"perch/inspect/internal/agent/node"
	"perch/internal/text/table"
)

// quotaState is a quota on one file system.
type quotaState struct {
	where        string
	bytes, files usage
}

type usage struct{ used, soft, hard uint64 }

// quotaTool is how the quotas of one kind of file system are asked for.
type quotaTool struct {
	argv  []string
	parse func(output string) []quotaState
}

// toolFor returns the tool for a mount. Lustre and GPFS have their own.
func toolFor(mount *procfs.MountInfo) quotaTool {
	switch mount.FSType {
	case "lustre":
		return quotaTool{[]string{"lfs", "quota", "-q", "-u", strconv.Itoa(os.Getuid()), mount.MountPoint}, parseQuotas}
	case "gpfs":
		return quotaTool{[]string{"mmlsquota", "-Y", filepath.Base(mount.Source)}, parseGPFSQuotas}
	}
	return quotaTool{[]string{
		"quota", "--user", "--group", "--verbose", "--no-wrap", "--raw-grace", "--show-mntpoint", "--hide-device", "--filesystem=" + mount.MountPoint,
	}, parseQuotas}
}

// mountsOf returns the distinct mounts that hold these folders.
func mountsOf(folders []string) []*procfs.MountInfo {
	all, _ := procfs.GetMounts() // with none, the check is reported as skipped
	var mounts []*procfs.MountInfo
	for _, folder := range folders {
		folder, err := filepath.EvalSymlinks(folder)
		var deepest *procfs.MountInfo
		for _, m := range all {
			holds := err == nil && strings.HasPrefix(folder+"/", strings.TrimSuffix(m.MountPoint, "/")+"/")
			if holds && (deepest == nil || len(m.MountPoint) >= len(deepest.MountPoint)) {
				deepest = m
			}
		}
		if deepest != nil && !slices.Contains(mounts, deepest) {
			mounts = append(mounts, deepest)
		}
	}
	return mounts
}

// quota asks the site's own tools, which know its file servers. Without them,
// only the files check's test writes can detect a quota.
func (e *examination) quota(ctx context.Context) {
	if !e.Login {
		return
	}
	in := node.Environment{Dir: "/", Env: []string{"LC_ALL=C", "PATH=" + e.here.Getenv("PATH") + ":/usr/lpp/mmfs/bin"}}
	found := 0
	for _, mount := range mountsOf(append(e.folders(), e.here.Getenv("HOME"))) {
		tool := toolFor(mount)
		output, _ := child.Output(ctx, in, tool.argv...) // the status is 1 both over a quota and without one
		for _, a := range tool.parse(output) {
			if max(a.bytes.soft, a.bytes.hard, a.files.soft, a.files.hard) > 0 {
				found++
			}
			e.judgeQuota(a.where, "space", a.bytes, humanize.IBytes)
			e.judgeQuota(a.where, "files", a.files, func(n uint64) string { return humanize.Comma(int64(n)) })
		}
	}
	if found > 0 {
		e.summarise("%s", table.Count(found, "quota"))
	}
}

// readQuota takes the use and the soft and hard limits, of KiB and then of files.
func readQuota(where string, texts ...string) []quotaState {
	var n [6]uint64
	for i, text := range texts {
		var err error
		if n[i], err = strconv.ParseUint(strings.Trim(text, "*[]"), 10, 53); err != nil {
			return nil
		}
	}
	return []quotaState{{where, usage{n[0] << 10, n[1] << 10, n[2] << 10}, usage{n[3], n[4], n[5]}}}
}

// parseGPFSQuotas reads rows of colon-separated fields, which a HEADER row names.
func parseGPFSQuotas(output string) []quotaState {
	var list []quotaState
	var header []string
	for line := range strings.Lines(output) {
		row := strings.Split(strings.TrimSpace(line), ":")
		if slices.Contains(row, "HEADER") {
			header = row
			continue
		}
		field := func(name string) string {
			if i := slices.Index(header, name); i >= 0 && i < len(row) {
				return row[i]
			}
			return ""
		}
		where := strings.TrimSuffix(field("filesystemName")+":"+field("filesetname"), ":")
		list = append(list, readQuota(where, field("blockUsage"), field("blockQuota"), field("blockLimit"),
			field("filesUsage"), field("filesQuota"), field("filesLimit"))...)
	}
	return list
}

// parseQuotas reads the rows of quota and of lfs quota: a mount point, then
// for KiB and for files the use, the soft and hard limits and the grace. A
// star marks what is exceeded, and lfs breaks the line after a long path.
func parseQuotas(output string) []quotaState {
	const columns = 9
	var list []quotaState
	words := strings.Fields(output)
	for i, word := range words {
		if row := words[i:]; strings.HasPrefix(word, "/") && len(row) >= columns {
			list = append(list, readQuota(word, row[1], row[2], row[3], row[5], row[6], row[7])...)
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
		e.fail("over_quota", fmt.Sprintf("the quota of %s on %s is used up: %s of %s", what, mount, format(u.used), format(u.hard)), advice)
	case u.used > limit:
		e.warn("over_quota", fmt.Sprintf("over the soft quota of %s on %s: %s of %s; writes fail once the grace time ends", what, mount, format(u.used), format(limit)), advice)
	case u.used >= limit-limit/10:
		e.warn("near_quota", fmt.Sprintf("near the quota of %s on %s: %s of %s", what, mount, format(u.used), format(limit)), advice)
	}
}
