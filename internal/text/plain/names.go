package plain

import "strings"

// Names splits lists of users, nodes or the like at commas and white space.
func Names(lists ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(lists, ","), ",", " "))
}
