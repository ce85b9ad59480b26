package scaling

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// maxSnapshotReads bounds the attempts to read an object and its Scale at the same resourceVersion.
const maxSnapshotReads = 3

// snapshot is a workload's Scale, together with the object where that is needed and may be read.
type snapshot struct {
	*endpoint
	// scale has a spec.replicas of 0 if the replica count is unset.
	scale *autoscalingv1.Scale
	// object may be nil.
	object *unstructured.Unstructured
	count  countState
}

// countState says whether the spec has a replica count. Only a custom resource can be without one.
type countState int

const (
	countSet countState = iota
	countUnset
	// countMaybeUnset means that the Scale could stand for an unset count, and that nothing else tells.
	countMaybeUnset
)

// reader reads one workload repeatedly, and remembers whether it may read the object itself.
type reader struct {
	*Workload
	objectDenied bool
}

// getObject returns nil if the caller may not read the object.
func (r *reader) getObject(ctx context.Context, e *endpoint) (*unstructured.Unstructured, error) {
	return ifAllowed(ctx, r.client, &r.objectDenied, func() (*unstructured.Unstructured, error) { return e.getObject(ctx) })
}

// getSnapshot reads the Scale, and for a custom resource the object before it. In that order, the replica counts
// are never older than the observedGeneration that vouches for them.
func (r *reader) getSnapshot(ctx context.Context, e *endpoint) (*snapshot, error) {
	s := &snapshot{endpoint: e}
	for reads := 1; ; reads++ {
		var err error
		if e.kind.custom() {
			if s.object, err = r.getObject(ctx, e); err != nil {
				return nil, err
			}
		}
		s.scale, err = whenReady(ctx, r.client, func() (*autoscalingv1.Scale, error) { return e.getScale(ctx) })
		switch {
		case isCountUnset(err):
			s.scale, s.count = e.scaleOfUnsetCount(s.object), countUnset
			return s, nil
		case apierrors.IsNotFound(err) && s.object != nil:
			// Either the object has just been deleted, which the next read shows, or the CRD has dropped /scale.
			if reads == maxSnapshotReads {
				return nil, errNotServed
			}
		case err != nil:
			return nil, err
		case s.object == nil || s.consistent() || reads == maxSnapshotReads:
			if s.count = s.judgeCount(); s.count == countUnset {
				s.scale.Spec.Replicas = 0
			}
			return s, nil
		}
	}
}

// consistent reports whether the object and the Scale show the same moment.
func (s *snapshot) consistent() bool {
	return s.object != nil && s.object.GetResourceVersion() == s.scale.ResourceVersion
}

// judgeCount finds out from the object whether the replica count is set, because the Scale cannot say so.
func (s *snapshot) judgeCount() countState {
	if !s.kind.custom() {
		return countSet
	}
	path := s.kind.replicasPath()
	if path != nil && s.consistent() {
		s.checkReplicasPath(s.object, s.scale)
	}
	switch {
	case !mayStandForUnset(s.scale):
		return countSet
	case !s.consistent():
		return countMaybeUnset
	case path != nil && integer(s.object, path...) == Unknown:
		return countUnset
	case path != nil || s.inferPath(s.object, s.scale) != nil:
		return countSet
	case len(fieldsEqualTo(s.object, s.scale.Spec.Replicas)) == 0:
		return countUnset
	}
	return countMaybeUnset
}

// mayStandForUnset reports whether truescale could have served this Scale for an object without a replica count.
// It then shows the count of the status in the spec. Its first release showed 0.
func mayStandForUnset(scale *autoscalingv1.Scale) bool {
	return scale.Spec.Replicas == scale.Status.Replicas || scale.Spec.Replicas == 0
}

// scaleOfUnsetCount makes the Scale for which the stock server answers 500. object may be nil.
func (e *endpoint) scaleOfUnsetCount(object *unstructured.Unstructured) *autoscalingv1.Scale {
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Namespace: e.ref.Namespace, Name: e.ref.Name}}
	if object == nil {
		return scale
	}
	scale.UID, scale.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	scale.Status.Replicas = max(0, integer(object, e.kind.statusReplicasPath()...))
	if path := e.kind.scalePaths().LabelSelectorPath; path != "" {
		scale.Status.Selector, _, _ = unstructured.NestedString(object.Object, replicacount.SplitPath(path)...)
	}
	return scale
}

func (e *endpoint) getObject(ctx context.Context) (*unstructured.Unstructured, error) {
	object, err := e.objects.Get(ctx, e.ref.Name, metav1.GetOptions{})
	return object, e.checkServed(err)
}

func (e *endpoint) getScale(ctx context.Context) (*autoscalingv1.Scale, error) {
	scale, err := e.scales.Get(ctx, e.kind.resource.GroupResource(), e.ref.Name, metav1.GetOptions{})
	if err = e.checkServed(err); e.kind.custom() && apierrors.IsNotFound(err) {
		// A CRD that has dropped its scale subresource answers exactly as for a missing object.
		e.invalidate()
	}
	return scale, err
}

// integer returns the number at path, or Unknown.
func integer(object *unstructured.Unstructured, path ...string) int32 {
	n, found, err := unstructured.NestedInt64(object.Object, path...)
	if !found || err != nil || n < 0 || n != int64(int32(n)) {
		return Unknown
	}
	return int32(n)
}
