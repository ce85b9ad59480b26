package scaling

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
)

// diagnose looks for what holds the workload up. It is a best effort: what cannot be read names no blocker.
func (o *observer) diagnose(ctx context.Context, seen *observation) Blocker {
	if seen.Stale {
		// Whatever the status says is about an earlier spec.
		return Blocker{}
	}
	wantsMore := o.goal&(Counted|Available) != 0 && seen.Counted < seen.Desired
	if wantsMore || seen.Counted > seen.Desired {
		if blocker := o.controllerBlocker(ctx, seen); blocker.Reason != "" {
			return blocker
		}
	}
	pods := seen.pods
	if pods == nil {
		pods, _ = o.listPods(ctx, seen)
	}
	if pods == nil {
		return Blocker{}
	}
	return pods.blocker(o.goal)
}

// controllerBlocker says why the controller does not create or delete pods.
func (o *observer) controllerBlocker(ctx context.Context, seen *observation) Blocker {
	switch {
	case o.kind.is(statefulSets):
		return o.eventBlocker(ctx, seen)
	case seen.object == nil:
		return Blocker{}
	case o.kind.is(deployments):
		return o.deploymentBlocker(ctx, seen)
	}
	return replicaFailure(seen.object)
}

// deploymentBlocker asks the ReplicaSets, because a Deployment only copies their ReplicaFailure, and not
// on every sync: while it is paused, its copy neither appears nor goes away.
func (o *observer) deploymentBlocker(ctx context.Context, seen *observation) Blocker {
	sets, ok := o.listReplicaSets(ctx, seen)
	if !ok {
		copied := replicaFailure(seen.object)
		copied.Failure = false
		return copied
	}
	var planned int32
	for _, set := range sets {
		planned += *set.Spec.Replicas
		for _, condition := range set.Status.Conditions {
			failing := condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue
			if failing && set.Status.ObservedGeneration >= set.Generation {
				return controllerFailure(condition.Reason, condition.Message)
			}
		}
	}
	// A paused Deployment scales the ReplicaSets that it has, but creates none and finishes no rollout.
	if paused, _, _ := unstructured.NestedBool(seen.object.Object, "spec", "paused"); paused && planned != seen.Desired {
		return Blocker{Reason: "Paused", Message: "the Deployment is paused; resume it with kubectl rollout resume", Failure: true}
	}
	return Blocker{}
}

func (o *observer) listReplicaSets(ctx context.Context, seen *observation) (owned []appsv1.ReplicaSet, ok bool) {
	if o.replicaSetsDenied {
		return nil, false
	}
	list, err := o.client.typed.AppsV1().ReplicaSets(o.ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: seen.selector})
	if err != nil {
		o.replicaSetsDenied = apierrors.IsForbidden(err)
		return nil, false
	}
	for _, set := range list.Items {
		if metav1.IsControlledBy(&set, seen.object) {
			owned = append(owned, set)
		}
	}
	return owned, true
}

// eventBlocker reads a StatefulSet's events, which are all that it says about a pod it could not create.
// Events outlive their cause, so one is a Failure only if it is reported again during the wait. That
// takes no comparison between two machines' clocks.
func (o *observer) eventBlocker(ctx context.Context, seen *observation) Blocker {
	if o.eventsDenied {
		return Blocker{}
	}
	about := fields.OneTermEqualSelector("involvedObject.uid", string(seen.UID)).String()
	list, err := o.client.typed.CoreV1().Events(o.ref.Namespace).List(ctx, metav1.ListOptions{FieldSelector: about})
	if err != nil {
		o.eventsDenied = apierrors.IsForbidden(err)
		return Blocker{}
	}
	if o.oldEvents == nil {
		o.oldEvents = map[string]string{}
		for _, event := range list.Items {
			o.oldEvents[event.Name] = event.ResourceVersion
		}
	}
	verb := "Create"
	if seen.Counted > seen.Desired {
		verb = "Delete"
	}
	latest := latestEvent(list.Items, verb)
	if latest == nil || latest.Type != corev1.EventTypeWarning {
		return Blocker{}
	}
	blocker := controllerFailure(latest.Reason, latest.Message)
	blocker.Failure = o.oldEvents[latest.Name] != latest.ResourceVersion
	return blocker
}

// latestEvent returns the last report of a success or a failure of verb. Times are in whole seconds, so
// the later name, which holds the time of first sending, breaks a tie.
func latestEvent(events []corev1.Event, verb string) *corev1.Event {
	var latest *corev1.Event
	for i := range events {
		event := &events[i]
		if event.Reason != "Failed"+verb && event.Reason != "Successful"+verb {
			continue
		}
		if latest == nil || latest.LastTimestamp.Before(&event.LastTimestamp) ||
			(latest.LastTimestamp.Equal(&event.LastTimestamp) && latest.Name < event.Name) {
			latest = event
		}
	}
	return latest
}

// replicaFailure reads the condition of that name, which custom resources may have too.
func replicaFailure(object *unstructured.Unstructured) Blocker {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		if condition["type"] == "ReplicaFailure" && condition["status"] == "True" {
			reason, _ := condition["reason"].(string)
			message, _ := condition["message"].(string)
			return controllerFailure(reason, message)
		}
	}
	return Blocker{}
}

// controllerFailure drops the name of the refused pod, which is new on each attempt and never existed.
func controllerFailure(reason, message string) Blocker {
	if _, cause, found := strings.Cut(message, `" is forbidden: `); found {
		message = cause
	}
	if reason == "" {
		reason = "ReplicaFailure"
	}
	if message == "" {
		message = reason
	}
	return Blocker{Reason: reason, Message: message, Failure: true}
}
