package plugin

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The warnings in this file name others who may undo a write of the replica count. They are only advice,
// so a read that fails, for example for lack of permission, is no reason to stop.

// warnIfAutoscaled is for a workload that has just been given this replica count.
func (s *session) warnIfAutoscaled(ctx context.Context, t *target, replicas int32) {
	found, _ := s.autoscalers.targeting(ctx, t)
	for _, hpa := range found {
		switch {
		case hpa.isOffAt(replicas):
			s.warnf("%s: %s", t, hpa.offMessage(t))
		case hpa.ScaledObject != "" && replicas == 0:
			s.warnf("%s: %s", t, hpa.idleMessage())
		default:
			s.warnf("%s: autoscaler %s targets it, and may change the count at any time", t, hpa.Name)
		}
	}
}

// warnIfControlled is for a workload that has a controlling owner, as a Deployment's ReplicaSet does.
func (s *session) warnIfControlled(ctx context.Context, t *target) {
	if controller := t.controlledBy(ctx); controller != "" {
		s.warnf("%s: it is controlled by %s, so expect a change of its count to be undone; change that object instead", t, controller)
	}
}

// controlledBy names the workload's controlling owner, as in "deployment/web". It is empty if there is none.
func (t *target) controlledBy(ctx context.Context) string {
	controller := t.controller
	if !t.listed {
		if object, err := t.Resource().Get(ctx, t.Ref().Name, metav1.GetOptions{}); err == nil {
			controller = metav1.GetControllerOf(object)
		}
	}
	if controller == nil {
		return ""
	}
	return strings.ToLower(controller.Kind) + "/" + controller.Name
}
