package config

import (
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Where an installed Perch keeps things.
const (
	InstalledFile    = "/etc/perch/perch.yaml"
	InstalledDataDir = "/var/lib/perch"
	InstalledSocket  = "/run/perch/perch.sock"
	// InstalledURLFile tells a host's users where the server is. They cannot
	// read InstalledFile, which may hold secrets.
	InstalledURLFile = "/etc/perch/url"
)

// Find returns the named file or, if none is named, InstalledFile where there is one.
func Find(named string) string {
	if _, err := os.Stat(InstalledFile); named == "" && err == nil {
		return InstalledFile
	}
	return named
}

// Choice is a value for a key, which is named like policy.time_zone.
type Choice struct {
	Key   string
	Value yaml.Node
}

// Choose makes a Choice.
func Choose[T string | bool | []string](key string, value T) Choice {
	choice := Choice{Key: key}
	_ = choice.Value.Encode(value) // none of these types can fail
	if choice.Value.Kind == yaml.SequenceNode {
		choice.Value.Style = yaml.FlowStyle
	}
	return choice
}

// InstalledChoices are how a package's configuration differs from Sample.
func InstalledChoices() []Choice {
	return []Choice{Choose("socket", InstalledSocket), Choose("data_dir", InstalledDataDir)}
}

// Fill returns Sample, comments and all, with the choices in place of the
// defaults. It refuses what Load would refuse, and errors name file.
func Fill(file string, choices []Choice) (string, error) {
	root, err := document([]byte(Sample))
	if err != nil {
		return "", err
	}
	lines := strings.Split(Sample, "\n")
	for _, choice := range choices {
		standard := lookUp(root, choice.Key)
		if standard == nil {
			return "", fmt.Errorf("the sample has no key %s", choice.Key)
		}
		encoded, err := yaml.Marshal(&choice.Value)
		if err != nil {
			return "", err
		}
		line := lines[standard.Line-1]
		key, old := line[:standard.Column-1], line[standard.Column-1:]
		if value := strings.TrimSpace(string(encoded)); value != old {
			lines[standard.Line-1] = key + value + "  # default: " + old
		}
	}
	filled := strings.Join(lines, "\n")
	_, err = parse([]byte(filled), file, "/")
	return filled, err
}

// lookUp returns the value of a dotted key, or nil.
func lookUp(section *yaml.Node, key string) *yaml.Node {
	name, rest, nested := strings.Cut(key, ".")
	for i := 0; i+1 < len(section.Content); i += 2 {
		switch {
		case section.Content[i].Value != name:
		case nested:
			return lookUp(section.Content[i+1], rest)
		default:
			return section.Content[i+1]
		}
	}
	return nil
}
