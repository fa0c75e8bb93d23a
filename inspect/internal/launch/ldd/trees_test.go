package ldd

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"perch/inspect/internal/binary/dynamic"
)

// tree is a random program, libraries and environment. The same seed gives the
// same tree.
type tree struct {
	*rand.Rand
	t       *testing.T
	root    string
	request Request
	flat    bool     // it has no subfolders for CPUs
	placed  []string // the good libraries
	story   []string // what was made, for a failure's report
}

const treeLibraries = 6

// treeFolders are where libraries go. "link" is a symbolic link to deep/b.
var treeFolders = []string{"a", "b", "c", "bin", "deep/b", "deep/a", "work"}

func (tr *tree) percent(n int) bool { return tr.IntN(100) < n }

func pick[T any](tr *tree, choices ...T) T { return choices[tr.IntN(len(choices))] }

func (tr *tree) path(name string) string { return tr.root + "/" + name }

func (tr *tree) tell(what string, detail any) {
	text, _ := json.Marshal(detail)
	tr.story = append(tr.story, fmt.Sprintf("%s %s", what, text))
}

// libraryName gives names whose order in the cache differs from their bytes'.
func libraryName(i int) string { return fmt.Sprintf("libt%d.so.%d", i%2, 7+i) }

func growTree(t *testing.T, seed uint64) *tree {
	tr := &tree{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, root: t.TempDir()}
	tr.flat = tr.percent(25)
	for _, dir := range treeFolders {
		must(t, os.MkdirAll(tr.path(dir), 0o755))
	}
	must(t, os.Symlink("deep/b", tr.path("link")))
	write(t, tr.path("work/file"), "")
	for i := range treeLibraries {
		for range 3 + tr.IntN(8) {
			tr.placeLibrary(i)
		}
	}
	tr.placeProgram()
	tr.chooseEnvironment()
	return tr
}

func (tr *tree) searchElement() string {
	if tr.percent(55) {
		return tr.path(pick(tr, "a", "b", "c", "link", "deep/a", "a/", "b//", "link/../a"))
	}
	return pick(tr, "$ORIGIN", "${ORIGIN}", "$ORIGIN/../a", "${ORIGIN}/../b", "$ORIGIN/../c/", "$ORIGIN/../../a",
		tr.path("a/$LIB"), tr.path("b/${LIB}"), tr.path("a/$PLATFORM"), "$ORIGIN/../c/${PLATFORM}", tr.path("a/$LIBS"), "$ORIGINAL", "${ORIGIN", "$",
		"", "", ".", "../a", "../c", "file", tr.path("work/file"), tr.path("absent"), "absent", " "+tr.path("a"))
}

func (tr *tree) searchPath(separators ...string) string {
	if tr.percent(4) {
		return ""
	}
	list := tr.searchElement()
	for range tr.IntN(6) {
		list += pick(tr, separators...) + tr.searchElement()
	}
	return list
}

func (tr *tree) reference(i int) string {
	if tr.percent(95) {
		return libraryName(i)
	}
	return pick(tr, tr.path("a"), "$ORIGIN", "../b", "${ORIGIN}/../c") + "/" + libraryName(i)
}

// object returns the parts that programs and libraries share.
func (tr *tree) object(dependencies int) forged {
	f := forged{SysVHash: tr.percent(30)}
	for _, i := range tr.Perm(treeLibraries)[:dependencies] {
		d := dynamic.Dependency{Tag: elf.DT_NEEDED, Name: tr.reference(i)}
		f.Dependencies = append(f.Dependencies, d)
		if tr.percent(40) {
			s := forgedSymbol{Name: fmt.Sprint("symbol", i), Weak: tr.percent(15), Call: tr.percent(60)}
			if tr.percent(50) && d.Name == libraryName(i) {
				s.Library, s.Version = d.Name, pick(tr, "V1", "V2")
			}
			f.Imports = append(f.Imports, s)
		}
	}
	if tr.percent(10) {
		f.Dependencies = append(f.Dependencies, dynamic.Dependency{Tag: elf.DT_NEEDED, Name: "libc.so.6"})
	}
	if tr.percent(45) {
		f.RPath = new(tr.searchPath(":"))
	}
	if tr.percent(35) {
		f.RunPath = new(tr.searchPath(":"))
	}
	if tr.percent(8) {
		f.Flags |= elf.DF_1_NODEFLIB
	}
	if tr.percent(20) {
		f.Flags |= elf.DF_1_NOW
	}
	if tr.percent(5) && hostMachine.target == dynamic.AMD64 {
		f.Level = 1 + tr.IntN(5) // no CPU has level 5
	}
	return f
}

func (tr *tree) library(i int) forged {
	f := tr.object(pick(tr, 0, 0, 1, 1, 2))
	if tr.percent(85) {
		f.Soname = libraryName(i)
	} else if tr.percent(50) {
		f.Soname = libraryName(tr.IntN(treeLibraries))
	}
	// The loader never finishes a cycle of filters.
	if i+1 < treeLibraries && f.Soname == libraryName(i) && tr.percent(6) {
		f.Dependencies = append(f.Dependencies, dynamic.Dependency{Tag: pick(tr, elf.DT_FILTER, elf.DT_AUXILIARY), Name: libraryName(treeLibraries - 1)})
	}
	f.Versions = pick(tr, nil, []string{"V1"}, []string{"V1", "V2"}, []string{"V1", "V2"}, []string{"V0", "V1", "V2"})
	for _, version := range append([]string{""}, f.Versions...) {
		if version == "" && f.Versions == nil && tr.percent(90) || tr.percent(50) {
			f.Exports = append(f.Exports, forgedSymbol{Name: fmt.Sprint("symbol", i), Version: version, Hidden: f.Versions != nil && tr.percent(30)})
		}
	}
	return f
}

func (tr *tree) placeLibrary(i int) {
	dir := pick(tr, treeFolders...)
	if !tr.flat && tr.percent(35) {
		dir += "/" + pick(tr, "glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v4", "glibc-hwcaps/other",
			"tls", "x86_64", "tls/x86_64", "x86_64/x86_64", "x86_64/tls", "haswell", "avx512_1", "aarch64", "atomics",
			"lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64", "$LIBS")
	}
	path := tr.path(dir + "/" + libraryName(i))
	if _, err := os.Lstat(path); err == nil {
		return
	}
	must(tr.t, os.MkdirAll(filepath.Dir(path), 0o755))
	switch {
	case tr.percent(12):
		tr.placeObstacle(path, i)
	case tr.percent(10) && tr.placed != nil:
		target := pick(tr, tr.placed[len(tr.placed)-1], pick(tr, tr.placed...))
		tr.tell(path+" links to", target)
		must(tr.t, pick(tr, os.Symlink, os.Link)(target, path))
	default:
		f := tr.library(i)
		tr.tell(path, f)
		write(tr.t, path, string(f.bytes()))
		if !slices.ContainsFunc(f.Dependencies, func(d dynamic.Dependency) bool { return d.Tag != elf.DT_NEEDED }) {
			tr.placed = append(tr.placed, path)
		}
	}
}

// placeObstacle puts something there that the loader may skip, or stop at.
func (tr *tree) placeObstacle(path string, i int) {
	content := forged{Soname: libraryName(i)}.bytes()
	kind := pick(tr, "class", "class", "machine", "machine", "header", "header", "short", "text", "folder", "dangling", "loop", "loop", "program", "device")
	tr.tell(path, kind)
	switch kind {
	case "class":
		content[elf.EI_CLASS] = byte(elf.ELFCLASS32)
	case "machine":
		content[18] = byte(elf.EM_PPC64)
		content[pick(tr, elf.EI_OSABI, elf.EI_PAD, 20, 63)] ^= 2
	case "header":
		const fileType, version, entrySize = 16, 20, 54
		at, value := pick(tr, 1, elf.EI_DATA, elf.EI_VERSION, elf.EI_ABIVERSION, elf.EI_OSABI, elf.EI_ABIVERSION, 12, fileType, version, entrySize), byte(tr.IntN(6))
		content[elf.EI_OSABI] = pick(tr, byte(elf.ELFOSABI_NONE), byte(elf.ELFOSABI_LINUX))
		content[at] = value
		tr.tell("  byte, value, ABI", []int{at, int(value), int(content[elf.EI_OSABI])})
	case "short":
		content = content[:pick(tr, 0, 20, 63, 100)]
	case "text":
		content = []byte(strings.Repeat("INPUT(-lother)\n", 8))
	case "program":
		content = forged{Program: true}.bytes()
	case "folder":
		must(tr.t, os.Mkdir(path, 0o755))
		return
	default:
		must(tr.t, os.Symlink(map[string]string{"dangling": "absent", "loop": path, "device": "/dev/null"}[kind], path))
		return
	}
	write(tr.t, path, string(content))
}

func (tr *tree) placeProgram() {
	f := tr.object(1 + tr.IntN(3))
	f.Program = true
	tr.tell("the program", f)
	write(tr.t, tr.path("bin/program"), string(f.bytes()))
	must(tr.t, os.Symlink("../../bin/program", tr.path("deep/b/program")))
	tr.request = Request{Program: pick(tr, tr.path("bin/program"), tr.path("link/program"), "../bin/program"), Dir: tr.path("work")}
}

func (tr *tree) chooseEnvironment() {
	env := []string{}
	if tr.percent(85) {
		env = append(env, "LD_LIBRARY_PATH="+tr.searchPath(":", ":", ";"))
	}
	if tr.percent(25) {
		env = append(env, "LD_PRELOAD="+tr.reference(tr.IntN(treeLibraries))+pick(tr, " ", ":", " : ")+pick(tr, "", tr.reference(tr.IntN(treeLibraries))))
	}
	if tr.percent(20) {
		env = append(env, pick(tr, "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F", "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-ERMS",
			"GLIBC_TUNABLES=glibc.malloc.check=0:glibc.cpu.hwcaps=-SSE4_2", "GLIBC_TUNABLES=glibc.cpu.hwcap_mask=0", "LD_HWCAP_MASK=0x4", "LD_BIND_NOW=1", "LD_BIND_NOW="))
	}
	tr.request.Env = env
	tr.tell("the request", tr.request)
	if tr.percent(40) {
		tr.installCache()
	}
	if tr.percent(8) {
		list := fmt.Sprintf("# %s\n%s\t%s", libraryName(0), tr.reference(tr.IntN(treeLibraries)), pick(tr, "", "\n", libraryName(1)))
		tr.tell("ld.so.preload", list)
		replaceSystemFile(tr.t, "/etc/ld.so.preload", list)
	}
}

// installCache has ldconfig index some of the tree alone. It runs with the tree
// as its root, in which a link makes the tree's own path lead to the top.
func (tr *tree) installCache() {
	must(tr.t, os.MkdirAll(filepath.Dir(tr.root+tr.root), 0o755))
	must(tr.t, os.Symlink("/", tr.root+tr.root))
	folders := tr.path(pick(tr, "a", "b", "c")) + "\n" + tr.path(pick(tr, "a", "b", "c", "deep/a", "bin"))
	write(tr.t, tr.path("conf"), folders+"\n")
	format := "new"
	if tr.flat { // ldconfig 2.36 crashes when it writes subfolders in the older formats
		format = pick(tr, "compat", "old")
	}
	tr.tell("the cache", []string{format, folders})
	run(tr.t, exec.Command("/sbin/ldconfig", "-X", "-r", tr.root, "-f", "/conf", "-C", "/cache", "-c", format))
	replaceSystemFile(tr.t, "/etc/ld.so.cache", read(tr.t, tr.path("cache")))
}
