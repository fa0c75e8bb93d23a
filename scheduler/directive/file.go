package directive

import (
	"io"
	"os"
	"regexp"
	"slices"
)

// directiveLine also matches a line that starts with invisible characters, so that
// it is refused on submission instead of being run as a plain script.
var directiveLine = regexp.MustCompile(`(?m)^(?:[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}] *)*#(SBATCH|PBS)\b`)

// InFile reports whether path is a text file with directives near its top.
func InFile(path string) bool {
	const head = 16 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, head)) // running the file reports any read error
	return !slices.Contains(text, 0) && directiveLine.Match(text)
}
