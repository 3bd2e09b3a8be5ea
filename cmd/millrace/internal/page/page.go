// Package page holds the web page that shows a running engine.
//
// Its files are the same for everyone and hold no data. The scripts ask for a token, and then
// read the system tables through POST /v1/sql, so a user sees there what SQL would show them.
package page

import (
	"embed"
	"net/http"
	"path"
)

//go:embed assets
var assets embed.FS

// Index is the name of the document, which loads the other files from page/ beside it.
const Index = "index.html"

// policy allows the page's own files and requests, and nothing else. Trusted Types
// make the browser refuse any script that would turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes is not left to package mime, which takes them from the machine's settings.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// File returns one of the page's files, and sets the headers that it is to be sent with.
func File(name string, header http.Header) (content []byte, found bool) {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return nil, false
	}
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	return content, true
}
