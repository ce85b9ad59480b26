package holds

import (
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// scene is one test's namespace, with the clients under test.
type scene struct {
	*fixture.Scene
	holds  *hold.Client
	scaler *scaling.Client
}

// as returns the scene with clients for another configuration. The fixture still acts as an administrator.
func (s *scene) as(config *rest.Config) *scene {
	holds, err := hold.NewForConfig(config)
	require.NoError(s.T, err)
	scaler, err := scaling.NewForConfig(config)
	require.NoError(s.T, err)
	return &scene{Scene: s.Scene, holds: holds, scaler: scaler}
}

func (s *scene) find(k fixture.Kind, name string) *scaling.Workload {
	s.T.Helper()
	w, err := s.scaler.Find(s.Ctx, scaling.Ref{Resource: k.Resource(), Namespace: s.Namespace, Name: name})
	require.NoError(s.T, err)
	return w
}

func (s *scene) hold(k fixture.Kind, name string, replicas int32) hold.Result {
	s.T.Helper()
	result, err := s.holds.Hold(s.Ctx, s.find(k, name), hold.Options{Replicas: &replicas, Reason: "database restore"})
	require.NoError(s.T, err)
	return result
}

func (s *scene) resume(k fixture.Kind, name string) hold.Result {
	s.T.Helper()
	result, err := s.holds.Resume(s.Ctx, s.find(k, name), hold.ResumeOptions{})
	require.NoError(s.T, err)
	return result
}

// deploy forces a manifest on the workload "web".
func (s *scene) deploy(k fixture.Kind, replicas int) {
	s.T.Helper()
	_, err := s.force(manifest(k, "web", replicas))
	require.NoError(s.T, err)
}

func (s *scene) owners(k fixture.Kind, name string) []string {
	s.T.Helper()
	return framework.Owners(s.T, s.Get(k, name), k.CountPath...)
}

// awaitReady waits until a ReplicaHold's condition Ready has a status and a reason, and returns the message.
func (s *scene) awaitReady(name, status, reason string) (message string) {
	s.T.Helper()
	framework.Eventually(s.T, func(c *assert.CollectT) {
		h := s.Get(replicaHold, name)
		require.EqualValues(c, h.GetGeneration(), h.Int("status", "observedGeneration"))
		conditions, _, _ := unstructured.NestedSlice(h.Object, "status", "conditions")
		require.NotEmpty(c, conditions)
		ready := conditions[0].(map[string]any)
		require.Subset(c, ready, map[string]any{"type": "Ready", "status": status, "reason": reason})
		message = ready["message"].(string)
	})
	return message
}

func (s *scene) awaitCount(k fixture.Kind, name string, want int) {
	s.T.Helper()
	s.Await(fmt.Sprintf("%s to have %d replicas", name, want), func() bool { return s.count(k, name) == want })
}

// requireNoTrace checks that neither the workload nor the namespace shows that there was a hold.
func (s *scene) requireNoTrace(k fixture.Kind, name string) {
	s.T.Helper()
	framework.Eventually(s.T, func(c *assert.CollectT) {
		assert.NotContains(c, framework.ToJSON(s.Get(k, name).Object), "truescale")
		if s.Namespace != "" {
			namespace, err := s.Typed.CoreV1().Namespaces().Get(s.Ctx, s.Namespace, metav1.GetOptions{})
			require.NoError(c, err)
			assert.NotContains(c, namespace.Labels, "truescale/holds")
			assert.NotContains(c, namespace.Annotations, "truescale/holds")
		}
	})
}

func (s *scene) list() []hold.Hold {
	s.T.Helper()
	list, err := s.holds.List(s.Ctx, s.Namespace)
	require.NoError(s.T, err)
	return list
}

func (s *scene) count(k fixture.Kind, name string) int {
	s.T.Helper()
	return s.Get(k, name).Count()
}

// scale writes /scale and returns the server's answer.
func (s *scene) scale(k fixture.Kind, name string, replicas int) error {
	_, err := s.Client(k).Patch(s.Ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{}, "scale")
	return err
}

// force applies a manifest as "gitops", and takes its fields from any other field manager.
func (s *scene) force(o fixture.Object, dryRun ...string) (fixture.Object, error) {
	stored, err := s.Client(o.Kind).Apply(s.Ctx, o.GetName(), o.Unstructured, metav1.ApplyOptions{FieldManager: "gitops", Force: true, DryRun: dryRun})
	return fixture.Object{Unstructured: stored, Kind: o.Kind}, err
}

// awaitForced waits until a forced apply of the manifest would leave the workload at a count.
func (s *scene) awaitForced(o fixture.Object, want int) {
	s.T.Helper()
	framework.Eventually(s.T, func(c *assert.CollectT) {
		stored, err := s.force(o, metav1.DryRunAll)
		require.NoError(c, err)
		assert.Equal(c, want, stored.Count())
	})
}

func (s *scene) label(value string) {
	s.T.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, hold.AutoscalerWinsLabel, value)
	_, err := s.Typed.CoreV1().Namespaces().Patch(s.Ctx, s.Namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(s.T, err)
}

// manifest returns a workload. A Deployment is paused, so that it has no pods whatever its count.
func manifest(k fixture.Kind, name string, replicas int) fixture.Object {
	if k.Name == deployment.Name {
		return k.Manifest(name, replicas).With(true, "spec", "paused")
	}
	return k.Manifest(name, replicas)
}

// autoscaler targets the Deployment "web". It has no metrics, so its controller only enforces the bounds.
func autoscaler() fixture.Object {
	return fixture.Autoscaler.Empty("web").With(int64(10), "spec", "maxReplicas").
		With(map[string]any{"apiVersion": deployment.APIVersion, "kind": deployment.Name, "name": "web"}, "spec", "scaleTargetRef")
}

// holdManifest is a hold on the Deployment "web", as a user would write it.
func holdManifest(replicas int) fixture.Object {
	return replicaHold.Empty("web.deployments.apps").With(int64(replicas), "spec", "replicas").
		With(map[string]any{"group": "apps", "resource": "deployments", "name": "web"}, "spec", "workload")
}
