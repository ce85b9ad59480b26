// Package client tests pkg/client/reservation and pkg/client/apply against real servers, and
// the library's module as a user gets it.
package client

import (
	"flag"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

const repository = "../../.."

var (
	crdPaths = []string{"testdata/crds.yaml"}
	ours     = framework.Shared(testenv.Options{CRDPaths: crdPaths})
	stock    = framework.Shared(testenv.Options{CRDPaths: crdPaths, Stock: true})
	// either is for a test that holds on any server and need not run on both.
	either = map[bool]*framework.Lazy{false: ours, true: stock}[framework.OtherRelease()]
)

// The tests mostly wait for a server, so more of them run at once than there are cores.
func TestMain(m *testing.M) {
	utilruntime.Must(flag.Set("test.parallel", "8"))
	framework.Main(m)
}

// onBothServers runs test in parallel against truescale and the unmodified server.
func onBothServers(t *testing.T, test func(t *testing.T, env *testenv.Environment)) {
	t.Parallel()
	for name, server := range map[string]*framework.Lazy{"ours": ours, "stock": stock} {
		t.Run(name, func(t *testing.T) {
			if server == ours {
				framework.SkipOnOtherRelease(t, "it needs truescale's API server")
			}
			t.Parallel()
			test(t, server.Get(t))
		})
	}
}

// onFirstWrite intercepts the first request that is no GET.
func onFirstWrite(intercept framework.Interceptor) framework.Interceptor {
	var seen atomic.Bool
	return func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodGet && !seen.Swap(true) {
			return intercept(request, server)
		}
		return server.RoundTrip(request)
	}
}

// beforeFirstWrite runs change after the library has read, and before it writes.
func beforeFirstWrite(change func()) framework.Interceptor {
	return onFirstWrite(func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		change()
		return server.RoundTrip(request)
	})
}

// beforeWrites runs *change before the next write, and then clears it.
func beforeWrites(change *func()) framework.Interceptor {
	return func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if pending := *change; pending != nil && request.Method != http.MethodGet {
			*change = nil
			pending()
		}
		return server.RoundTrip(request)
	}
}

// userWith returns a new user whose only rights are rules, in one namespace.
func userWith(t *testing.T, env *testenv.Environment, namespace string, rules ...rbacv1.PolicyRule) *rest.Config {
	t.Helper()
	name := "user-" + utilrand.String(8)
	framework.Grant(t, env.Config, namespace, name, rules...)
	user, err := env.User(name)
	require.NoError(t, err)
	return user
}

// managersOf lists the entries of managedFields as manager/operation[/subresource].
func managersOf(obj metav1.Object) (managers []string) {
	for _, entry := range obj.GetManagedFields() {
		managers = append(managers, path.Join(entry.Manager, string(entry.Operation), entry.Subresource))
	}
	return managers
}
