package httpapi

import (
	"net/http"
	"net/http/pprof" // it also adds itself to the default mux, which nothing serves
)

// profile sends one of the Go runtime's profiles, or the list of them.
func (c *call) profile() error {
	var serve http.HandlerFunc
	switch c.r.PathValue("profile") {
	case "profile":
		serve = pprof.Profile
	case "trace":
		serve = pprof.Trace
	case "symbol":
		serve = pprof.Symbol
	case "cmdline":
		serve = pprof.Cmdline
	default:
		serve = pprof.Index
	}
	serve(c.w, c.r)
	return nil
}
