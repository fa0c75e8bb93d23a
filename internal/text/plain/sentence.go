package plain

import (
	"slices"
	"strings"
)

var commonWords = strings.Fields(`a accept add an ask before cancel change check choose decide each extend give hand if import in it its job
	keep leave make name new no nobody nodes not nothing one only past project release reservation say set shorten start that the there
	this to try use wait withdraw without write you`)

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
