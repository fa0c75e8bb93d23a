// Package sets treats lists of names as sets.
package sets

import "slices"

// Of returns the names as a set.
func Of(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Without returns, in order, the names that are not among those to leave out.
func Without(names, leaveOut []string) []string {
	out := Of(leaveOut)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return out[name] })
}
