package scaling

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Status reads the workload's state once, as far as the caller's rights allow. It looks for no blocker.
func (w *Workload) Status(ctx context.Context) (Status, error) {
	seen, err := (&observer{Workload: w, goal: Available | OldPodsGone}).observe(ctx)
	if err != nil {
		return Status{}, w.wrap(err)
	}
	return seen.Status, nil
}

// observer reads a workload's state, and remembers what it is not allowed to read.
type observer struct {
	*Workload
	// goal says which numbers are worth a list of pods.
	goal Goal
	// counted records that the status was seen to count pods.
	counted bool

	objectDenied, podsDenied, replicaSetsDenied, eventsDenied bool
	// oldEvents maps each event that the first look found to its resourceVersion.
	oldEvents map[string]string
}

// observation is a Status and what it was derived from.
type observation struct {
	Status
	// object is nil if the caller may read only /scale.
	object *unstructured.Unstructured
	// selector selects the workload's pods. It is empty if the workload reports none.
	selector string
	// pods is nil unless the status depends on them.
	pods *podSet
}

func (o *observer) observe(ctx context.Context) (*observation, error) {
	seen, err := o.readStatus(ctx)
	if err != nil {
		return nil, err
	}
	needsAvailable := o.goal&Available != 0 && seen.Available == Unknown
	needsOldPods := o.goal&OldPodsGone != 0 && seen.OldPods == Unknown
	if needsAvailable || needsOldPods {
		if seen.pods, err = o.listPods(ctx, seen); err != nil {
			return nil, err
		}
	}
	if needsAvailable && seen.pods != nil {
		seen.Available = seen.pods.ready()
	}
	switch {
	case needsOldPods && seen.pods != nil:
		// The status may count pods that the list does not show yet, and the other way round.
		listed := int32(len(seen.pods.terminating)) + seen.surplus(int32(len(seen.pods.running)))
		seen.OldPods = max(listed, seen.surplus(seen.Counted))
	case needsOldPods && o.kind.is(statefulSets):
		// A StatefulSet counts a pod until it is gone.
		seen.OldPods = seen.surplus(seen.Counted)
	}
	return seen, nil
}

// surplus returns by how much count exceeds the desired count.
func (s *observation) surplus(count int32) int32 {
	return max(0, count-s.Desired)
}

// readStatus reads the object if it may, and /scale if that is needed too. In that order, the counts are
// never older than the observedGeneration that vouches for them.
func (o *observer) readStatus(ctx context.Context) (*observation, error) {
	var object *unstructured.Unstructured
	if !o.objectDenied {
		var err error
		object, err = o.objects.Get(ctx, o.ref.Name, metav1.GetOptions{})
		if o.objectDenied = apierrors.IsForbidden(err); err != nil && !o.objectDenied {
			return nil, err
		}
	}
	if object != nil && !o.kind.custom() {
		return builtInStatus(object)
	}
	current, err := o.getScale(ctx)
	if err != nil {
		return nil, err
	}
	return o.scaleStatus(current, object), nil
}

// builtInStatus reads any of the built-in kinds. They leave zeros out of their status.
func builtInStatus(object *unstructured.Unstructured) (*observation, error) {
	observed, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	seen := &observation{object: object, Status: Status{
		UID:       object.GetUID(),
		Desired:   max(0, integer(object, "spec", "replicas")),
		Counted:   max(0, integer(object, "status", "replicas")),
		Available: max(0, integer(object, "status", "availableReplicas")),
		OldPods:   Unknown,
		Stale:     observed < object.GetGeneration(),
	}}
	if terminating := integer(object, "status", "terminatingReplicas"); terminating != Unknown {
		seen.OldPods = terminating + seen.surplus(seen.Counted)
	}
	var err error
	seen.selector, err = builtInSelector(object)
	return seen, err
}

func builtInSelector(object *unstructured.Unstructured) (string, error) {
	if object.GetKind() == "ReplicationController" {
		set, _, err := unstructured.NestedStringMap(object.Object, "spec", "selector")
		return labels.Set(set).String(), err
	}
	content, _, err := unstructured.NestedMap(object.Object, "spec", "selector")
	if err != nil {
		return "", err
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &selector); err != nil {
		return "", err
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

// scaleStatus reads /scale, and adds what a custom resource reports under the conventional names.
func (o *observer) scaleStatus(current *autoscalingv1.Scale, object *unstructured.Unstructured) *observation {
	seen := &observation{object: object, selector: current.Status.Selector, Status: Status{
		UID: current.UID, Desired: current.Spec.Replicas, Counted: Unknown, Available: Unknown, OldPods: Unknown,
	}}
	// /scale shows 0 for a status that was never written, so a 0 needs another sign of a controller.
	o.counted = o.counted || !o.kind.custom() || current.Status.Replicas > 0 || seen.selector != ""
	if object != nil {
		observed, found, err := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
		reportsGeneration := found && err == nil
		seen.Stale = reportsGeneration && observed < object.GetGeneration()
		seen.Available = o.customAvailable(object)
		o.counted = o.counted || o.reportsCount(object, reportsGeneration)
	}
	if o.counted {
		seen.Counted = current.Status.Replicas
	}
	return seen
}

// reportsCount reports whether the status has the count, or a live controller has left out a declared 0.
func (o *observer) reportsCount(object *unstructured.Unstructured, alive bool) bool {
	path := []string{"status", "replicas"}
	if declared := o.kind.definition.version(o.kind.resource.Version).Subresources.Scale.StatusReplicasPath; declared != "" {
		path = splitPath(declared)
	}
	_, declared := o.kind.schema.at(path...)
	return integer(object, path...) != Unknown || (alive && declared)
}

// customAvailable prefers availableReplicas to readyReplicas. A declared field that is left out is 0.
func (o *observer) customAvailable(object *unstructured.Unstructured) int32 {
	for _, field := range []string{"availableReplicas", "readyReplicas"} {
		if n := integer(object, "status", field); n != Unknown {
			return n
		}
		if _, declared := o.kind.schema.at("status", field); declared {
			return 0
		}
	}
	return Unknown
}
