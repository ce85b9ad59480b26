package plugin

import (
	"context"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	"k8s.io/utils/ptr"
)

// autoscaler is a HorizontalPodAutoscaler that targets a workload.
type autoscaler struct {
	Name        string `json:"name"`
	MinReplicas int32  `json:"minReplicas"`
	MaxReplicas int32  `json:"maxReplicas"`
}

// autoscalerIndex lists each namespace's autoscalers once.
type autoscalerIndex struct {
	client autoscalingclient.HorizontalPodAutoscalersGetter
	// lists has nil for a namespace whose autoscalers the user may not list.
	lists map[string]*autoscalingv2.HorizontalPodAutoscalerList
}

func newAutoscalerIndex(client autoscalingclient.HorizontalPodAutoscalersGetter) *autoscalerIndex {
	return &autoscalerIndex{client: client, lists: map[string]*autoscalingv2.HorizontalPodAutoscalerList{}}
}

// targeting returns the autoscalers of t. The result is nil if that is unknown, and empty if there are none.
func (x *autoscalerIndex) targeting(ctx context.Context, t *target) ([]autoscaler, error) {
	found, ref := []autoscaler{}, t.Ref()
	if ref.Namespace == "" {
		return found, nil
	}
	list, listed := x.lists[ref.Namespace]
	if !listed {
		var err error
		list, err = x.client.HorizontalPodAutoscalers(ref.Namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			list = nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: listing autoscalers: %w", t.Workload, err)
		}
		x.lists[ref.Namespace] = list
	}
	if list == nil {
		return nil, nil
	}
	for _, hpa := range list.Items {
		aim := hpa.Spec.ScaleTargetRef
		if aim.Name == ref.Name && schema.FromAPIVersionAndKind(aim.APIVersion, aim.Kind).GroupKind() == t.GroupVersionKind().GroupKind() {
			found = append(found, autoscaler{Name: hpa.Name, MinReplicas: ptr.Deref(hpa.Spec.MinReplicas, 1), MaxReplicas: hpa.Spec.MaxReplicas})
		}
	}
	return found, nil
}

// warnIfAutoscaled is advice only, so a failed list is no reason to stop.
func (s *session) warnIfAutoscaled(ctx context.Context, t *target) {
	found, _ := s.autoscalers.targeting(ctx, t)
	for _, hpa := range found {
		s.warnf("%s: autoscaler %s targets it, and may change the count at any time", t, hpa.Name)
	}
}
