// Package perch holds openapi.yaml, the description of the REST API, for package
// api to serve and to validate requests with. The program is in cmd/perch.
package perch

import _ "embed"

// OpenAPI is the text of openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte
