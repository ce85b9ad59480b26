package client

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		ctx, f := t.Context(), newObject(t, either.Get(t), widgets)
		w, empty := f.writer("main", mode), parse(t, `{}`)
		invalid := func(_ *unstructured.Unstructured, err error) error {
			t.Helper()
			require.ErrorIs(t, err, apply.ErrInvalid)
			return err
		}
		for desired, message := range map[string]string{
			`spec: {sise: 1}`:                        ".spec.sise: field not declared in schema",
			`spec: {size: large}`:                    ".spec.size: expected numeric",
			`spec: {ports: [{name: a}, {name: a}]}`:  "duplicate entries",
			`{spec: {size: 1}, status: {phase: up}}`: `cannot store the desired "status"`,
			`metadata: {name: another}`:              `the desired name is "another"`,
			`metadata: {uid: another}`:               `the desired UID is "another"`,
			`metadata: 1`:                            "metadata is not an object",
			`kind: Gadget`:                           `the desired kind is "Gadget"`,
		} {
			err := invalid(w.Write(ctx, f.copy, parse(t, desired)))
			require.ErrorContains(t, err, message)
			require.ErrorContains(t, err, `widgets.client.example.com "default/`+f.name+`" as acme-main`)
		}

		unversioned := f.copy.DeepCopy()
		unversioned.SetResourceVersion("")
		missing := apply.For[*unstructured.Unstructured](f.manager("main", mode), f.GroupVersion().WithResource("widget"))
		withoutStatus := apply.For[*unstructured.Unstructured](f.manager("main", mode), leases.GroupVersionResource)
		for message, err := range map[string]error{
			`cannot store the desired "metadata"`: invalid(w.WriteStatus(ctx, f.copy, parse(t, `metadata: {labels: {a: b}}`))),
			"desired state is nil":                invalid(w.Write(ctx, f.copy, nil)),
			"does not encode as a JSON object":    invalid(w.Write(ctx, f.copy, []string{"a"})),
			"the object is nil":                   invalid(w.Write(ctx, (*corev1.Pod)(nil), empty)),
			"needs a name and a UID":              invalid(w.Write(ctx, &metav1.ObjectMeta{Namespace: f.namespace, Name: f.name}, empty)),
			"needs an object with a resourceVers": invalid(w.Write(ctx, unversioned, empty, apply.IfUnchanged())),
			"a Widget needs a namespace":          invalid(w.Create(ctx, parse(t, `metadata: {name: a}`))),
			"the object has a UID":                invalid(w.Create(ctx, f.copy)),
			"a condition needs a type":            invalid(w.SetCondition(ctx, f.copy, condition("Ready", "yes"))),
			"type is empty":                       invalid(w.RemoveCondition(ctx, f.copy, "")),
			`has no resource "widget"`:            invalid(missing.Write(ctx, f.copy, empty)),
			"Lease has no status subresource":     invalid(withoutStatus.WriteStatus(ctx, f.copy, empty)),
		} {
			require.ErrorContains(t, err, message)
		}

		_, err := w.Write(ctx, f.copy, parse(t, `metadata: {labels: {"not a key": a}}`))
		assert.True(t, apierrors.IsInvalid(err), "the server's refusal shows through: %v", err)
		_, err = w.Create(ctx, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: f.name}})
		assert.True(t, apierrors.IsAlreadyExists(err), err)
		assert.Equal(t, f.copy, f.get())
	})
}

// A controller may install or upgrade its CRD, and write straight away.
func TestANewAndThenChangedCRD(t *testing.T) {
	t.Parallel()
	env, group := either.Get(t), utilrand.String(8)+".example.com"
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "notes." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "notes", Kind: "Note"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"status": {Type: "string"}}},
			}}},
		},
	}
	require.NoError(t, env.InstallCRDs(t.Context(), crd))
	f := newObject(t, env, newResource(group+"/v1", "Note", "default", `{}`))
	w := f.writer("main", apply.ModeUpdate)
	f.must(w.Write(t.Context(), f.copy, parse(t, `status: a field like any other`)))

	addField := `[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/text", "value": {"type": "string"}}]`
	_, err := apiextensionsclient.NewForConfigOrDie(env.Config).CustomResourceDefinitions().Patch(t.Context(), crd.Name, types.JSONPatchType, []byte(addField), metav1.PatchOptions{})
	require.NoError(t, err)
	framework.Eventually(t, func(c *assert.CollectT) {
		stored, err := w.Write(t.Context(), f.copy, parse(t, `text: new`))
		require.NoError(c, err)
		assert.Equal(c, "new", stored.Object["text"])
	})
	f.requireField("status", "null")

	unserve := `[{"op": "add", "path": "/spec/versions/0/served", "value": false}]`
	_, err = apiextensionsclient.NewForConfigOrDie(env.Config).CustomResourceDefinitions().Patch(t.Context(), crd.Name, types.JSONPatchType, []byte(unserve), metav1.PatchOptions{})
	require.NoError(t, err)
	framework.Await(t, "the version to go", func() bool {
		_, err = w.Write(t.Context(), f.copy, parse(t, `text: new`))
		return err != nil
	})
	require.ErrorIs(t, err, apply.ErrInvalid)
	assert.False(t, apierrors.IsNotFound(err), "the object is still there: %v", err)
}

// A controller with a bug sends the same bad write again and again.
func TestMisfitsDoNotDownloadTheSchemaEachTime(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		f, downloads := newObject(t, env, widgets), 0
		f.config = framework.Intercept(f.config, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
			response, err := server.RoundTrip(request)
			if err == nil && response.StatusCode == http.StatusOK && strings.HasPrefix(request.URL.Path, "/openapi/") {
				downloads++
			}
			return response, err
		})
		w := f.writer("main", apply.ModeApply)
		writeOften := func(desired string) {
			for range 30 {
				_, err := w.Write(t.Context(), f.copy, parse(t, desired))
				require.ErrorIs(t, err, apply.ErrInvalid)
			}
		}
		f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {size: 1}`)))
		downloads = 0
		writeOften(`metadata: {name: another}`)
		assert.Zero(t, downloads, "no change to the CRD could explain this error")

		start := time.Now()
		writeOften(`spec: {sise: 1}`)
		assert.Positive(t, downloads)
		assert.LessOrEqual(t, downloads, 3+int(time.Since(start)/(5*time.Second)), "three at once, and then one in five seconds")
	})
}
