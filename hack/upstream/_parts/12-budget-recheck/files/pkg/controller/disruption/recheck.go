package disruption

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
)

// scaleRecheckPeriod is how long a budget can miss a change of a scale subresource that no pod event follows.
const scaleRecheckPeriod = 30 * time.Second

// listedKinds are the controllers of pods that are found in a lister, and not through their scale subresource.
var listedKinds = []schema.GroupKind{
	{Kind: "ReplicationController"},
	{Group: "apps", Kind: "ReplicaSet"},
	{Group: "extensions", Kind: "ReplicaSet"},
	{Group: "apps", Kind: "StatefulSet"},
}

// recheckScales has a budget computed again later if it depends on a scale subresource, which cannot be watched.
func (dc *DisruptionController) recheckScales(logger klog.Logger, pdb *policy.PodDisruptionBudget, pods []*v1.Pod) {
	usesScales := pdb.Spec.MaxUnavailable != nil || pdb.Spec.MinAvailable != nil && pdb.Spec.MinAvailable.Type == intstr.String
	if usesScales && utilfeature.DefaultFeatureGate.Enabled(features.DaemonSetScale) && slices.ContainsFunc(pods, needsScaleSubresource) {
		dc.enqueuePdbForRecheck(logger, pdb, scaleRecheckPeriod)
	}
}

func needsScaleSubresource(pod *v1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	return controller != nil && !slices.Contains(listedKinds, schema.FromAPIVersionAndKind(controller.APIVersion, controller.Kind).GroupKind())
}
