package holds

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/test/integration/framework"
)

// site is a server of one test's own, with the Deployments "web" and "free" at 3 replicas.
type site struct {
	*framework.Server
	t       *testing.T
	holds   *hold.Client
	dynamic dynamic.Interface
	web     *scaling.Workload
}

var (
	webTarget  = framework.Target{Kind: workload.Deployment, Namespace: metav1.NamespaceDefault, Name: "web"}
	freeTarget = framework.Target{Kind: workload.Deployment, Namespace: metav1.NamespacePublic, Name: "free"}
)

// newSite does not make t parallel: on a small machine, many servers that start at once may miss their time limit.
func newSite(t *testing.T, flags ...string) *site {
	return siteWith(t, framework.ServerOptions{Stock: true, Flags: flags})
}

func siteWith(t *testing.T, opts framework.ServerOptions) *site {
	s := &site{t: t, Server: framework.StartServer(t, opts)}
	s.dynamic = dynamic.NewForConfigOrDie(s.Config)
	var err error
	s.holds, err = hold.NewForConfig(s.Config)
	require.NoError(t, err)
	scaler, err := scaling.NewForConfig(s.Config)
	require.NoError(t, err)
	s.web, err = scaler.Find(t.Context(), scaling.Ref{Resource: deployment.Resource(), Namespace: webTarget.Namespace, Name: webTarget.Name})
	require.NoError(t, err)
	for _, target := range []framework.Target{webTarget, freeTarget} {
		s.Await(t, http.StatusCreated, target.Apply("gitops", "app:1", new(int32(3))))
	}
	return s
}

func (s *site) client(o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return s.dynamic.Resource(resource).Namespace(o.GetNamespace())
}

// present lists those of the objects that exist.
func (s *site) present(objects []unstructured.Unstructured) (names []string) {
	for _, o := range objects {
		if _, err := s.client(&o).Get(s.t.Context(), o.GetName(), metav1.GetOptions{}); err == nil {
			names = append(names, o.GetKind()+"/"+o.GetName())
		}
	}
	return names
}

// traces lists the objects that have truescale in their name or their metadata, among the kinds that holds write.
func (s *site) traces() (found []string) {
	const admission = "/apis/admissionregistration.k8s.io/"
	mutating := admission + map[bool]string{false: "v1", true: "v1beta1"}[framework.OtherRelease()]
	for _, path := range []string{
		mutating + "/mutatingadmissionpolicies", mutating + "/mutatingadmissionpolicybindings",
		admission + "v1/validatingadmissionpolicies", admission + "v1/validatingadmissionpolicybindings",
		"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "/apis/rbac.authorization.k8s.io/v1/clusterroles",
		"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", "/apis/rbac.authorization.k8s.io/v1/roles", "/apis/coordination.k8s.io/v1/leases",
		"/api/v1/namespaces", "/api/v1/serviceaccounts", "/apis/apps/v1/deployments", "/apis/autoscaling/v2/horizontalpodautoscalers",
	} {
		var list metav1.PartialObjectMetadataList
		require.NoError(s.t, json.Unmarshal([]byte(s.Must(s.t, framework.Get(path))), &list))
		for _, item := range list.Items {
			// With no controller manager, a deleted namespace stays.
			if item.DeletionTimestamp == nil && holdsTrace.MatchString(framework.ToJSON(item.ObjectMeta)) {
				found = append(found, path+"/"+item.Name)
			}
		}
	}
	return found
}

var holdsTrace = regexp.MustCompile(`truescale[-/](hold|held|before|asked|label|kept|auto|probe)|holds\.truescale`)

func (s *site) manifests() []unstructured.Unstructured {
	objects, err := s.holds.Manifests(s.t.Context())
	require.NoError(s.t, err)
	return objects
}

func (s *site) replicas(line string) framework.Exit { return plugin(s.t, s.Plane.Kubeconfig, "", line) }

func (s *site) holdWeb() {
	_, err := s.holds.Hold(s.t.Context(), s.web, hold.Options{Replicas: new(int32(0))})
	require.NoError(s.t, err)
}

// webIsHeld reports what a deploy would do now.
func (s *site) webIsHeld() bool {
	return strings.Contains(s.Must(s.t, webTarget.Apply("gitops", "app:2", new(int32(3))).With("dryRun=All")), `"replicas":0`)
}

// requireNothingBlocked writes a workload in a namespace that has no hold.
func (s *site) requireNothingBlocked() {
	s.Must(s.t, freeTarget.Scale("operator", framework.MergePatch, "7"))
	require.Contains(s.t, s.Must(s.t, freeTarget.Apply("gitops", "app:2", new(int32(4))).With("force=true")), `"replicas":4`)
}

func (s *site) get(target framework.Target) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(s.t, object.UnmarshalJSON([]byte(s.Must(s.t, framework.Get(target.Path())))))
	return object
}
