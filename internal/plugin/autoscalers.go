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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// autoscaler is a HorizontalPodAutoscaler that targets a workload.
type autoscaler struct {
	Name        string `json:"name"`
	MinReplicas int32  `json:"minReplicas"`
	MaxReplicas int32  `json:"maxReplicas"`

	// scaledToZero is true if the autoscaler itself has set the replica count to 0. It then goes on working.
	// A count of 0 from anybody else switches it off.
	scaledToZero bool
	target       autoscalingv2.CrossVersionObjectReference
}

// autoscalerIndex finds the autoscalers of workloads, and lists each namespace at most once.
type autoscalerIndex struct {
	client autoscalingclient.HorizontalPodAutoscalersGetter
	// allNamespaces makes the index try one list for the whole cluster first.
	allNamespaces bool
	// permitted has an entry for each list that was tried, by namespace. It is false if the list was refused.
	permitted map[string]bool
	// byTarget holds the autoscalers by the name of their target, which may be of any kind.
	byTarget map[types.NamespacedName][]autoscaler
}

func newAutoscalerIndex(client autoscalingclient.HorizontalPodAutoscalersGetter) *autoscalerIndex {
	return &autoscalerIndex{client: client, permitted: map[string]bool{}, byTarget: map[types.NamespacedName][]autoscaler{}}
}

// targeting returns the autoscalers of t. The result is empty if there are none, and nil if the user may
// not list them.
func (x *autoscalerIndex) targeting(ctx context.Context, t *target) ([]autoscaler, error) {
	ref := t.Ref()
	if ref.Namespace == "" {
		return []autoscaler{}, nil
	}
	scopes := []string{ref.Namespace}
	if x.allNamespaces {
		scopes = []string{metav1.NamespaceAll, ref.Namespace}
	}
	for _, namespace := range scopes {
		if err := x.load(ctx, namespace); err != nil {
			return nil, fmt.Errorf("%s: listing autoscalers: %w", t.Workload, err)
		}
		if x.permitted[namespace] {
			found := []autoscaler{}
			for _, a := range x.byTarget[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}] {
				if replicacount.Targets(a.target, t.GroupVersionKind().GroupKind(), ref.Name) {
					found = append(found, a)
				}
			}
			return found, nil
		}
	}
	return nil, nil
}

func (x *autoscalerIndex) load(ctx context.Context, namespace string) error {
	if _, tried := x.permitted[namespace]; tried {
		return nil
	}
	found := map[types.NamespacedName][]autoscaler{}
	err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return x.client.HorizontalPodAutoscalers(namespace).List(ctx, opts)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		hpa := item.(*autoscalingv2.HorizontalPodAutoscaler)
		ref := hpa.Spec.ScaleTargetRef
		key := types.NamespacedName{Namespace: hpa.Namespace, Name: ref.Name}
		found[key] = append(found[key], autoscaler{
			Name: hpa.Name, MinReplicas: ptr.Deref(hpa.Spec.MinReplicas, 1), MaxReplicas: hpa.Spec.MaxReplicas, target: ref,
			scaledToZero: slices.ContainsFunc(hpa.Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
				return c.Type == autoscalingv2.ScaledToZero && c.Status == corev1.ConditionTrue
			}),
		})
		return nil
	})
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return err
	}
	x.permitted[namespace] = err == nil
	maps.Copy(x.byTarget, found)
	return nil
}

// isOffAt reports whether the autoscaler does nothing while its workload has this replica count.
func (a autoscaler) isOffAt(replicas int32) bool {
	return replicas == 0 && !a.scaledToZero
}

// offMessage says that the autoscaler is switched off, and how to switch it on.
func (a autoscaler) offMessage(t *target) string {
	return fmt.Sprintf("autoscaler %s is switched off while the count is 0; to switch it on, run: %s",
		a.Name, t.command("set", fmt.Sprint(max(1, a.MinReplicas))))
}
