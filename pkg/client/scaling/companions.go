package scaling

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
)

// The selector of a scale subresource is meant for an autoscaler's metrics, and need not cover every pod. That
// of a LeaderWorkerSet selects only the leaders, each of which owns a StatefulSet of workers. A companion is a
// pod that the selector leaves out, although it has those of the selector's labels that name the workload.

// addCompanions adds to a custom resource's pods the companions that have to go before its old pods are gone.
func (o *observer) addCompanions(ctx context.Context, seen *observation) error {
	selector, err := labels.Parse(seen.selector)
	if err != nil {
		return err
	}
	wider := namingPart(selector, o.Ref().Name)
	if wider == nil {
		return nil
	}
	list, err := o.client.typed.CoreV1().Pods(o.Ref().Namespace).List(ctx, metav1.ListOptions{LabelSelector: wider.String()})
	if err != nil {
		return err
	}
	pods := seen.pods
	for _, pod := range list.Items {
		if selector.Matches(labels.Set(pod.Labels)) || finished(&pod) {
			continue
		}
		relation, err := o.companionRelation(ctx, seen, &pod)
		switch {
		case err != nil:
			return err
		case relation == foreign:
		case relation == leftOver, pod.DeletionTimestamp != nil, relation == member && seen.Desired == 0:
			pods.leaving = append(pods.leaving, pod)
		case relation == unclear:
			pods.incomplete = true
		default:
			pods.companions++
		}
	}
	return nil
}

// namingPart returns the requirements of selector that ask for a label with the value name. It returns nil if
// that is none of them, or all.
func namingPart(selector labels.Selector, name string) labels.Selector {
	all, _ := selector.Requirements()
	naming := slices.DeleteFunc(slices.Clone(all), func(r labels.Requirement) bool {
		return r.Operator() == selection.NotEquals || r.Operator() == selection.NotIn || !r.Values().Has(name)
	})
	if len(naming) == 0 || len(naming) == len(all) {
		return nil
	}
	return labels.NewSelector().Add(naming...)
}

// companionRelation follows a pod's controller reference, through a StatefulSet or a ReplicaSet if there is one.
func (o *observer) companionRelation(ctx context.Context, seen *observation, pod *corev1.Pod) (relation, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return member, nil
	}
	if resource := podControllers[owner.Kind]; resource != "" && owner.APIVersion == appsv1.SchemeGroupVersion.String() {
		if _, cached := o.parents[owner.UID]; !cached {
			set, err := ifAllowed(ctx, o.client, &o.controllersDenied, func() (*unstructured.Unstructured, error) {
				return o.client.dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
			})
			switch {
			case apierrors.IsNotFound(err), set != nil && set.GetUID() != owner.UID:
				return leftOver, nil
			case set == nil:
				return unclear, err
			case o.parents == nil:
				o.parents = map[types.UID]*metav1.OwnerReference{}
			}
			o.parents[owner.UID] = metav1.GetControllerOf(set)
		}
		owner = o.parents[owner.UID]
	}
	switch {
	case owner == nil:
		return foreign, nil
	case owner.UID == seen.UID, slices.ContainsFunc(seen.pods.running, func(leader corev1.Pod) bool { return leader.UID == owner.UID }):
		return member, nil
	case owner.Kind == "Pod":
		return leftOver, nil
	}
	return foreign, nil
}

var podControllers = map[string]string{"StatefulSet": "statefulsets", "ReplicaSet": "replicasets"}
