package scaling

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Status reads the workload's state once, and checks it against the pods if the caller may list them. It does not
// look for a blocker.
func (w *Workload) Status(ctx context.Context) (Status, error) {
	o := &observer{reader: reader{Workload: w}}
	seen, err := o.readStatus(ctx)
	if err == nil {
		err = o.checkPods(ctx, seen)
	}
	if err != nil {
		return Status{}, w.wrap(err)
	}
	return seen.Status, nil
}

// observer reads a workload's state repeatedly, and remembers what the caller is not allowed to read.
type observer struct {
	reader
	goal Goal
	// counted records that a controller was seen to report a replica count.
	counted bool

	podsDenied, replicaSetsDenied, eventsDenied, controllersDenied bool
	// parents caches the controller of each StatefulSet and ReplicaSet that was read, by that object's UID.
	parents map[types.UID]*metav1.OwnerReference
	// oldEvents maps the name of each event that the first list returned to its resourceVersion.
	oldEvents map[string]string
	// sawCreateError records that the previous search for a blocker found a ReplicaSetCreateError.
	sawCreateError bool
}

// observation is a Status and what it was derived from.
type observation struct {
	Status
	kind *kind
	// object is nil if the caller may read only the scale subresource.
	object *unstructured.Unstructured
	// selector selects the workload's pods. It is empty if the workload reports none.
	selector string

	// reportedAvailable is the number of available pods in the workload's status, or Unknown. It is copied to
	// Status.Available unless there is a doubt.
	reportedAvailable int32
	// doubt says why reportedAvailable cannot be compared with the replica count, if that is so.
	doubt string
	// manyPodsPerReplica is true if the replica count is known to be in another unit than pods.
	manyPodsPerReplica bool
	// scalesReplicas is true if the replica count is known to be spec.replicas, or to be reported in status.replicas.
	scalesReplicas bool

	// listed is true once the next two fields have been read, as far as the caller may. Otherwise they are nil.
	listed      bool
	replicaSets *appsv1.ReplicaSetList
	pods        *podSet
	// checked is true if Status has been corrected by them.
	checked bool
}

// observe reads the workload's status. It also lists the pods if the status leaves the goal open, or says that the
// goal is met: a status is a summary that a controller wrote some time ago, and it can miss pods.
func (o *observer) observe(ctx context.Context) (*observation, error) {
	seen, err := o.readStatus(ctx)
	if err != nil {
		return nil, err
	}
	if seen.meets(o.goal) || seen.undecidable(o.goal) != 0 {
		return seen, o.checkPods(ctx, seen)
	}
	return seen, nil
}

// readStatus reads what the workload reports about itself.
func (o *observer) readStatus(ctx context.Context) (*observation, error) {
	return read(ctx, o.Workload, func(e *endpoint) (*observation, error) {
		if !e.kind.custom() {
			object, err := o.getObject(ctx, e)
			if err != nil {
				return nil, err
			}
			if object != nil {
				return builtInStatus(e.kind, object)
			}
		}
		s, err := o.getSnapshot(ctx, e)
		if err != nil {
			return nil, err
		}
		return o.scaleStatus(s), nil
	})
}

// scaleStatus reads the Scale, and adds what a custom resource reports under the conventional field names.
func (o *observer) scaleStatus(s *snapshot) *observation {
	seen := &observation{kind: s.kind, object: s.object, selector: s.scale.Status.Selector, reportedAvailable: Unknown, Status: Status{
		UID: s.scale.UID, Desired: s.scale.Spec.Replicas, Unset: s.count == countUnset, Counted: Unknown, Available: Unknown, OldPods: Unknown,
	}}
	// A Scale shows 0 for a status that was never written, so a 0 counts only with another sign of a controller.
	o.counted = o.counted || !s.kind.custom() || s.scale.Status.Replicas > 0 || seen.selector != "" || s.reportsCount()
	if o.counted {
		seen.Counted = s.scale.Status.Replicas
	}
	if s.object != nil {
		seen.addCustomStatus(s)
	}
	return seen
}

// checkPods corrects the status by what the pods and the ReplicaSets show, as far as the caller may list them.
func (o *observer) checkPods(ctx context.Context, seen *observation) error {
	if err := o.list(ctx, seen); err != nil {
		return err
	}
	seen.checked, seen.Unverified = true, o.podsDenied
	if o.podsDenied {
		seen.warn("without the right to list pods the status cannot be checked, so the wait may end too soon")
	} else if o.replicaSetsDenied {
		seen.warn("without the right to list replicasets the wait cannot see pods that are yet to be created, so it may end too soon")
	}
	seen.Stale = seen.Stale || seen.replicaSetIsBehind()
	switch {
	case seen.pods != nil && seen.kind.custom():
		seen.correctCustom()
	case seen.pods != nil && seen.runsElsewhere():
		seen.OldPods = max(seen.OldPods, seen.surplus(seen.Counted))
	case seen.pods != nil:
		seen.correctBuiltIn()
	case seen.kind.is(statefulSets):
		seen.correctStatefulSetWithoutPods()
	}
	return nil
}

// list reads a Deployment's ReplicaSets, and then the pods. In that order, a ReplicaSet whose status is current
// has no pod on its way that the list of pods misses.
func (o *observer) list(ctx context.Context, seen *observation) (err error) {
	if seen.listed || seen.selector == "" {
		return nil
	}
	if seen.kind.is(deployments) {
		if seen.replicaSets, err = o.listReplicaSets(ctx, seen); err != nil {
			return err
		}
	}
	seen.pods, err = o.listPods(ctx, seen)
	if err == nil && seen.pods != nil && seen.kind.custom() {
		err = o.addCompanions(ctx, seen)
	}
	seen.listed = err == nil
	return err
}

func (s *observation) warn(warning string) {
	if s.Warning != "" {
		s.Warning += "; "
	}
	s.Warning += warning
}

// surplus returns by how much count exceeds the desired replica count.
func (s *observation) surplus(count int32) int32 {
	return max(0, count-s.Desired)
}
