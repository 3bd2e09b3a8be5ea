package httpapi

import (
	"net/http"
	"strings"

	"github.com/millrace-sql/millrace/sql/span"
)

// startSpan traces a user's request to the API. Those of strangers, probes and scrapes would only fill the collector.
func (s *server) startSpan(c *call, to route) {
	if _, path, _ := strings.Cut(to.pattern, " "); strings.HasPrefix(path, "/v1/") {
		c.r, c.span = span.Serve(c.r, s.Engine.Tracer(), path)
	}
}

func (c *call) writeHeader(status int) {
	c.span.SetStatus(status, http.StatusInternalServerError)
	c.w.WriteHeader(status)
}
