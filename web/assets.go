package web

import (
	_ "embed"
	"net/http"

	"github.com/labstack/echo/v4"

	"perch/inspect"
)

var (
	//go:embed assets/perch.css
	style string
	//go:embed assets/perch.js
	script string
	//go:embed assets/perch.svg
	icon string
)

type asset struct{ mediaType, content, version string }

// loadAssets builds on the reports' stylesheet and script, so that a report
// looks the same here as when it is saved.
func loadAssets() map[string]asset {
	of := func(mediaType, content string) asset { return asset{mediaType, content, digest(content)[:12]} }
	reportStyle, reportScript := inspect.Assets()
	return map[string]asset{
		"perch.css": of("text/css; charset=utf-8", reportStyle+style),
		"perch.js":  of("text/javascript; charset=utf-8", reportScript+script),
		"perch.svg": of("image/svg+xml", icon),
	}
}

// assetPath changes with the content, so browsers may cache the asset.
func (s *site) assetPath(name string) string {
	return "/assets/" + name + "?v=" + s.assets()[name].version
}

func (s *site) serveAsset(c echo.Context) error {
	a, known := s.assets()[c.Param("name")]
	if !known {
		return echo.ErrNotFound
	}
	if c.QueryParam("v") == a.version {
		c.Response().Header().Set(echo.HeaderCacheControl, "public, max-age=31536000, immutable")
	}
	return c.Blob(http.StatusOK, a.mediaType, []byte(a.content))
}
