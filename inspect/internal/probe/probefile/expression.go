package probefile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// bare returns an expression with the insides of its literals blanked, byte for byte.
func bare(expression string) (text string, closed bool) {
	out := []byte(expression)
	var quote byte
	for i := 0; i < len(out); i++ {
		switch c := out[i]; {
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0:
		case c == quote:
			quote = 0
		case c == '\\' && i+1 < len(out):
			out[i], out[i+1] = ' ', ' '
			i++
		default:
			out[i] = ' '
		}
	}
	return string(out), quote == 0
}

// split cuts a list at the commas outside brackets and literals.
func split(list string) (items []string) {
	text, _ := bare(list)
	depth, start := 0, 0
	for i, c := range []byte(text) {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case ',':
			if depth == 0 {
				items, start = append(items, strings.TrimSpace(list[start:i])), i+1
			}
		}
	}
	return append(items, strings.TrimSpace(list[start:]))
}

// checkText refuses text that cannot be a place, name or expression.
func checkText(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty; give it a value or remove it")
	case len(text) > MaxExpression:
		return fmt.Errorf("it is longer than %d bytes; shorten it", MaxExpression)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%.60q has a control character; remove it", text)
	case strings.ContainsAny(text, "“”‘’"):
		return fmt.Errorf("%.60q has a word processor's curly quotes; retype them as straight ones", text)
	}
	return nil
}

// checkExpression refuses an expression that is incomplete, or that could have side effects.
func checkExpression(expression string) error {
	if err := checkText(expression); err != nil {
		return err
	}
	text, closed := bare(expression)
	count := func(s string) int { return strings.Count(text, s) }
	// Fortran's "/=" compares. RespellUnequal is for when the language is known.
	assignments := strings.NewReplacer("<<=", "=", ">>=", "=", "==", "", "!=", "", "<=", "", ">=", "", "/=", "").Replace(text)
	switch {
	case !closed, count("(") != count(")"), count("[") != count("]"):
		return fmt.Errorf("%.60q has an unmatched bracket or quote; if it is in a [list] and has a comma, put it in quotes", expression)
	case strings.Contains(assignments, "="), count("++") > 0, count("--") > 0:
		return fmt.Errorf("%.60q would change the program's data; to compare, write ==", expression)
	case count("$_shell") > 0:
		return fmt.Errorf("%.60q would run a command, and a probe may only read; remove it", expression)
	}
	return nil
}

// RespellUnequal writes Fortran's "/=" as ".ne.", the only form that gdb knows. Outside Fortran, "/=" is an
// assignment.
func RespellUnequal(expression string) string {
	text, _ := bare(expression)
	for at := strings.LastIndex(text, "/="); at >= 0; at = strings.LastIndex(text[:at], "/=") {
		expression = expression[:at] + " .ne. " + expression[at+len("/="):]
	}
	return expression
}
