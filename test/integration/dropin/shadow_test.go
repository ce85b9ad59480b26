package dropin

import (
	"net/http"
	"testing"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// The group goes to a Service that does not exist. So the aggregator answers 503 for it, and any
// other answer means that a request went past the aggregator.
func TestAPIServiceShadowsAGroup(t *testing.T) {
	p := lean(t)
	p.forEachKind(t, []workload.Kind{workload.Deployment, workload.Plain}, func(t *testing.T, target framework.Target) {
		calls := usesOf(target)
		apiService := "/apis/apiregistration.k8s.io/v1/apiservices/v1." + target.Kind.Group
		for _, s := range p.both() {
			// Without the label, the server no longer keeps the APIService local.
			s.must(t, framework.Call{Method: http.MethodPatch, Path: apiService, ContentType: framework.MergePatch,
				Body: `{"metadata":{"labels":null},"spec":{"insecureSkipTLSVerify":true,"service":{"namespace":"default","name":"absent"}}}`})
		}
		p.await(t, http.StatusServiceUnavailable, calls[0])
		for _, call := range calls {
			p.agreeOn(t, http.StatusServiceUnavailable, call)
		}
		if target.Kind.Group == "apps" {
			daemonSet := framework.Call{Method: http.MethodPut, Path: "/apis/apps/v1/namespaces/default/daemonsets/web/scale"}
			p.agreeOn(t, http.StatusServiceUnavailable, daemonSet)
		}

		for _, s := range p.both() {
			s.must(t, framework.Call{Method: http.MethodPatch, Path: apiService, ContentType: framework.MergePatch,
				Body: `{"spec":{"insecureSkipTLSVerify":null,"service":null}}`})
		}
		p.await(t, http.StatusOK, calls[0])
		for _, call := range calls {
			p.agreeOn(t, http.StatusOK, call)
		}
	})
}
