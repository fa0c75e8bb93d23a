package check

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"perch/inspect/internal/report/rankset"
)

// What a report holds of the output. The run's folder has all of it.
const (
	tailBytes  = 4 << 10
	tailLines  = 20
	maxOutputs = 64
)

// Output is the end of a stream, for all the ranks that wrote the same text.
type Output struct {
	Ranks  rankset.Set `json:"ranks"`
	Stream string      `json:"stream"` // stdout or stderr
	Tail   string      `json:"tail"`
}

// outputs returns the suspects' output first, and stderr before stdout.
func (f folder) outputs(suspects rankset.Set) (outputs []Output) {
	type text struct{ stream, tail string }
	writers := map[text]*rankset.Builder{}
	entries, _ := os.ReadDir(f.path(outputFolder)) // there is none if output is not kept
	for _, entry := range entries {
		number, stream, _ := strings.Cut(entry.Name(), ".")
		rank, err := strconv.Atoi(number)
		key := text{"std" + stream, tail(filepath.Join(f.path(outputFolder), entry.Name()))}
		if err != nil || rank < 0 || key.tail == "" {
			continue
		}
		if writers[key] == nil {
			writers[key] = new(rankset.Builder)
		}
		writers[key].Add(rank)
	}
	for key, ranks := range writers {
		outputs = append(outputs, Output{ranks.Set(), key.stream, key.tail})
	}
	suspected := func(o Output) int { return min(o.Ranks.Intersect(suspects).Len(), 1) }
	slices.SortFunc(outputs, func(a, b Output) int {
		return cmp.Or(suspected(b)-suspected(a), cmp.Compare(a.Stream, b.Stream), a.Ranks.First()-b.Ranks.First())
	})
	return outputs[:min(len(outputs), maxOutputs)]
}

func tail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // a shorter file is read from its start
	end, _ := io.ReadAll(io.LimitReader(file, tailBytes))
	lines := strings.Split(strings.Trim(strings.ToValidUTF8(string(end), "\uFFFD"), "\r\n"), "\n")
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}
