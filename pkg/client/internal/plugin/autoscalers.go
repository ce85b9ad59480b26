package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// autoscaler is a HorizontalPodAutoscaler that targets a workload, or a KEDA ScaledObject that has none now.
type autoscaler struct {
	Name        string `json:"name"`
	MinReplicas int32  `json:"minReplicas"`
	MaxReplicas int32  `json:"maxReplicas"`
	// ScaledObject names the ScaledObject that the autoscaler is, or belongs to.
	ScaledObject string `json:"scaledObject,omitempty"`

	target autoscalingv2.CrossVersionObjectReference
	// declaredAs is the object that stands for the autoscaler in a manifest.
	declaredAs  objectName
	helmRelease string
	// scaledToZero is true if the autoscaler itself has set the replica count to 0. It then goes on working.
	// A count of 0 from anybody else switches it off.
	scaledToZero bool
	// paused is true for a ScaledObject that KEDA has been told to leave alone.
	paused bool
}

var (
	hpaKind          = schema.GroupKind{Group: autoscalingv2.GroupName, Kind: "HorizontalPodAutoscaler"}
	scaledObjectKind = schema.GroupKind{Group: replicacount.ScaledObjects.Group, Kind: "ScaledObject"}
)

func fromHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) autoscaler {
	a := autoscaler{
		Name: hpa.Name, MinReplicas: ptr.Deref(hpa.Spec.MinReplicas, 1), MaxReplicas: hpa.Spec.MaxReplicas,
		target: hpa.Spec.ScaleTargetRef, declaredAs: objectName{hpaKind, hpa.Namespace, hpa.Name}, helmRelease: helmReleaseOf(hpa),
		scaledToZero: slices.ContainsFunc(hpa.Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
			// The oldest k8s.io/api that this module supports has no constant for this type.
			return c.Type == "ScaledToZero" && c.Status == corev1.ConditionTrue
		}),
	}
	if owner := metav1.GetControllerOfNoCopy(hpa); owner != nil && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == scaledObjectKind {
		a.ScaledObject, a.declaredAs = owner.Name, objectName{scaledObjectKind, hpa.Namespace, owner.Name}
	}
	return a
}

func fromScaledObject(object *unstructured.Unstructured) autoscaler {
	bound := func(field string, byDefault int32) int32 {
		if n, found, _ := unstructured.NestedInt64(object.Object, "spec", field); found {
			return int32(n)
		}
		return byDefault
	}
	name, annotations := object.GetName(), object.GetAnnotations()
	return autoscaler{
		Name: name, ScaledObject: name, MinReplicas: bound("minReplicaCount", 0), MaxReplicas: bound("maxReplicaCount", 100),
		target: replicacount.ScaledObjectTarget(object), declaredAs: objectName{scaledObjectKind, object.GetNamespace(), name}, helmRelease: helmReleaseOf(object),
		paused: annotations["autoscaling.keda.sh/paused"] == "true" || annotations["autoscaling.keda.sh/paused-replicas"] != "",
	}
}

// helmReleaseOf returns "" for an object that Helm has not deployed.
func helmReleaseOf(object metav1.Object) string {
	return object.GetAnnotations()["meta.helm.sh/release-name"]
}

// autoscalerIndex finds the autoscalers of workloads, and lists each namespace at most once.
type autoscalerIndex struct {
	hpas          autoscalingclient.HorizontalPodAutoscalersGetter
	scaledObjects dynamic.NamespaceableResourceInterface
	// allNamespaces makes the index try one list for the whole cluster first.
	allNamespaces bool
	// permitted has an entry for each list that was tried, by namespace. It is false if the list was refused.
	permitted   map[string]bool
	byNamespace map[string][]autoscaler
}

func newAutoscalerIndex(config *rest.Config) (*autoscalerIndex, error) {
	hpas, err := autoscalingclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &autoscalerIndex{
		hpas: hpas, scaledObjects: objects.Resource(replicacount.ScaledObjects), permitted: map[string]bool{}, byNamespace: map[string][]autoscaler{},
	}, nil
}

// targeting returns the autoscalers of t. The result is empty if there are none, and nil if the user may
// not list them.
func (x *autoscalerIndex) targeting(ctx context.Context, t *target) ([]autoscaler, error) {
	ref, found := t.Ref(), []autoscaler{}
	if ref.Namespace == "" {
		return found, nil
	}
	scopes := []string{ref.Namespace}
	if x.allNamespaces {
		scopes = []string{metav1.NamespaceAll, ref.Namespace}
	}
	for _, namespace := range scopes {
		if err := x.load(ctx, namespace); err != nil {
			return nil, fmt.Errorf("%s: listing autoscalers: %w", t.Workload, err)
		}
		if !x.permitted[namespace] {
			continue
		}
		kind := t.GroupVersionKind().GroupKind()
		for _, a := range x.byNamespace[ref.Namespace] {
			if replicacount.Targets(a.target, kind, ref.Name) {
				found = append(found, a)
			}
		}
		return found, nil
	}
	return nil, nil
}

func (x *autoscalerIndex) load(ctx context.Context, namespace string) error {
	if _, tried := x.permitted[namespace]; tried {
		return nil
	}
	found := map[string][]autoscaler{}
	err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return x.hpas.HorizontalPodAutoscalers(namespace).List(ctx, opts)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		hpa := item.(*autoscalingv2.HorizontalPodAutoscaler)
		found[hpa.Namespace] = append(found[hpa.Namespace], fromHPA(hpa))
		return nil
	})
	if apierrors.IsForbidden(err) {
		x.permitted[namespace] = false
		return nil
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}

	// A ScaledObject shows in its HorizontalPodAutoscaler unless it is paused, so this list may be refused.
	err = pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return x.scaledObjects.Namespace(namespace).List(ctx, opts)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		a := fromScaledObject(item.(*unstructured.Unstructured))
		in := a.declaredAs.namespace
		if i := slices.IndexFunc(found[in], func(hpa autoscaler) bool { return hpa.ScaledObject == a.Name }); i >= 0 {
			found[in][i].paused, found[in][i].helmRelease = a.paused, a.helmRelease
		} else {
			found[in] = append(found[in], a)
		}
		return nil
	})
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return err
	}
	x.permitted[namespace] = true
	maps.Copy(x.byNamespace, found)
	return nil
}

// isOffAt reports whether the autoscaler does nothing while its workload has this replica count. KEDA scales
// from 0 itself.
func (a autoscaler) isOffAt(replicas int32) bool {
	return replicas == 0 && !a.scaledToZero && a.ScaledObject == ""
}

// idleMessage is for a workload of KEDA's that is at 0.
func (a autoscaler) idleMessage() string {
	if a.paused {
		return fmt.Sprintf("the count is 0, and KEDA wakes it once ScaledObject %s is no longer paused and a trigger is active", a.ScaledObject)
	}
	return fmt.Sprintf("the count is 0, and KEDA wakes it when a trigger of ScaledObject %s is active", a.ScaledObject)
}

// offMessage says that the autoscaler is switched off, and how to switch it on.
func (a autoscaler) offMessage(t *target) string {
	return fmt.Sprintf("autoscaler %s is switched off while the count is 0; to switch it on, run: %s",
		a.Name, t.command("set", fmt.Sprint(max(1, a.MinReplicas))))
}
