package httpapi

import (
	"net/http"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/page"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// document sends the page. A browser cannot open an address with a token, so the page, which asks for one, is also the body of the refusal.
func (s *server) document(c *call) error {
	if _, known := s.authenticate(c.r); known {
		return c.sendPageFile(http.StatusOK, page.Index)
	}
	if c.r.Header.Get("Authorization") != "" {
		return s.refuseStranger(c)
	}
	c.w.Header().Set("WWW-Authenticate", challenge)
	return c.sendPageFile(http.StatusUnauthorized, page.Index)
}

func (c *call) pageFile() error { return c.sendPageFile(http.StatusOK, c.r.PathValue("file")) }

func (c *call) sendPageFile(status int, name string) error {
	content, found := page.File(name, c.w.Header())
	if !found {
		return withStatus(http.StatusNotFound, sqlerr.New(sqlerr.UndefinedFile, "the page has no file %q", name))
	}
	c.w.WriteHeader(status)
	_, err := c.Write(content)
	return err
}
