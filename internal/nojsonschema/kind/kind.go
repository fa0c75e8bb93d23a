// Package kind has the kinds of error that kin-openapi refers to. None is ever made.
package kind

type keyword struct{}

func (keyword) KeywordPath() []string { return nil }

type (
	Schema    struct{ keyword }
	Group     struct{ keyword }
	Reference struct{ keyword }
)
