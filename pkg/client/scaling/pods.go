package scaling

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podSet holds the pods of a workload whose containers may still run.
type podSet struct {
	running []corev1.Pod
	// leaving holds the pods that are terminating, and those that are left over from a deleted owner or replica.
	leaving []corev1.Pod
	// incomplete is true if there are more pods, which may or may not be the workload's.
	incomplete bool
	// companions counts the workload's pods that its selector leaves out, and that are to stay.
	companions int32
}

// relation says what a pod that matches a workload's selector is to that workload. Selectors may overlap, as those
// of two generations of a ReplicationController often do.
type relation int

const (
	foreign relation = iota
	member
	// leftOver is a pod whose owner has been deleted, such as a Deployment's ReplicaSet.
	leftOver
	// unclear is a pod whose relation only its controller could show, which the caller may not read.
	unclear
)

// listPods returns nil if the caller may not list pods, or if the workload's selector is not valid.
func (o *observer) listPods(ctx context.Context, seen *observation) (*podSet, error) {
	list, err := ifAllowed(ctx, o.client, &o.podsDenied, func() (*corev1.PodList, error) {
		return o.client.typed.CoreV1().Pods(o.Ref().Namespace).List(ctx, metav1.ListOptions{LabelSelector: seen.selector})
	})
	// A custom resource's selector is whatever its controller wrote, and may not parse.
	if apierrors.IsBadRequest(err) {
		return nil, nil
	}
	if err != nil || list == nil {
		return nil, err
	}
	pods := &podSet{}
	for _, pod := range list.Items {
		switch relation := o.relationOf(seen, &pod); {
		case relation == foreign, finished(&pod):
		case relation == unclear:
			pods.incomplete = true
		case relation == leftOver, pod.DeletionTimestamp != nil:
			pods.leaving = append(pods.leaving, pod)
		default:
			pods.running = append(pods.running, pod)
		}
	}
	return pods, nil
}

func (o *observer) relationOf(seen *observation, pod *corev1.Pod) relation {
	switch {
	case seen.kind.is(deployments):
		return seen.deploymentRelation(o.Ref().Name, pod)
	case seen.kind.custom(), seen.controls(pod):
		// A custom resource may run its pods through other workloads, so only its selector can tell.
		return member
	}
	return foreign
}

// controls reports whether the workload is the controller of object.
func (s *observation) controls(object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return controller != nil && controller.UID == s.UID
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

// blocker names a pod that keeps goal from being met. It prefers a pod that is failing to one that is only slow.
func (p *podSet) blocker(goal Goal) Blocker {
	var slow Blocker
	for i := range p.running {
		pod := &p.running[i]
		if goal&(Counted|Available) == 0 || isReady(pod) {
			continue
		}
		if failure := podFailure(pod); failure.Failure {
			// A failing pod always keeps Available from being met. It holds up Counted only in some kinds.
			failure.Failure = goal&Available != 0
			return failure
		}
		if slow.Reason == "" {
			slow = Blocker{Reason: "NotReady", Message: fmt.Sprintf("pod %s is not ready", pod.Name)}
		}
	}
	if slow.Reason == "" && len(p.leaving) > 0 {
		if p.leaving[0].DeletionTimestamp == nil {
			return Blocker{Reason: "Terminating", Message: fmt.Sprintf("pod %s has not been deleted yet", p.leaving[0].Name)}
		}
		return Blocker{Reason: "Terminating", Message: fmt.Sprintf("pod %s is terminating", p.leaving[0].Name)}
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

// finished reports whether the pod's containers have stopped for good.
func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
