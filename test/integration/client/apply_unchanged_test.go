package client

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/test/integration/framework"
)

var secrets = newResource("v1", "Secret", "default", `{}`)

func podSpec(container string) string {
	return `selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1", ` + container + `}]}}`
}

// The server stores each of these otherwise than it was sent. The text from is then replaced by to, which must be
// written.
var respelled = map[string]struct {
	resource
	content, from, to string
}{
	"a default in an atomic struct": {
		deployments, `spec: {` + podSpec(`env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]`) + `}`, "metadata.name", "metadata.uid",
	},
	"defaults in an atomic list": {
		newResource("apps/v1", "StatefulSet", "default", ""),
		`spec: {minReadySeconds: 1, ` + podSpec("") + `, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`,
		"minReadySeconds: 1,", "",
	},
	"a default that depends on another field": {
		newResource("rbac.authorization.k8s.io/v1", "RoleBinding", "default", ""),
		`{roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: ann}]}`, "ann", "bob",
	},
	"a default for a zero": {newResource("v1", "Service", "default", ""), `spec: {clusterIP: None, ports: [{port: 80, targetPort: 0}]}`, "targetPort: 0", "targetPort: 81"},
	"a write-only field":   {secrets, `stringData: {user: ann, password: one}`, ", password: one", ""},
	"a quantity":           {deployments, `spec: {` + podSpec(`resources: {limits: {cpu: "0.5", memory: 1024Mi}}`) + `}`, "0.5", "0.6"},
	"zeros that are not stored": {
		deployments, `{metadata: {labels: {}}, spec: {paused: false, ` + podSpec(`args: [], env: [{name: A, value: ""}]`) + `}}`, "false", "true",
	},
	"a field that leaves an atomic list": {
		deployments, `spec: {` + strings.Replace(podSpec(`resources: {limits: {cpu: "0.5"}}`), "containers:", "tolerations: [{key: a, effect: NoSchedule}], containers:", 1) + `}`,
		", effect: NoSchedule", "",
	},
	"an empty map in a custom resource": {widgets, `{metadata: {annotations: {}}, spec: {note: a}}`, "note: a", "note: b"},
}

func TestAnUnchangedObjectIsNotWritten(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		// One manager serves all cases, so that it loads each schema once.
		base := newName(t, either.Get(t), widgets)
		requests := base.countRequests()
		manager, restarted := base.manager("main", mode), base.manager("main", mode)
		for name, c := range respelled {
			for _, form := range []string{"unstructured", "typed"} {
				if form == "typed" && c.resource == widgets {
					continue
				}
				t.Run(name+"/"+form, func(t *testing.T) {
					f := newName(t, either.Get(t), c.resource)
					w := apply.For[*unstructured.Unstructured](manager, f.GroupVersionResource)
					write := func(content string) []string {
						var desired runtime.Object = f.named(parse(t, content))
						if form == "typed" {
							typed, err := scheme.Scheme.ConvertToVersion(desired, f.GroupVersion())
							require.NoError(t, err)
							desired = typed
						}
						requests.reset()
						f.must(w.CreateOrWrite(t.Context(), desired))
						return requests.writes()
					}
					require.NotEmpty(t, write(c.content))
					assert.Empty(t, write(c.content), "after the creation")
					f.patch("editor", `metadata: {labels: {theirs: a}, annotations: {theirs: a}}`)
					before := f.get()
					// This may have to claim a map that is declared empty, and that the editor has now made.
					write(c.content)

					changed := strings.Replace(c.content, c.from, c.to, 1)
					require.NotEmpty(t, write(changed))
					assert.NotEqual(t, withoutMetadata(before), withoutMetadata(f.get()))
					assert.Empty(t, write(changed), "after a change")
					f.patch("editor", `metadata: {labels: {theirs: b}}`)
					assert.Empty(t, write(changed), "after another writer's change to another field")

					write(c.content)
					assert.Equal(t, withoutMetadata(before), withoutMetadata(f.get()), "an earlier state is written again")

					w, before = apply.For[*unstructured.Unstructured](restarted, f.GroupVersionResource), f.get()
					write(c.content)
					assert.Equal(t, before, f.get(), "after a restart the server stores nothing new")
				})
			}
		}
	})
}

func withoutMetadata(obj *unstructured.Unstructured) map[string]any {
	content := obj.DeepCopy().Object
	delete(content, "metadata")
	return content
}

func TestDriftInARespelledFieldIsCorrected(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		for name, drift := range map[string]string{
			"a write-only field":                      `stringData: {password: theirs}`,
			"a default that depends on another field": `subjects: [{kind: Group, name: ann}]`,
		} {
			f := newName(t, either.Get(t), respelled[name].resource)
			w, desired := f.writer("main", mode), f.named(parse(t, respelled[name].content))
			f.must(w.CreateOrWrite(t.Context(), desired))
			want := withoutMetadata(f.get())
			for range 2 {
				f.patch("editor", drift)
				f.must(w.CreateOrWrite(t.Context(), desired))
				assert.Equal(t, want, withoutMetadata(f.get()), name)
			}
		}
	})
}

// The interceptor stands for admission that rewrites a field for good, and keeps the count for a while.
func TestWhatAdmissionChanges(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObject(t, either.Get(t), widgets)
		rewrite := strings.NewReplacer(`"note":"ours"`, `"note":"mirror"`, `"size":3`, `"size":0`)
		f.config = framework.Intercept(f.config, rewriteBody(func(body string) string { return rewrite.Replace(body) }))
		requests := f.countRequests()
		w := f.writer("main", mode)

		f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {note: ours}`)))
		requests.reset()
		f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {note: ours}`)))
		assert.Empty(t, requests.writes())

		f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {note: ours, size: 3}`)))
		f.requireSpec("size", 0)
		rewrite = strings.NewReplacer()
		f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {note: ours, size: 3}`)))
		f.requireSpec("size", 3)
	})
}

func TestAControllerThatMayWriteOnlyStatusDoesNotKeepTrying(t *testing.T) {
	t.Parallel()
	f := newObjectBy(t, either.Get(t), widgets, "creator", `spec: {size: 1}`)
	f.config = userWith(t, either.Get(t), f.namespace,
		rbacv1.PolicyRule{APIGroups: []string{f.Group}, Resources: []string{f.Resource}, Verbs: []string{"get"}},
		rbacv1.PolicyRule{APIGroups: []string{f.Group}, Resources: []string{f.Resource + "/status"}, Verbs: []string{"update"}})
	requests := f.countRequests()
	w := f.writer("main", apply.ModeUpdate)
	for range 3 {
		requests.reset()
		f.must(w.WriteStatus(t.Context(), f.copy, parse(t, `status: {phase: up}`)))
		f.must(w.SetCondition(t.Context(), f.copy, condition("Ready", metav1.ConditionTrue)))
	}
	assert.Empty(t, requests.writes())
}

// cacheOf is a cache that holds what *cached is at the time.
func cacheOf(cached **unstructured.Unstructured) apply.Cache {
	return apply.Cache{Get: func(_ context.Context, key types.NamespacedName, into apply.Object) error {
		if *cached == nil {
			return apierrors.NewNotFound(widgets.GroupResource(), key.Name)
		}
		(*cached).DeepCopyInto(into.(*unstructured.Unstructured))
		return nil
	}}
}

func TestCache(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		ctx, f := t.Context(), newName(t, either.Get(t), widgets)
		var cached *unstructured.Unstructured
		f.cache = cacheOf(&cached)
		requests := f.countRequests()
		w := f.writer("main", mode)
		write := func(note string) {
			t.Helper()
			requests.reset()
			f.must(w.CreateOrWrite(ctx, f.named(parse(t, "spec: {size: 1, note: "+note+"}"))))
			f.requireField("spec", "{size: 1, tier: basic, note: "+note+"}")
		}
		write("a")
		f.copy = f.get()
		f.must(w.SetCondition(ctx, f.copy, condition("Ready", metav1.ConditionTrue)))

		cached = f.get()
		write("a")
		f.must(w.SetCondition(ctx, f.copy, condition("Ready", metav1.ConditionTrue)))
		f.must(w.RemoveCondition(ctx, f.copy, "Absent"))
		assert.Empty(t, requests.all())

		// The cache lags behind the manager's own write.
		write("b")
		write("a")

		// It lags behind the caller's copy.
		cached = f.get()
		f.patch("editor", `spec: {note: theirs}`)
		f.must(w.Write(ctx, f.get(), parse(t, `spec: {size: 1, note: a}`)))
		f.requireField("spec", `{size: 1, note: a, tier: basic}`)

		cached = f.get()
		f.patch("editor", `spec: {enabled: true}`)
		_, err := w.Write(ctx, cached, parse(t, `spec: {size: 1, note: a}`), apply.IfUnchanged())
		require.ErrorIs(t, err, apply.ErrStale)

		// It holds less than the whole object.
		cached = f.get()
		delete(cached.Object, "status")
		f.must(w.RemoveCondition(ctx, f.copy, "Ready"))
		assert.Empty(t, conditionsOf(t, f.get()))
		cached = f.get()
		cached.SetManagedFields(nil)
		f.must(w.Write(ctx, f.copy, parse(t, `{}`)))
		assert.NotContains(t, f.get().Object["spec"], "note")
	})
}

func TestCreateOrWrite(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		ctx, f := t.Context(), newName(t, either.Get(t), widgets)
		var meanwhile func()
		f.config = framework.Intercept(f.config, beforeWrites(&meanwhile))
		w := f.writer("main", mode)
		childOf := func(parent, spec string) *unstructured.Unstructured {
			child := f.named(parse(t, "spec: "+spec))
			child.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: parent, UID: types.UID(parent), Controller: new(true)}})
			return child
		}

		meanwhile = func() { f.create("rival", `spec: {enabled: true}`) }
		f.must(w.CreateOrWrite(ctx, childOf("one", `{note: a}`)))
		f.requireField("spec", `{enabled: true, note: a, tier: basic}`)

		meanwhile = f.delete
		f.must(w.CreateOrWrite(ctx, childOf("one", `{note: b}`)))
		f.requireField("spec", `{note: b, tier: basic}`)

		before := f.get()
		_, err := w.CreateOrWrite(ctx, childOf("two", `{note: c}`))
		require.ErrorIs(t, err, apply.ErrOtherController)
		require.ErrorContains(t, err, `ConfigMap "one"`)
		_, err = w.CreateOrWrite(ctx, before)
		require.ErrorIs(t, err, apply.ErrInvalid)
		_, err = w.CreateOrWrite(ctx, parse(t, `metadata: {namespace: default, generateName: a-}`))
		require.ErrorIs(t, err, apply.ErrInvalid)
		assert.Equal(t, before, f.get())

		_, err = w.CreateOrWrite(ctx, parse(t, `metadata: {namespace: absent, name: a}`))
		assert.True(t, apierrors.IsNotFound(err), "%v", err)
	})
}

// rewriteBody changes the body of each request that has one.
func rewriteBody(rewrite func(string) string) framework.Interceptor {
	return func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if request.Body != nil {
			body, err := io.ReadAll(request.Body)
			if err != nil {
				return nil, err
			}
			text := rewrite(string(body))
			request.Body, request.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
		}
		return server.RoundTrip(request)
	}
}
