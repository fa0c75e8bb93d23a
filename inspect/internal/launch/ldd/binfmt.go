package ldd

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// binfmtFolder has a file for each format that the kernel hands to an interpreter, such as an emulator.
const binfmtFolder = "/proc/sys/fs/binfmt_misc"

// binfmtInterpreter returns the interpreter that is registered for a file, or "".
func binfmtInterpreter(folder, path string, data []byte) string {
	if status, _ := os.ReadFile(filepath.Join(folder, "status")); string(status) != "enabled\n" {
		return ""
	}
	entries, _ := os.ReadDir(folder) // it was readable just now
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(folder, entry.Name())) // "register" cannot be read
		format := map[string]string{}
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			format[key] = value
		}
		if _, enabled := format["enabled"]; enabled && (format["extension"] != "" && format["extension"] == filepath.Ext(path) || hasMagic(format, data)) {
			return format["interpreter"]
		}
	}
	return ""
}

func hasMagic(format map[string]string, data []byte) bool {
	offset, _ := strconv.Atoi(format["offset"])
	magic, _ := hex.DecodeString(format["magic"])
	mask, _ := hex.DecodeString(format["mask"]) // none means that every bit counts
	if len(magic) == 0 || offset < 0 || offset > len(data)-len(magic) {
		return false
	}
	for i, want := range magic {
		if differs := data[offset+i] ^ want; i < len(mask) && differs&mask[i] != 0 || i >= len(mask) && differs != 0 {
			return false
		}
	}
	return true
}
