// Package secret holds the server's settings that must not reach a log. Secrets in reports are
// masked by inspect/internal/report/secret.
package secret

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is a secret as the configuration gives it: the text itself,
// {file: PATH} or {env: NAME}. It prints as "[secret]".
type Value struct {
	File string `yaml:"file" path:"true"`
	Env  string `yaml:"env"`
	// A pointer, so that printing a struct that holds a Value in an unexported
	// field shows an address.
	text *string
}

// Of returns the secret with this text.
func Of(text string) Value { return Value{text: &text} }

// IsSet reports whether the configuration gives the secret in any way.
func (v Value) IsSet() bool { return v.File != "" || v.Env != "" || v.text != nil && *v.text != "" }

// Reveal returns the text, or "" if it is not set. The file or the variable is
// read only now, so a command needs none of the secrets that it does not use.
func (v Value) Reveal() (string, error) {
	switch {
	case v.File != "":
		content, err := os.ReadFile(v.File)
		if err != nil {
			return "", fmt.Errorf("read a secret: %w", err)
		}
		return nonEmpty(string(content), "the secret's file "+v.File+" is empty")
	case v.Env != "":
		return nonEmpty(os.Getenv(v.Env), "the secret's environment variable "+v.Env+" is not set")
	case v.text != nil:
		return *v.text, nil
	}
	return "", nil
}

func nonEmpty(text, complaint string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New(complaint)
	}
	return text, nil
}

func (Value) String() string { return "[secret]" }

// UnmarshalYAML accepts the three forms.
func (v *Value) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*v = Of(node.Value)
		return nil
	}
	type source Value
	var from source
	if err := node.Decode(&from); err != nil || len(node.Content) != 2 || from.File+from.Env == "" {
		return errors.New("give the secret itself, {file: PATH} or {env: NAME}")
	}
	*v = Value(from)
	return nil
}
