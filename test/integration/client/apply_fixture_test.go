package client

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// A resource is something to write to, and the least that makes a valid object of it.
type resource struct {
	schema.GroupVersionResource
	kind, namespace, minimal string
}

func newResource(apiVersion, kind, namespace, minimal string) resource {
	version := schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion()
	return resource{version.WithResource(strings.ToLower(kind) + "s"), kind, namespace, minimal}
}

var (
	widgets     = newResource("client.example.com/v1", "Widget", "default", `{}`)
	widgetsV2   = newResource("client.example.com/v2", "Widget", "default", `{}`)
	gadgets     = newResource("client.example.com/v1", "Gadget", "", `{}`)
	crates      = newResource("client.example.com/v1", "Crate", "default", `{}`)
	configMaps  = newResource("v1", "ConfigMap", "default", `{}`)
	leases      = newResource("coordination.k8s.io/v1", "Lease", "default", `{}`)
	deployments = newResource("apps/v1", "Deployment", "default", `spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}}`)

	modes = []apply.Mode{apply.ModeUpdate, apply.ModeApply}
)

type writer = apply.Writer[*unstructured.Unstructured]

// An objectFixture is one object, and the other writers who use the API directly.
type objectFixture struct {
	t *testing.T
	resource
	config  *rest.Config
	admin   dynamic.ResourceInterface
	metrics *prometheus.Registry
	cache   apply.Cache
	name    string
	// copy is the object as it was created. It is soon stale, which must not matter.
	copy *unstructured.Unstructured
}

func newObject(t *testing.T, env *testenv.Environment, r resource) *objectFixture {
	return newObjectBy(t, env, r, "creator", r.minimal)
}

func newObjectBy(t *testing.T, env *testenv.Environment, r resource, manager, content string) *objectFixture {
	f := newName(t, env, r)
	f.copy = f.create(manager, content)
	return f
}

// newName returns the fixture of an object that does not exist yet.
func newName(t *testing.T, env *testenv.Environment, r resource) *objectFixture {
	config := rest.CopyConfig(env.Config)
	config.WarningHandler = rest.NoWarnings{}
	return &objectFixture{
		t: t, resource: r, config: config, metrics: prometheus.NewRegistry(), name: "object-" + utilrand.String(12),
		admin: dynamic.NewForConfigOrDie(config).Resource(r.GroupVersionResource).Namespace(r.namespace),
	}
}

// inBothModes runs test in parallel for each mode.
func inBothModes(t *testing.T, test func(t *testing.T, mode apply.Mode)) {
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

// manager returns the field manager "acme-<component>".
func (f *objectFixture) manager(component string, mode apply.Mode, legacy ...string) *apply.Manager {
	manager, err := apply.NewManager(f.config, apply.Options{Project: "acme", Component: component, Mode: mode, LegacyManagers: legacy, Metrics: f.metrics, Cache: f.cache})
	require.NoError(f.t, err)
	return manager
}

func (f *objectFixture) writer(component string, mode apply.Mode, legacy ...string) *writer {
	return apply.For[*unstructured.Unstructured](f.manager(component, mode, legacy...), f.GroupVersionResource)
}

// parse reads YAML as an object without kind or name.
func parse(t *testing.T, content string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	require.NoError(t, utilyaml.Unmarshal([]byte(content), &obj.Object), content)
	return obj
}

func (f *objectFixture) named(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	obj.SetGroupVersionKind(f.GroupVersion().WithKind(f.kind))
	obj.SetName(f.name)
	obj.SetNamespace(f.namespace)
	return obj
}

func (f *objectFixture) create(manager, content string) *unstructured.Unstructured {
	obj, err := f.admin.Create(f.t.Context(), f.named(parse(f.t, content)), metav1.CreateOptions{FieldManager: manager})
	require.NoError(f.t, err)
	return obj
}

func (f *objectFixture) get() *unstructured.Unstructured {
	obj, err := f.admin.Get(f.t.Context(), f.name, metav1.GetOptions{})
	require.NoError(f.t, err)
	return obj
}

func (f *objectFixture) delete() {
	require.NoError(f.t, f.admin.Delete(f.t.Context(), f.name, metav1.DeleteOptions{}))
}

// tryPatch leaves an Update entry in managedFields, as a controller of old does.
func (f *objectFixture) tryPatch(manager string, content *unstructured.Unstructured, subresources ...string) error {
	body, err := f.named(content).MarshalJSON()
	require.NoError(f.t, err)
	_, err = f.admin.Patch(f.t.Context(), f.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager}, subresources...)
	return err
}

func (f *objectFixture) patch(manager, content string, subresources ...string) {
	require.NoError(f.t, f.tryPatch(manager, parse(f.t, content), subresources...))
}

func (f *objectFixture) tryApply(manager string, content *unstructured.Unstructured, subresources ...string) error {
	_, err := f.admin.Apply(f.t.Context(), f.name, f.named(content), metav1.ApplyOptions{FieldManager: manager, Force: true}, subresources...)
	return err
}

// must checks the result of a write: it succeeded, and returned what is stored.
func (f *objectFixture) must(stored *unstructured.Unstructured, err error) {
	f.t.Helper()
	require.NoError(f.t, err)
	assert.Equal(f.t, f.get(), stored)
}

// requireField compares a top-level field of the stored object with YAML. "null" is absent.
func (f *objectFixture) requireField(field, want string) {
	f.t.Helper()
	require.Equal(f.t, parse(f.t, "want: "+want).Object["want"], f.get().Object[field])
}

// A requestLog holds the requests of a fixture's managers, each as its method and path.
type requestLog struct {
	mutex    sync.Mutex
	requests []string
}

// countRequests logs the requests of the managers that are made from now on.
func (f *objectFixture) countRequests() *requestLog {
	log := &requestLog{}
	f.config = framework.Intercept(f.config, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		log.mutex.Lock()
		log.requests = append(log.requests, request.Method+" "+request.URL.Path)
		log.mutex.Unlock()
		return server.RoundTrip(request)
	})
	return log
}

func (l *requestLog) reset() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.requests = nil
}

func (l *requestLog) all() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.requests)
}

func (l *requestLog) writes() []string {
	return slices.DeleteFunc(l.all(), func(request string) bool { return strings.HasPrefix(request, http.MethodGet) })
}

// count sums a counter over the fixture's managers in one mode.
func (f *objectFixture) count(name string, mode apply.Mode) (sum int) {
	families, err := f.metrics.Gather()
	require.NoError(f.t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			// Labels are sorted: manager, mode.
			if family.GetName() == "truescale_apply_"+name+"_total" && series.GetLabel()[1].GetValue() == string(mode) {
				sum += int(series.GetCounter().GetValue())
			}
		}
	}
	return sum
}
