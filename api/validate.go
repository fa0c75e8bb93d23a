package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/labstack/echo/v4"
)

// maxValidationMessages keeps the answer to a large, wrong request small.
const maxValidationMessages = 10

var validation = &openapi3filter.Options{
	MultiError: true, SkipSettingDefaults: true, KeepValidatedValue: true,
	AuthenticationFunc: openapi3filter.NoopAuthenticationFunc,
}

// routesOf returns the document's operations by method and echo's form of the path.
func routesOf(document *openapi3.T) map[string]*routers.Route {
	routes := map[string]*routers.Route{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			key := method + " " + prefix + strings.NewReplacer("{", ":", "}", "").Replace(path)
			routes[key] = &routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return routes
}

// validate checks a request against its route, and leaves the body for the handler to
// read. An empty body counts as {}.
func validate(c echo.Context, route *routers.Route, body []byte) error {
	request := c.Request()
	if err := checkText(request, body); err != nil {
		return err
	}
	if err := checkQueryNames(request, route); err != nil {
		return err
	}
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	} else if kind, _, _ := mime.ParseMediaType(request.Header.Get(echo.HeaderContentType)); kind != echo.MIMEApplicationJSON {
		return problem(http.StatusUnsupportedMediaType, "not_json", `send the body with "Content-Type: application/json"`)
	}
	request.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

	path := map[string]string{}
	for i, name := range c.ParamNames() {
		path[name] = c.ParamValues()[i]
	}
	err := openapi3filter.ValidateRequest(request.Context(),
		&openapi3filter.RequestValidationInput{Request: request, PathParams: path, Route: route, Options: validation})
	if err == nil && !json.Valid(body) {
		// Decoders stop after the first value, and would silently drop the rest.
		return badRequest("body: text follows the JSON object; send one object in each request")
	} else if err == nil {
		return nil
	}
	found := validationMessages(err, "")
	return badRequest("%s", strings.Join(found[:min(len(found), maxValidationMessages)], "; "))
}

// checkText refuses invalid UTF-8 and NULs. JSON's decoder would replace a bad
// byte, and PostgreSQL cannot store a NUL.
func checkText(request *http.Request, body []byte) error {
	texts := []string{request.URL.Path, request.Header.Get(keyHeader),
		strings.ReplaceAll(strings.ReplaceAll(string(body), `\\`, ""), `\u0000`, "\x00")}
	for _, values := range request.URL.Query() {
		texts = append(texts, values...)
	}
	if all := strings.Join(texts, " "); !utf8.ValidString(all) || strings.ContainsRune(all, 0) {
		return badRequest("the request must be UTF-8 text without NUL characters")
	}
	return nil
}

// checkQueryNames keeps a mistyped filter from listing everything.
func checkQueryNames(request *http.Request, route *routers.Route) error {
	query, err := url.ParseQuery(request.URL.RawQuery)
	if err != nil {
		return badRequest("the query cannot be read: %v", err)
	}
	var known []string
	for _, parameter := range route.Operation.Parameters {
		if parameter.Value.In == openapi3.ParameterInQuery {
			known = append(known, parameter.Value.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return badRequest("%.40q is not a parameter of this route, which has %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return nil
}

// validationMessages rewrites the validator's errors, which quote whole schemas, as "field:
// reason".
func validationMessages(err error, where string) []string {
	var reason string
	switch err := err.(type) { //nolint:errorlint // each level of the tree is visited in turn
	case openapi3.MultiError:
		var all []string
		for _, each := range err {
			all = append(all, validationMessages(each, where)...)
		}
		return all
	case *openapi3filter.RequestError:
		if err.Parameter != nil {
			where = err.Parameter.Name
		}
		if err.Err != nil {
			return validationMessages(err.Err, where)
		}
		reason = err.Reason
	case *openapi3.SchemaError:
		where, reason = cmp.Or(where, strings.Join(err.JSONPointer(), ".")), schemaReason(err)
		// The document uses allOf only to give a shared schema a description.
		if cause, found := errors.AsType[*openapi3.SchemaError](err.Origin); found && err.SchemaField == "allOf" {
			reason = schemaReason(cause)
		}
	default:
		reason = err.Error()
	}
	return []string{fmt.Sprintf("%.80s: %.200s", cmp.Or(where, "body"), reason)}
}

func schemaReason(err *openapi3.SchemaError) string {
	if err.SchemaField == "nullable" {
		return "cannot be null; leave out what does not apply"
	}
	if example, ok := err.Schema.Example.(string); ok && slices.Contains([]string{"type", "format", "pattern"}, err.SchemaField) {
		return fmt.Sprintf("must be a string such as %q", example)
	}
	return err.Reason
}
