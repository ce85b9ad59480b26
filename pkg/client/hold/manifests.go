package hold

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

const (
	admissionGroup = "admissionregistration.k8s.io"

	mutatingPolicy   = "MutatingAdmissionPolicy"
	validatingPolicy = "ValidatingAdmissionPolicy"

	// mayReconcile is the CEL for the permission that [ledger.Reconciler] describes.
	mayReconcile = "authorizer.group('holds.truescale').resource('replicaholds').subresource('status').check('update').allowed()"
)

// StockOnlyLabel marks the policy bindings whose work truescale's API server does itself, and its value says which
// work. That server ignores them. They stay installed, so that any stock server of the same cluster does it too.
const (
	StockOnlyLabel    = "truescale/stock-only"
	StockOnlyForHolds = "holds"
	StockOnlyForLabel = "label"
)

//go:embed manifests/*.yaml
var manifests embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"json":         toJSON[string],
		"maxEntries":   func() int { return ledger.MaxEntries },
		"deployTools":  func() string { return toJSON(replicacount.DeployTools()) },
		"mayReconcile": func() string { return mayReconcile },
		"isReconciler": func() string {
			return "request.options.?fieldManager.orValue('') == '" + ledger.Reconciler + "' && " + mayReconcile
		},
	}).ParseFS(manifests, "manifests/*.yaml"))
})

// toJSON is for values that are known to have an encoding. That of a string, a number, a list or a map is also CEL.
func toJSON[T any](value T) string {
	text, err := json.Marshal(value)
	utilruntime.Must(err)
	return string(text)
}

// renderer makes the objects of an installation. It is the API version in which the cluster serves mutating policies.
type renderer string

func render[T any](r renderer, name string, data T) []unstructured.Unstructured {
	var text bytes.Buffer
	utilruntime.Must(templates().ExecuteTemplate(&text, name, data))
	encoded, err := yaml.ToJSON(text.Bytes())
	utilruntime.Must(err)
	var list unstructured.UnstructuredList
	utilruntime.Must(list.UnmarshalJSON(encoded))
	for _, object := range list.Items {
		if strings.HasPrefix(object.GetKind(), mutatingPolicy) {
			object.SetAPIVersion(admissionGroup + "/" + string(r))
		}
	}
	return list.Items
}

func (r renderer) guards() []unstructured.Unstructured     { return render(r, "guards.yaml", "") }
func (r renderer) definition() []unstructured.Unstructured { return render(r, "definition.yaml", "") }
func (r renderer) roles() []unstructured.Unstructured      { return render(r, "roles.yaml", "") }

// controller returns nothing if there is no image.
func (r renderer) controller(image string) []unstructured.Unstructured {
	if image == "" {
		return nil
	}
	return render(r, "controller.yaml", image)
}

// forKinds returns the policies and bindings that hold namespaced workloads of the kinds, and honour the label.
func (r renderer) forKinds(name string, kinds []*kind) []unstructured.Unstructured {
	namespaced := slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return k.clusterScoped })
	return append(render(r, "held.yaml", newKindSet(name, namespaced, nil)), render(r, "labelled.yaml", newKindSet(name, kinds, nil))...)
}

// forCluster returns the policies and bindings that hold the cluster-scoped workloads of a ledger.
func (r renderer) forCluster(kinds []*kind, held ledger.Ledger) []unstructured.Unstructured {
	return render(r, "held.yaml", newKindSet(clusterSet, kinds, &held))
}

// fixed returns the policies and bindings that are the same in every cluster, other than the guards.
func (r renderer) fixed() []unstructured.Unstructured {
	return append(r.forKinds(builtInSet, builtInKinds), slices.DeleteFunc(r.generated(), isPolicy)...)
}

// generated returns the policies that the reconciler writes, for a cluster with no custom resource, and their bindings.
func (r renderer) generated() []unstructured.Unstructured {
	return append(r.forKinds(customSet, nil), r.forCluster(nil, ledger.Ledger{})...)
}

// named returns an object with only a kind and a name.
func (r renderer) named(kind, name string) unstructured.Unstructured {
	var object unstructured.Unstructured
	object.SetAPIVersion(admissionGroup + "/v1")
	if strings.HasPrefix(kind, mutatingPolicy) {
		object.SetAPIVersion(admissionGroup + "/" + string(r))
	}
	object.SetKind(kind)
	object.SetName(name)
	return object
}

func isPolicy(object unstructured.Unstructured) bool {
	return object.GetKind() == mutatingPolicy || object.GetKind() == validatingPolicy
}

func isBinding(object unstructured.Unstructured) bool { return !isPolicy(object) }

// Manifests returns the objects of an installation in this cluster, in order, for a GitOps tool to apply.
//
// They leave out the policies that list custom resources, so that the tool cannot revert them. The controller
// writes those, and so do [Client.Install] and [Client.Hold].
func (c *Client) Manifests(ctx context.Context, opts ...InstallOption) ([]unstructured.Unstructured, error) {
	r, err := c.renderer(ctx)
	if err != nil {
		return nil, err
	}
	return r.manifests(opts), nil
}

// DefaultManifests is like [Client.Manifests] without a cluster to ask. It assumes Kubernetes 1.36 or later.
func DefaultManifests(opts ...InstallOption) []unstructured.Unstructured {
	return renderer("v1").manifests(opts)
}

func (r renderer) manifests(opts []InstallOption) []unstructured.Unstructured {
	return slices.Concat(r.fixed(), r.guards(), r.definition(), r.roles(), r.controller(installOptionsOf(opts).image))
}

// renderer returns an [UnsupportedError] if the cluster serves no mutating admission policies.
func (c *Client) renderer(ctx context.Context) (renderer, error) {
	for _, version := range []string{"v1", "v1beta1"} {
		served, err := kinds.Resources(ctx, c.typed.DiscoveryClient, schema.GroupVersion{Group: admissionGroup, Version: version})
		if err != nil || kinds.Named(served, "mutatingadmissionpolicies") != nil {
			return renderer(version), err
		}
	}
	info, err := kinds.ServerVersion(ctx, c.typed.DiscoveryClient)
	if err != nil {
		return "", err
	}
	if info.EmulationMinor != "" {
		info.Major, info.Minor = info.EmulationMajor, info.EmulationMinor
	}
	return "", &UnsupportedError{ServerVersion: info.Major + "." + info.Minor}
}

// clientFor serves the kinds that this package installs, all of which have regular plurals.
func (c *Client) clientFor(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return c.dynamic.Resource(resource).Namespace(object.GetNamespace())
}

func (c *Client) apply(ctx context.Context, objects []unstructured.Unstructured) error {
	for _, object := range objects {
		stored, err := c.clientFor(&object).Apply(ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: ledger.Reconciler, Force: true})
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
		if stored.GetDeletionTimestamp() != nil {
			return notYet(fmt.Sprintf("the %s %s of an earlier installation is still being deleted", object.GetKind(), object.GetName()))
		}
	}
	return nil
}

// delete goes through the objects backwards, so that nothing outlives what it depends on.
func (c *Client) delete(ctx context.Context, objects []unstructured.Unstructured) error {
	for _, object := range slices.Backward(objects) {
		if err := ignoreNotFound(c.clientFor(&object).Delete(ctx, object.GetName(), metav1.DeleteOptions{})); err != nil {
			return fmt.Errorf("deleting %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}
