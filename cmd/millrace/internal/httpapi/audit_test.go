package httpapi

import (
	"net/http"
	"strings"
	"testing"
)

func TestRequestsAreAudited(t *testing.T) {
	f := start(t)
	const definition = `{"definition": "CREATE FUNCTION f() RETURNS INT RETURN 1"}`
	f.expect(adminToken, "PUT /v1/functions/f", definition, http.StatusCreated)
	f.expect(adminToken, "POST /v1/functions/validate", definition, http.StatusOK)
	f.expect(adminToken, "PUT /v1/functions/g", definition, http.StatusBadRequest)
	f.expect(adminToken, "POST /v1/functions/validate", `{"definition": "CREATE FUNCTION f("}`, http.StatusBadRequest)
	f.expect(adminToken, "PUT /v1/functions/h", `{"definition": "CRATE FUNCTION"}`, http.StatusBadRequest)
	f.expect(adminToken, "PUT /v1/functions/i", `{`, http.StatusBadRequest)
	f.expect(readerToken, "DELETE /v1/functions/f", "", http.StatusForbidden)
	f.expect(readerToken, "POST /v1/sql", `{"sql": "DROP FUNCTION f"}`, http.StatusForbidden)
	f.expect(adminToken, "DELETE /v1/functions/f", "", http.StatusNoContent)
	f.expect(adminToken, "DELETE /v1/functions/f", "", http.StatusNotFound)

	const query = `{"sql": "SELECT string_agg(concat_ws(' ', user_name, command, object, outcome, sqlstate), '; ' ORDER BY id) ` +
		`FROM sys.audit_log WHERE interface = 'http' AND origin LIKE '127.0.0.1:%'"}`
	f.expect(readerToken, "POST /v1/sql", query, http.StatusForbidden)
	f.expect(adminToken, "POST /v1/sql", query, http.StatusOK, `"`+strings.Join([]string{
		"admin CREATE FUNCTION f ok", "admin CREATE FUNCTION g refused 42P13",
		"admin CREATE FUNCTION h refused 42601", "admin CREATE FUNCTION i refused 08P01", "reader DROP FUNCTION f refused 42501",
		"reader DROP FUNCTION f refused 42501", "admin DROP FUNCTION f ok", "admin DROP FUNCTION f refused 42883",
	}, "; ")+`"`)
}
