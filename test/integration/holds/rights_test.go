package holds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestAHoldGivesNobodyMorePower(t *testing.T) {
	s := withController(t)
	s.Apply(manifest(deployment, "held", 3))
	s.hold(deployment, "held", 1)
	for user, resources := range map[string][]string{
		"nothing":      nil,
		"scale-only":   {"deployments/scale"},
		"no-scale":     {"deployments"},
		"another-kind": {"statefulsets", "statefulsets/scale"},
	} {
		rights := []fixture.Right{{Verbs: "get,create,update,delete", Resource: "replicaholds"}}
		for _, resource := range resources {
			rights = append(rights, fixture.Right{Verbs: "get,patch", Resource: resource})
		}
		client := dynamic.NewForConfigOrDie(s.User(user, rights...)).Resource(replicaHold.Resource()).Namespace(s.Namespace)
		existing := s.Get(replicaHold, "held.deployments.apps").With(int64(9), "spec", "replicas")

		_, createErr := client.Create(s.Ctx, holdManifest(9).Unstructured, metav1.CreateOptions{})
		_, updateErr := client.Update(s.Ctx, existing.Unstructured, metav1.UpdateOptions{})
		for _, err := range []error{createErr, updateErr, client.Delete(s.Ctx, existing.GetName(), metav1.DeleteOptions{})} {
			assert.True(t, apierrors.IsForbidden(err), "%s: %v", user, err)
			assert.ErrorContains(t, err, "you need permission to patch both it and its scale subresource", user)
		}
	}
}

func TestPermissionsInKubeSystemDoNotReachAClusterScopedWorkload(t *testing.T) {
	s := withController(t)
	s.Namespace = metav1.NamespaceSystem
	client := dynamic.NewForConfigOrDie(s.User("system-admin", fixture.Right{Verbs: "create,patch", Resource: "*"})).
		Resource(replicaHold.Resource()).Namespace(s.Namespace)
	h := replicaHold.Empty("navy.fleets.holds.example.com").With(int64(0), "spec", "replicas").
		With(map[string]any{"group": "holds.example.com", "resource": "fleets", "name": "navy", "clusterScoped": true}, "spec", "workload")
	_, err := client.Create(s.Ctx, h.Unstructured, metav1.CreateOptions{})
	require.ErrorContains(t, err, "you need permission")

	// The user may write the same hold for a namespaced workload, which must not reach the fleet.
	s.Namespace = ""
	s.Apply(manifest(fleet, "navy", 3))
	_, err = client.Create(s.Ctx, h.With(false, "spec", "workload", "clusterScoped").Unstructured, metav1.CreateOptions{})
	require.NoError(t, err)
	s.Namespace = metav1.NamespaceSystem
	s.awaitReady(h.GetName(), "False", "WrongScope")
	s.Delete(replicaHold, h.GetName())
	s.Namespace = ""
	assert.Equal(t, 3, s.count(fleet, "navy"))
}

func TestOnlyAReconcilerGetsPastAHold(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.hold(deployment, "web", 1)
		user := dynamic.NewForConfigOrDie(s.User("owner", fixture.Right{Verbs: "*", Resource: "*"}))
		asReconciler := metav1.PatchOptions{FieldManager: "truescale-holds"}

		_, err := user.Resource(deployment.Resource()).Namespace(s.Namespace).Patch(s.Ctx, "web", types.MergePatchType, []byte(`{"spec":{"replicas":9}}`), asReconciler)
		require.NoError(t, err)
		assert.Equal(t, 1, s.count(deployment, "web"))
		namespace, err := user.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).
			Patch(s.Ctx, s.Namespace, types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`), asReconciler)
		require.NoError(t, err)
		assert.Contains(t, namespace.GetAnnotations(), "truescale/holds")
	})
}

func TestTheRolesAreAggregated(t *testing.T) {
	s := withController(t)
	s.Apply(manifest(deployment, "web", 3))
	boundTo := func(role, verb string) *scene {
		user := role + "-user"
		_, err := s.Typed.RbacV1().RoleBindings(s.Namespace).Create(s.Ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: user},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		framework.AwaitPermission(t, s.Env.Config, user, authorizationv1.ResourceAttributes{Namespace: s.Namespace, Verb: verb, Group: "holds.truescale", Resource: "replicaholds"})
		config, err := s.Env.User(user)
		require.NoError(t, err)
		return s.as(config)
	}
	viewer, editor := boundTo("view", "list"), boundTo("edit", "create")

	editor.hold(deployment, "web", 0)
	require.Len(t, viewer.list(), 1)
	assert.Equal(t, "edit-user", viewer.list()[0].HeldBy)
	_, err := viewer.holds.Resume(s.Ctx, viewer.find(deployment, "web"), hold.ResumeOptions{Reason: "database restore"})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)

	editor.resume(deployment, "web")
	assert.Equal(t, 3, s.count(deployment, "web"))
}
