package plain

import (
	"slices"
	"strings"
)

var commonWords = strings.Fields(`a an add ask before check choose decide each extend give it its job leave name new no nobody nodes not nothing
	only past reservation shorten start that the there this to try use wait without write you`)

// Sentence ends a phrase that was worded for a terminal. It gets a capital only
// if it begins with a common word, since the case of a name matters.
func Sentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	if first, _, _ := strings.Cut(phrase, " "); slices.Contains(commonWords, first) {
		phrase = strings.ToUpper(phrase[:1]) + phrase[1:]
	}
	return strings.TrimSuffix(phrase, ".") + "."
}
