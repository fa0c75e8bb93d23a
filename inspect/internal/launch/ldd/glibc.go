package ldd

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"perch/inspect/internal/binary/dynamic"
)

// glibc is a loader's build-time configuration. It differs between
// distributions and software stacks, so it is read from the constants in the
// loader's file.
type glibc struct {
	target      dynamic.Target
	systemDirs  []string // each ends in a slash
	lib         string   // the value of $LIB
	cacheFile   string
	preloadFile string

	levelFolders  bool // it searches glibc-hwcaps (2.33, and backports)
	legacyFolders bool // it searches tls, haswell and the like (until 2.36)
	legacyEntries bool // it takes such entries from the cache (until 2.39)
	passesFiles   bool // it skips a search path element that is a file (2.39)
	checksLevel   bool // it refuses a file that declares too high an x86-64 level
	// passesOdd is set if the loader is known to skip a file with dynamic.ErrOddTarget.
	passesOdd bool
	// assertsVersions is set if the loader aborts when a library has lost all its versions.
	assertsVersions bool
}

// usualLoader is the loader assumed for a library, which names none itself.
var usualLoader = map[dynamic.Target]string{
	dynamic.AMD64: "/lib64/ld-linux-x86-64.so.2",
	dynamic.ARM64: "/lib/ld-linux-aarch64.so.1",
	dynamic.I386:  "/lib/ld-linux.so.2",
}

// readGlibc returns nil if the loader is not glibc's.
func readGlibc(loader *dynamic.File, data []byte) *glibc {
	if !slices.Contains(loader.Defines, "GLIBC_PRIVATE") {
		return nil
	}
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	minor := minorVersion(data)
	g := &glibc{
		target:          loader.Target,
		systemDirs:      systemDirs(data),
		cacheFile:       pathEndingIn(data, "/ld.so.cache"),
		preloadFile:     pathEndingIn(data, "/ld.so.preload"),
		levelFolders:    has("x86-64-v3:x86-64-v2"),
		legacyFolders:   minor < 37,
		legacyEntries:   minor < 40,
		passesFiles:     minor >= 39,
		passesOdd:       has("(Debian GLIBC 2.36-"),
		checksLevel:     has("CPU ISA level is lower"),
		assertsVersions: has("version->filename == NULL") || has("with link time reference"),
	}
	if len(g.systemDirs) > 0 {
		first := g.systemDirs[0]
		g.lib = strings.Trim(first[strings.LastIndex(first, "/lib"):], "/")
	}
	return g
}

// minorVersion returns the 36 of 2.36, or 0 for a loader from before 2.33,
// which does not say.
func minorVersion(data []byte) int {
	_, after, _ := bytes.Cut(data, []byte(" release version 2."))
	digits, _, _ := bytes.Cut(after[:min(len(after), 8)], []byte("."))
	minor, _ := strconv.Atoi(string(digits))
	return minor
}

// wordStart returns where the printable word that reaches an offset begins.
func wordStart(data []byte, offset int) int {
	for offset > 0 && data[offset-1] > ' ' && data[offset-1] <= '~' {
		offset--
	}
	return offset
}

func pathEndingIn(data []byte, suffix string) string {
	at := bytes.Index(data, []byte(suffix+"\x00"))
	if at < 0 {
		return ""
	}
	text := string(data[wordStart(data, at) : at+len(suffix)])
	return text[strings.IndexByte(text, '/'):]
}

var libFolder = regexp.MustCompile(`^(/[\w.+@-]+)*/lib\w*(/[\w.+@-]+)*/$`)

// systemDirs finds the loader's table of default folders: paths that end in a
// slash, one after the other, the first of them a lib folder.
func systemDirs(data []byte) []string {
	for from := 0; ; {
		end := bytes.Index(data[from:], []byte("/\x00"))
		if end < 0 {
			return nil
		}
		end += from
		from = end + 2
		var dirs []string
		for dir := range bytes.SplitSeq(data[wordStart(data, end):], []byte{0}) {
			if !libFolder.Match(dir) {
				break
			}
			dirs = append(dirs, string(dir))
		}
		if dirs != nil {
			return dirs
		}
	}
}

func (g *glibc) inSystemDir(path string) bool {
	return slices.ContainsFunc(g.systemDirs, func(dir string) bool { return strings.HasPrefix(path, dir) })
}

// continuesAfter reports whether the loader tries a list's next folder after this error.
func (g *glibc) continuesAfter(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) || g.passesFiles && errors.Is(err, unix.ENOTDIR)
}
