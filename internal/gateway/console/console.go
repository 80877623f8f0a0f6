// Package console holds the pages of the web console. They are static, and reach Sluice only through its public API.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

// Path is where the console is served.
const Path = "/console/"

//go:embed assets
var assets embed.FS

// The pages show what agents wrote. Trusted Types make the browser refuse any text that would be parsed as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The system's own table is not used, since a module with another type does not load.
var mediaTypes = map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

// Serve answers with one of the console's files, and reports whether there is one of that name.
func Serve(w http.ResponseWriter, r *http.Request, name string) bool {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return false
	}
	for header, value := range map[string]string{
		"Content-Type":               mediaTypes[path.Ext(name)] + "; charset=utf-8",
		"Content-Security-Policy":    contentPolicy,
		"X-Content-Type-Options":     "nosniff",
		"Referrer-Policy":            "no-referrer",
		"Cross-Origin-Opener-Policy": "same-origin",
		"Cache-Control":              "no-cache",
		"ETag":                       fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)),
	} {
		w.Header().Set(header, value)
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return true
}
