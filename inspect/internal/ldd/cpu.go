package ldd

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"

	"perch/inspect/internal/ldd/dso"
)

// cpu is the processor as the loader sees it.
type cpu struct {
	target dso.Target
	intel  bool
	flags  map[string]bool // by their names in /proc/cpuinfo
}

// levelFlags holds what each x86-64 level adds to the one below.
var levelFlags = [...][]string{
	2: {"cx16", "lahf_lm", "popcnt", "pni", "ssse3", "sse4_1", "sse4_2"},
	3: {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"},
	4: {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}

func hostCPU() (*cpu, error) {
	info, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return nil, fmt.Errorf("learn this CPU's features: %w", err)
	}
	defer info.Close()
	c := &cpu{target: dso.AMD64, flags: map[string]bool{}}
	if runtime.GOARCH == "arm64" {
		c.target = dso.ARM64
	}
	// The first processor's record is enough, and the kernel is slow to write all.
	lines := bufio.NewScanner(info)
	for lines.Scan() && lines.Text() != "" {
		key, value, _ := strings.Cut(lines.Text(), ":")
		switch strings.TrimSpace(key) {
		case "vendor_id":
			c.intel = strings.TrimSpace(value) == "GenuineIntel"
		case "flags", "Features":
			for flag := range strings.FieldsSeq(value) {
				c.flags[flag] = true
			}
		}
	}
	return c, lines.Err()
}

func (c *cpu) runs(t dso.Target) bool { return t == c.target || c.target == dso.AMD64 && t == dso.I386 }

func (c *cpu) has(flags ...string) bool { return len(c.lacks(flags)) == 0 }

func (c *cpu) lacks(flags []string) (missing []string) {
	for _, flag := range flags {
		if !c.flags[flag] {
			missing = append(missing, flag)
		}
	}
	return missing
}

// level returns the highest x86-64 level that the processor meets.
func (c *cpu) level() int {
	level := 1
	for level+1 < len(levelFlags) && c.has(levelFlags[level+1]...) {
		level++
	}
	return level
}

// without returns the processor less the features that a glibc.cpu.hwcaps
// tunable, such as "-AVX2,-FMA", hides from the loader.
func (c *cpu) without(tunable string) *cpu {
	masked := &cpu{c.target, c.intel, maps.Clone(c.flags)}
	for item := range strings.SplitSeq(tunable, ",") {
		switch item {
		case "-LZCNT":
			delete(masked.flags, "abm")
		case "-AVX", "-AVX2", "-BMI1", "-BMI2", "-FMA", "-MOVBE", "-POPCNT", "-SSSE3", "-SSE4_1", "-SSE4_2",
			"-AVX512F", "-AVX512BW", "-AVX512CD", "-AVX512DQ", "-AVX512VL", "-AVX512ER", "-AVX512PF":
			delete(masked.flags, strings.ToLower(item[1:]))
		}
	}
	return masked
}
