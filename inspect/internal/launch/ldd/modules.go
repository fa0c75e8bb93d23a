package ldd

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxModuleFile = 256 << 10

// modulePlaces returns the library folders of the modules on MODULEPATH, the
// highest version of each first.
func modulePlaces(env environment, deadline time.Time) (places []place) {
	syntax := newModuleSyntax()
	for _, root := range filepath.SplitList(env["MODULEPATH"]) {
		if !isFolder(root) {
			continue
		}
		var found []place
		// A module that cannot be read is no use, so errors are passed over.
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil || time.Now().After(deadline):
				return fs.SkipAll
			case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
				return nil
			}
			found = append(found, syntax.places(name, readModuleFile(filepath.Join(root, name)), env)...)
			return nil
		})
		slices.SortStableFunc(found, func(a, b place) int { return compareNames([]byte(b.module), []byte(a.module)) })
		places = append(places, found...)
	}
	return places
}

func readModuleFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxModuleFile {
		return ""
	}
	text, _ := os.ReadFile(path) // an unreadable module counts as empty
	return string(text)
}

// moduleSyntax reads the plain assignments and path commands of Tcl and Lua
// module files. They are programs, and are never run; what they compute in
// other ways is missed.
type moduleSyntax struct{ tclCommand, tclEnv, luaAssignment, luaCall, luaToken *regexp.Regexp }

func newModuleSyntax() moduleSyntax {
	return moduleSyntax{
		tclCommand:    regexp.MustCompile(`^(set|setenv|prepend-path|append-path)\s+(?:(?:-d|--delim)[\s=]+\S+\s+)?(\w+)\s+(.+)$`),
		tclEnv:        regexp.MustCompile(`\$(?:::)?env\((\w+)\)`),
		luaAssignment: regexp.MustCompile(`^(?:local\s+)?(\w+)\s*=\s*(.+)$`),
		luaCall:       regexp.MustCompile(`^(setenv|prepend_path|append_path)\s*[({]\s*["'](\w+)["']\s*,(.+)$`),
		luaToken:      regexp.MustCompile(`os\.getenv\(\s*["']\w+["']\s*\)|"[^"]*"|'[^']*'|--.*|\w+|[(),]`),
	}
}

// module is the state of a module file being read.
type module struct {
	moduleSyntax
	name      string
	env       environment
	variables map[string]string
	places    []place
}

func (s moduleSyntax) places(file, text string, env environment) []place {
	name, isLua := strings.CutSuffix(file, ".lua")
	if !isLua && !strings.HasPrefix(text, "#%Module") {
		return nil
	}
	m := &module{moduleSyntax: s, name: name, env: env, variables: map[string]string{
		"myModuleFullName": name, "myModuleName": path.Dir(name), "myModuleVersion": path.Base(name),
	}}
	for line := range strings.Lines(text) {
		if isLua {
			m.readLua(strings.TrimSpace(line))
		} else {
			m.readTcl(strings.TrimSpace(line))
		}
	}
	return m.places
}

func (m *module) set(variable, value string) {
	if strings.HasSuffix(variable, "LIBRARY_PATH") {
		for _, dir := range filepath.SplitList(value) {
			p := place{dir: dir}
			if variable == "LD_LIBRARY_PATH" { // the others serve only the compiler
				p.module = m.name
			}
			if path.IsAbs(dir) {
				m.places = append(m.places, p)
			}
		}
		// The first mention of a folder counts, so entries with a module go first.
		slices.SortStableFunc(m.places, func(a, b place) int { return len(b.module) - len(a.module) })
	}
	m.variables[variable] = value
}

// expander returns a function that gives variables' values, up to a total of
// the longest path list: each line could double a value.
func (m *module) expander() func(string) string {
	budget := 4096
	return func(variable string) string {
		value, ok := m.variables[variable]
		if !ok {
			value = m.env[variable]
		}
		if budget -= len(value); budget < 0 {
			return ""
		}
		return value
	}
}

func (m *module) readTcl(line string) {
	match := m.tclCommand.FindStringSubmatch(line)
	if match == nil {
		return
	}
	value := strings.Trim(match[3], `"`)
	if strings.HasPrefix(value, "{") {
		value = strings.Trim(value, "{}")
	}
	value = strings.NewReplacer("[module-info name]", m.name, "[file tail [module-info name]]", path.Base(m.name)).Replace(value)
	m.set(match[2], os.Expand(m.tclEnv.ReplaceAllString(value, "$${$1}"), m.expander()))
}

func (m *module) readLua(line string) {
	if match := m.luaCall.FindStringSubmatch(line); match != nil {
		m.set(match[2], m.evaluateLua(match[3]))
	} else if match := m.luaAssignment.FindStringSubmatch(line); match != nil {
		m.set(match[1], m.evaluateLua(match[2]))
	}
}

// evaluateLua joins the strings and variables of an expression. A comma within
// brackets is taken as pathJoin's; one outside ends the expression.
func (m *module) evaluateLua(expression string) string {
	var value strings.Builder
	depth, expand := 0, m.expander()
	for _, token := range m.luaToken.FindAllString(expression, -1) {
		switch {
		case token == "(":
			depth++
		case depth == 0 && (token == ")" || token == ","), strings.HasPrefix(token, "--"):
			return value.String()
		case token == ")":
			depth--
		case token == ",":
			value.WriteByte('/')
		case token[0] == '"' || token[0] == '\'':
			value.WriteString(token[1 : len(token)-1])
		default:
			value.WriteString(expand(strings.Trim(strings.TrimPrefix(token, "os.getenv"), `()"' `)))
		}
	}
	return value.String()
}
