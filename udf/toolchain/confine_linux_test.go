package toolchain

import (
	"net/http/httptest"
	"testing"
)

func TestCompilerCannotConnect(t *testing.T) {
	server := httptest.NewServer(nil)
	defer server.Close()
	w, c := standIn(t)
	// Landlock has covered TCP since its fourth version.
	if _, err := w.Run(t.Context(), c, "dial", server.Listener.Addr().String()); (err != nil) != (landlockVersion() >= 4) {
		t.Errorf("confined: got %v", err)
	}
	c.Unconfined = true
	if _, err := w.Run(t.Context(), c, "dial", server.Listener.Addr().String()); err != nil {
		t.Errorf("unconfined: got %v", err)
	}
}
