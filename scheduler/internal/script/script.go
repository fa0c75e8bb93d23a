// Package script reads batch scripts as sbatch does, for the back ends whose
// batch system does not.
package script

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"perch/scheduler"
	"perch/scheduler/internal/check"
)

// headSize is how much of a script can hold directives.
const headSize = 64 << 10

// Script is a batch script that need not be executable.
type Script struct {
	// Argv runs it, with its arguments, from any directory.
	Argv []string
	// Head is the comments before its first command.
	Head []string
}

// Read reads the script that is given as its path and arguments.
func Read(typed []string) (Script, error) {
	refuse := func(why any) (Script, error) {
		return Script{}, check.Refuse(scheduler.Invalid, "cannot submit %s: %v", typed[0], why)
	}
	path, err := filepath.Abs(typed[0])
	if err != nil {
		return refuse(err)
	}
	text, err := readHead(path)
	first, _, _ := strings.Cut(text, "\n")
	switch {
	case err != nil:
		return refuse(err)
	case strings.ContainsRune(first, 0):
		return refuse("it is a program, or text in UTF-16; a batch script must be plain text")
	case strings.Contains(text, "\r\n"):
		return refuse("it has DOS line ends; dos2unix converts it")
	case strings.HasPrefix(text, "\ufeff"):
		return refuse("it begins with a byte order mark; dos2unix removes that")
	}
	interpreter := []string{"/bin/sh"}
	if line, named := strings.CutPrefix(first, "#!"); named && strings.TrimSpace(line) != "" {
		// As for the kernel, all that follows the program is one argument.
		words := strings.Fields(line)
		interpreter = slices.DeleteFunc([]string{words[0], strings.Join(words[1:], " ")}, func(w string) bool { return w == "" })
	}
	return Script{Argv: slices.Concat(interpreter, []string{path}, typed[1:]), Head: comments(text)}, nil
}

func readHead(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, headSize))
	return string(head), err
}

func comments(text string) (lines []string) {
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "#"):
			lines = append(lines, line)
		case line != "":
			return lines
		}
	}
	return lines
}
