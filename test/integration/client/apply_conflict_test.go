package client

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

func requireConflicts(t *testing.T, err error, want ...apply.Conflict) {
	t.Helper()
	conflict, ok := errors.AsType[*apply.ConflictError](err)
	require.True(t, ok, "want a ConflictError, got: %v", err)
	assert.Equal(t, want, conflict.Conflicts)
	assert.True(t, apierrors.IsConflict(err))
	assert.True(t, apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict))
}

func TestNoForce(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		inBothModes(t, func(t *testing.T, mode apply.Mode) {
			f := newObjectBy(t, env, widgets, "old-name", `spec: {size: 1, enabled: true}`)
			f.scale("hpa", 5)
			f.patch("editor", `spec: {note: theirs, ports: [{name: a, port: 1}]}`)
			w, before := f.writer("main", mode, "old-name"), f.get()

			_, err := w.Write(t.Context(), f.copy, parse(t, `spec: {size: 2, enabled: false, note: theirs, ports: [{name: a, port: 2}]}`), apply.NoForce(), apply.TakeReplicas())
			requireConflicts(t, err,
				apply.Conflict{Manager: "editor", Field: `.spec.ports[name="a"].port`},
				apply.Conflict{Manager: "hpa", Subresource: "scale", Field: ".spec.size"})
			require.ErrorContains(t, err, `.spec.size is owned by "hpa" with subresource "scale"`)
			assert.Equal(t, before, f.get())
			assert.Zero(t, f.count("retries", mode))

			// The same value is no conflict, and neither is a field that the manager set under its old name.
			f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {size: 5, enabled: false}`), apply.NoForce()))
			assert.Equal(t, []string{"acme-main", "hpa/scale"}, framework.Owners(t, f.get(), "spec", "size"))
			f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {size: 2}`), apply.TakeReplicas()))
			assert.Equal(t, []string{"acme-main"}, framework.Owners(t, f.get(), "spec", "size"), "the default is still to force")
		})
	})
}

// In apply mode it is the server that finds this conflict.
func TestNoForceAgainstAWriterWhoComesInBetween(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		inBothModes(t, func(t *testing.T, mode apply.Mode) {
			const rival = `a "quoted" name`
			f := newObjectBy(t, env, widgets, "creator", `metadata: {labels: {a: b}}`)
			require.NoError(t, f.tryApply("acme-main", parse(t, `spec: {size: 1}`)))
			f.config = framework.Intercept(f.config, beforeFirstWrite(func() {
				f.scale(rival, 5)
				f.patch("editor", `spec: {note: theirs}`)
			}))
			_, err := f.writer("main", mode).Write(t.Context(), f.copy, parse(t, `spec: {size: 2, note: ours}`), apply.NoForce(), apply.TakeReplicas())
			requireConflicts(t, err, apply.Conflict{Manager: "editor", Field: ".spec.note"}, apply.Conflict{Manager: rival, Subresource: "scale", Field: ".spec.size"})
			f.requireField("spec", `{size: 5, note: theirs, tier: basic}`)
		})
	})
}

func TestNoForceOnConditionsAndUntrackedObjects(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObjectBy(t, either.Get(t), widgets, "creator", `spec: {size: 1}`)
		f.addIssuing()
		w := f.writer("main", mode)
		theirs := func(field string) apply.Conflict {
			return apply.Conflict{Manager: "trigger", Subresource: "status", Field: `.status.conditions[type="Issuing"].` + field}
		}
		_, err := w.SetCondition(t.Context(), f.copy, condition("Issuing", metav1.ConditionFalse), apply.NoForce())
		requireConflicts(t, err, theirs("status"))
		_, err = w.RemoveCondition(t.Context(), f.copy, "Issuing", apply.NoForce())
		requireConflicts(t, err, theirs("status"), theirs("type"))
		f.must(w.SetCondition(t.Context(), f.copy, condition("Ready", metav1.ConditionTrue), apply.NoForce()))
		f.must(w.RemoveCondition(t.Context(), f.copy, "Ready", apply.NoForce()))

		untracked := newObject(t, either.Get(t), configMaps)
		untracked.patch("editor", `data: {a: theirs}`)
		_, err = untracked.writer("main", mode).Write(t.Context(), untracked.copy, parse(t, `data: {a: ours}`), apply.NoForce())
		requireConflicts(t, err, apply.Conflict{Manager: "before-first-apply", Field: ".data.a"})
	})
}
