package fastpath

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/apps"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
)

var poolKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Pool"}

// poolSchema also stands for that of a Deployment, whose other fields are deduced.
const poolSchema = `
type: object
x-kubernetes-group-version-kind:
- {group: example.com, version: v1, kind: Pool}
- {group: example.com, version: v2, kind: Pool}
- {group: apps, version: v1, kind: Deployment}
- {group: apps, version: v1beta2, kind: Deployment}
x-kubernetes-preserve-unknown-fields: true
properties:
  metadata: {type: object, x-kubernetes-preserve-unknown-fields: true}
  spec:
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties:
      replicas: {type: integer}
      minReadySeconds: {type: integer}
      deep: {type: object, properties: {replicas: {type: integer}, zone: {type: string}}}
      atomic: {type: object, x-kubernetes-map-type: atomic, properties: {replicas: {type: integer}, zone: {type: string}}}
`

// pools converts between versions that differ in name only, and defaults the zone of each struct in the spec.
type pools struct{ runtime.ObjectConvertor }

func (pools) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	out := in.DeepCopyObject()
	kind, _ := target.KindForGroupVersionKinds([]schema.GroupVersionKind{poolKind})
	out.GetObjectKind().SetGroupVersionKind(kind)
	return out, nil
}

func (pools) Default(obj runtime.Object) {
	for _, name := range []string{"deep", "atomic"} {
		if holder := structAt(obj.(*unstructured.Unstructured).Object, []string{"spec", name}); holder != nil && holder["zone"] == nil {
			holder["zone"] = "a"
		}
	}
}

// newParent returns Deployments if path is empty, and otherwise custom resources with their count at path.
func newParent(t *testing.T, modelYAML, path string) *scalefieldmanager.Parent {
	var model spec.Schema
	require.NoError(t, yaml.Unmarshal([]byte(modelYAML), &model))
	types, err := managedfields.NewTypeConverter(map[string]*spec.Schema{"Pool": &model}, false)
	require.NoError(t, err)

	config := scalefieldmanager.Config{
		Kind: poolKind, Hub: poolKind.GroupVersion(), Count: scalefieldmanager.NewUnstructuredCount(strings.Split(path, ".")...),
		TypeConverter: types, Convertor: pools{}, Defaulter: pools{}, Creater: unstructuredscheme.NewUnstructuredCreator(),
	}
	if scheme := legacyscheme.Scheme; path == "" {
		config = scalefieldmanager.Config{
			Kind: schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, Hub: apps.SchemeGroupVersion,
			Count:         scalefieldmanager.NewTypedCount(func(d *apps.Deployment) *int32 { return &d.Spec.Replicas }, "spec", "replicas"),
			TypeConverter: types, Convertor: scheme, Defaulter: scheme, Creater: scheme,
		}
	}
	parent, err := scalefieldmanager.NewParent(scalefieldmanager.ParentConfig{Config: config})
	require.NoError(t, err)
	return parent
}

// mainResource returns the FieldManager of the parent's main resource at a version.
func mainResource(t *testing.T, p *scalefieldmanager.Parent, kind schema.GroupVersionKind) *managedfields.FieldManager {
	fieldManager, err := managedfields.NewDefaultFieldManager(p.TypeConverter, p.Convertor, p.Defaulter, p.Creater, kind, p.Hub, "", nil)
	require.NoError(t, err)
	return fieldManager
}

func manifest(t *testing.T, kind schema.GroupVersionKind, spec string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	require.NoError(t, utilyaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: web}, spec: %s}", spec), &u.Object))
	u.SetGroupVersionKind(kind)
	return u
}

func encode(obj runtime.Object) string {
	data, err := json.Marshal(obj)
	utilruntime.Must(err)
	return string(data)
}
