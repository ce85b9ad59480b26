// Package client tests pkg/client/reservation and pkg/client/apply against real servers, and
// the library's module as a user gets it.
package client

import (
	"context"
	"net/http"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

const (
	repository = "../../.."
	patience   = time.Minute
	tick       = 10 * time.Millisecond
)

var (
	crdPaths = []string{"testdata/crds.yaml", repository + "/examples/conditions-controller/crd.yaml"}
	ours     = framework.Shared(testenv.Options{CRDPaths: crdPaths})
	stock    = framework.Shared(testenv.Options{CRDPaths: crdPaths, Stock: true})
)

func TestMain(m *testing.M) { framework.Main(m) }

// onBothServers runs test in parallel against truescale and the unmodified server.
func onBothServers(t *testing.T, test func(t *testing.T, env *testenv.Environment)) {
	t.Parallel()
	for name, server := range map[string]*framework.Lazy{"ours": ours, "stock": stock} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.Get(t))
		})
	}
}

// An interceptor stands between a client and the real server. It places another writer's change,
// or a fault of the network, at an exact point in the library's sequence of requests.
type interceptor func(request *http.Request, server http.RoundTripper) (*http.Response, error)

type interceptedTransport struct {
	intercept interceptor
	server    http.RoundTripper
}

func (i interceptedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return i.intercept(request, i.server)
}

func intercepted(config *rest.Config, intercept interceptor) *rest.Config {
	config = rest.CopyConfig(config)
	if intercept != nil {
		config.Wrap(func(server http.RoundTripper) http.RoundTripper { return interceptedTransport{intercept, server} })
	}
	return config
}

// onFirstWrite intercepts the first request that is no GET.
func onFirstWrite(intercept interceptor) interceptor {
	var seen atomic.Bool
	return func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodGet && !seen.Swap(true) {
			return intercept(request, server)
		}
		return server.RoundTrip(request)
	}
}

// beforeFirstWrite runs change after the library has read, and before it writes.
func beforeFirstWrite(change func()) interceptor {
	return onFirstWrite(func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		change()
		return server.RoundTrip(request)
	})
}

// awaitRight waits until the server's RBAC cache grants a right to the user of config.
func awaitRight(t *testing.T, config *rest.Config, right authorizationv1.ResourceAttributes) {
	t.Helper()
	reviews := kubernetes.NewForConfigOrDie(config).AuthorizationV1().SelfSubjectAccessReviews()
	require.Eventually(t, func() bool {
		review, err := reviews.Create(context.Background(), &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed
	}, patience, tick, "waiting for the right %+v", right)
}

// userWith returns a new user whose only rights are rules, in one namespace.
func userWith(t *testing.T, env *testenv.Environment, namespace string, rules ...rbacv1.PolicyRule) *rest.Config {
	t.Helper()
	rbac := kubernetes.NewForConfigOrDie(env.Config).RbacV1()
	role, err := rbac.Roles(namespace).Create(t.Context(), &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{GenerateName: "user-"}, Rules: rules}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = rbac.RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	user, err := env.User(role.Name)
	require.NoError(t, err)
	if len(rules) > 0 {
		awaitRight(t, user, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rules[0].Verbs[0], Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0]})
	}
	return user
}

// managersOf lists the entries of managedFields as manager/operation[/subresource].
func managersOf(obj metav1.Object) (managers []string) {
	for _, entry := range obj.GetManagedFields() {
		managers = append(managers, path.Join(entry.Manager, string(entry.Operation), entry.Subresource))
	}
	return managers
}
