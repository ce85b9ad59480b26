package client

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// scale writes the replica count through the scale subresource, as an autoscaler does.
func (f *objectFixture) scale(manager string, replicas int) {
	patch := fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas)
	_, err := f.admin.Patch(f.t.Context(), f.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: manager}, "scale")
	require.NoError(f.t, err)
}

func (f *objectFixture) requireSpec(field string, want int) {
	f.t.Helper()
	got, found, _ := unstructured.NestedInt64(f.get().Object, "spec", field)
	require.True(f.t, found, field)
	require.EqualValues(f.t, want, got, field)
}

func TestLeaveReplicasSweep(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		inBothModes(t, func(t *testing.T, mode apply.Mode) {
			for field, r := range map[string]resource{"replicas": deployments, "size": widgets} {
				if r == deployments && mode == apply.ModeUpdate && !framework.Slow() {
					continue
				}
				f := newObject(t, env, r)
				require.NoError(t, f.tryApply("acme-main", parse(t, fmt.Sprintf("spec: {%s: 2}", field))))
				var meanwhile func()
				f.config = framework.Intercept(f.config, beforeWrites(&meanwhile))
				w, round := f.writer("main", mode), 0
				// Each round declares 3 replicas, and a label that has to be written whoever owns the count.
				reconcile := func(wantReplicas int, options ...apply.WriteOption) {
					t.Helper()
					round++
					desired := parse(t, fmt.Sprintf("{metadata: {labels: {round: r%d}}, spec: {%s: 3}}", round, field))
					f.must(w.Write(t.Context(), f.copy, desired, append(options, apply.LeaveReplicas())...))
					f.requireSpec(field, wantReplicas)
					assert.Equal(t, fmt.Sprint("r", round), f.get().GetLabels()["round"])
				}

				reconcile(3)
				meanwhile = func() { f.scale("hpa", 7) }
				reconcile(7)
				reconcile(7, apply.NoForce())
				assert.Equal(t, []string{"hpa/scale"}, framework.Owners(t, f.get(), "spec", field))

				// Once nobody owns the count, it is the controller's again.
				require.NoError(t, f.tryApply("pin", parse(t, fmt.Sprintf("spec: {%s: 4}", field))))
				reconcile(4)
				require.NoError(t, f.tryApply("pin", parse(t, "metadata: {labels: {a: b}}")))
				reconcile(3)

				// Stock records no owner for this.
				f.scale("hpa", 0)
				reconcile(0)
			}
		})
	})
}

func TestLeaveReplicasWithoutTheCRD(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		f := newObjectBy(t, env, widgets, "creator", `spec: {size: 1}`)
		f.scale("hpa", 7)
		f.config = userWith(t, env, f.namespace, rbacv1.PolicyRule{APIGroups: []string{f.Group}, Resources: []string{f.Resource}, Verbs: []string{"get", "patch"}})
		w, desired := f.writer("main", apply.ModeApply), parse(t, `spec: {size: 3, note: ours}`)
		f.must(w.Write(t.Context(), f.copy, desired))
		f.requireField("spec", `{size: 7, note: ours, tier: basic}`)

		// No entry for the scale subresource shows the path now.
		f.patch("editor", `spec: {size: 8}`)
		_, err := w.Write(t.Context(), f.copy, desired, apply.LeaveReplicas())
		require.ErrorContains(t, err, "whose path LeaveReplicasAt can state")
		f.must(w.Write(t.Context(), f.copy, desired, apply.LeaveReplicasAt(".spec.size")))
		f.requireField("spec", `{size: 8, note: ours, tier: basic}`)
	})
}

func TestLeaveReplicasInsideAnAtomicStruct(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		inBothModes(t, func(t *testing.T, mode apply.Mode) {
			f := newObjectBy(t, env, crates, "editor", `spec: {pool: {count: 7, zone: east}}`)
			w := f.writer("main", mode)
			f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {note: ours, pool: {count: 3, zone: east}}`), apply.LeaveReplicas()))
			_, err := w.Write(t.Context(), f.copy, parse(t, `spec: {note: ours, pool: {count: 3, zone: west}}`), apply.LeaveReplicas())
			requireConflicts(t, err, apply.Conflict{Manager: "editor", Field: ".spec.pool"})
			f.requireField("spec", `{note: ours, pool: {count: 7, zone: east}}`)
		})
	})
}

func TestLeaveReplicasRefusesWhatItCannotProtect(t *testing.T) {
	t.Parallel()
	for message, c := range map[string]struct {
		resource
		path string
	}{
		"configmaps cannot be scaled":         {configMaps, ""},
		"write through client.example.com/v1": {widgetsV2, ""},
		"does not start with .spec.":          {widgets, "size"},
	} {
		f := newObject(t, either.Get(t), c.resource)
		_, err := f.writer("main", apply.ModeApply).Write(t.Context(), f.copy, parse(t, `metadata: {labels: {a: b}}`), apply.LeaveReplicasAt(c.path))
		require.ErrorIs(t, err, apply.ErrInvalid)
		require.ErrorContains(t, err, message)
		assert.Equal(t, f.copy, f.get())
	}
}
