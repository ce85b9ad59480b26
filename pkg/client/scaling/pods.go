package scaling

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podSet holds the pods of a workload that have not finished.
type podSet struct {
	running, terminating []corev1.Pod
}

// listPods returns nil if the workload has no selector, or the caller may not list pods.
func (o *observer) listPods(ctx context.Context, seen *observation) (*podSet, error) {
	if o.podsDenied || seen.selector == "" {
		return nil, nil
	}
	list, err := o.client.typed.CoreV1().Pods(o.ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: seen.selector})
	// A custom resource's selector is whatever its controller wrote, and may not parse.
	if o.podsDenied = apierrors.IsForbidden(err); o.podsDenied || apierrors.IsBadRequest(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// Selectors may overlap, as those of two generations of a ReplicationController often do.
	controlsPods := !o.kind.custom() && !o.kind.is(deployments)
	pods := &podSet{}
	for _, pod := range list.Items {
		controller := metav1.GetControllerOfNoCopy(&pod)
		switch {
		case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		case controlsPods && (controller == nil || controller.UID != seen.UID):
		case pod.DeletionTimestamp != nil:
			pods.terminating = append(pods.terminating, pod)
		default:
			pods.running = append(pods.running, pod)
		}
	}
	return pods, nil
}

func (p *podSet) ready() int32 {
	var n int32
	for i := range p.running {
		if isReady(&p.running[i]) {
			n++
		}
	}
	return n
}

// blocker names a pod that keeps goal from being met, a failing one before a slow one.
func (p *podSet) blocker(goal Goal) Blocker {
	var slow Blocker
	for i := range p.running {
		pod := &p.running[i]
		if goal&(Counted|Available) == 0 || isReady(pod) {
			continue
		}
		if failure := podFailure(pod); failure.Failure {
			// An unready pod can hold up the count, as in a StatefulSet, but need not.
			failure.Failure = goal&Available != 0
			return failure
		}
		if slow.Reason == "" {
			slow = Blocker{Reason: "NotReady", Message: fmt.Sprintf("pod %s is not ready", pod.Name)}
		}
	}
	if slow.Reason == "" && len(p.terminating) > 0 {
		return Blocker{Reason: "Terminating", Message: fmt.Sprintf("pod %s is terminating", p.terminating[0].Name)}
	}
	return slow
}

func podFailure(pod *corev1.Pod) Blocker {
	failure := func(reason, message string) Blocker {
		return Blocker{Reason: reason, Message: fmt.Sprintf("pod %s: %s: %s", pod.Name, reason, message), Failure: true}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return failure(condition.Reason, condition.Message)
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := container.State.Waiting
		if waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return failure(waiting.Reason, waiting.Message)
		}
	}
	return Blocker{}
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
