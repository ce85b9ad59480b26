package stock

import (
	"net/http"
	"strings"
)

// IsDisruptionController reports whether a request says that it comes from that part of kube-controller-manager. Its
// user does not tell, unless each controller has a service account. Any client can say so: use it only to refuse.
func IsDisruptionController(req *http.Request) bool {
	return strings.HasSuffix(req.UserAgent(), "disruption-controller")
}
