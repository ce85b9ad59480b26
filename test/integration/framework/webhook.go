package framework

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Webhook serves handler over TLS on loopback until the test ends. The results
// are what the clientConfig of an admission or conversion webhook needs.
func Webhook(t testing.TB, handler http.Handler) (url string, caBundle []byte) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}
