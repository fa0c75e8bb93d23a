package ldd

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"perch/inspect/internal/binary/dynamic"
)

// hwcaps is the processor-specific subfolders that a loader looks in.
type hwcaps struct {
	platform string   // the value of $PLATFORM
	levels   []string // the subfolders of glibc-hwcaps, best first
	legacy   []string // the parts of the older subfolders, outermost first
	// legacyBits is those parts as the cache encodes them. From 2.37 to 2.39 the
	// loader searches no such subfolders, yet accepts any such entry.
	legacyBits uint64
}

// legacyBit gives the cache's bit for each part of an older subfolder.
var legacyBit = map[string]uint64{
	"sse2": 1 << 0, "x86_64": 1 << 1, "avx512_1": 1 << 2, "atomics": 1 << 8,
	"i686": 1 << 49, "haswell": 1 << 50, "xeon_phi": 1 << 51, "tls": 1 << 63,
}

func newHWCaps(g *glibc, c *cpu, env environment) hwcaps {
	c = c.without(env.tunable("glibc.cpu.hwcaps"))
	var h hwcaps
	if g.legacyEntries {
		h.legacyBits = ^uint64(0)
	}
	var features []string
	h.platform, features = c.platform(g.target)
	if g.levelFolders && g.target == dynamic.AMD64 {
		for level := c.level; level > 1; level-- {
			h.levels = append(h.levels, fmt.Sprintf("x86-64-v%d", level))
		}
	}
	if g.legacyFolders {
		h.legacy = []string{"tls", h.platform}
		h.legacyBits = legacyBit["tls"]
		if h.platform != "x86_64" { // that bit is the feature of the same name
			h.legacyBits |= legacyBit[h.platform]
		}
		for _, feature := range features {
			if legacyBit[feature]&env.hwcapMask() != 0 {
				h.legacy = append(h.legacy, feature)
				h.legacyBits |= legacyBit[feature]
			}
		}
	}
	return h
}

// platform returns the loader's name for the processor, and the features that
// have subfolders of their own. Only Intel's processors get special names.
func (c *cpu) platform(target dynamic.Target) (name string, features []string) {
	switch {
	case target == dynamic.I386:
		return "i686", []string{"sse2"}
	case target == dynamic.ARM64 && c.has("atomics"):
		return "aarch64", []string{"atomics"}
	case target == dynamic.ARM64:
		return "aarch64", nil
	case c.intel && c.has("avx512cd", "avx512er", "avx512pf"):
		return "xeon_phi", []string{"x86_64"}
	}
	name, features = "x86_64", []string{"x86_64"}
	if c.intel && c.has("avx2", "fma", "bmi1", "bmi2", "abm", "movbe", "popcnt") {
		name = "haswell"
	}
	if c.intel && c.has("avx512cd", "avx512bw", "avx512dq", "avx512vl") {
		features = []string{"avx512_1", "x86_64"}
	}
	return name, features
}

// subfolders returns the places to try within a folder, in order. Each ends in a
// slash, but for the last, which is the folder itself.
func (h hwcaps) subfolders() []string {
	var all []string
	for _, level := range h.levels {
		all = append(all, "glibc-hwcaps/"+level+"/")
	}
	// Every subset of the older parts, counting down as a binary number.
	for subset := 1<<len(h.legacy) - 1; subset > 0; subset-- {
		var parts []string
		for i, part := range h.legacy {
			if subset>>(len(h.legacy)-1-i)&1 != 0 {
				parts = append(parts, part)
			}
		}
		if folder := path.Join(parts...) + "/"; !slices.Contains(all, folder) {
			all = append(all, folder)
		}
	}
	return append(all, "")
}

// tunable returns the last setting of a name in GLIBC_TUNABLES.
func (e environment) tunable(name string) (value string) {
	for setting := range strings.SplitSeq(e["GLIBC_TUNABLES"], ":") {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

func (e environment) hwcapMask() uint64 {
	for _, setting := range []string{e.tunable("glibc.cpu.hwcap_mask"), e["LD_HWCAP_MASK"]} {
		if mask, err := strconv.ParseUint(setting, 0, 64); err == nil {
			return mask
		}
	}
	return ^uint64(0)
}
