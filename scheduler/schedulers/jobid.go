package schedulers

import "regexp"

var bareJobID = regexp.MustCompile(`^(?:local-)?\d+(?:[_+]\d+)?$`)

// IsBareJobID reports whether text can only be a job's id. PBS's "4815.head" does
// not count, since a mistyped file name such as "4815.out" looks the same.
func IsBareJobID(text string) bool { return bareJobID.MatchString(text) }
