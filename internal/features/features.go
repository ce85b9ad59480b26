// Package features adds truescale's gates to the server's --feature-gates flag.
package features

import (
	"fmt"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
)

const (
	// ScaleFieldManager makes a write to /scale own and conflict on the replica count as a write on
	// the main resource does, and lets the label truescale/autoscaler-wins keep a scaler's count.
	ScaleFieldManager featuregate.Feature = "ScaleFieldManager"

	// ScaleFastPath makes writes to /scale cheaper, with the same results. It has no effect without
	// ScaleFieldManager.
	ScaleFastPath featuregate.Feature = "ScaleFastPath"

	// ReplicaOverrideReports reports the writes to a workload whose replica count is kept, overridden or
	// reset, or that are blocked on it. Unless it is set, it follows ScaleFieldManager.
	ReplicaOverrideReports featuregate.Feature = "ReplicaOverrideReports"

	// DaemonSetScale serves a read-only daemonsets/scale, which disruption budgets need.
	DaemonSetScale featuregate.Feature = "DaemonSetScale"

	// WriteTurns lets the writers that race for one object's /scale, or for one ResourceClaim's status,
	// take turns instead of retrying against each other.
	WriteTurns featuregate.Feature = "WriteTurns"

	// KeepAutoscaledReplicas keeps a replica count that a write leaves out, where it would be lost. Unless it is
	// set, it follows ScaleFieldManager.
	KeepAutoscaledReplicas featuregate.Feature = "KeepAutoscaledReplicas"

	// ReplicaHolds runs the reconciler of ReplicaHolds, once they are installed, and enforces them without admission
	// policies. Unless it is set, it follows ScaleFieldManager.
	ReplicaHolds featuregate.Feature = "ReplicaHolds"

	// PodSubresourceOwnership keeps a write to pods/resize or pods/ephemeralcontainers from owning the fields that
	// the subresource ignores. Unless it is set, it follows ScaleFieldManager.
	PodSubresourceOwnership featuregate.Feature = "PodSubresourceOwnership"

	// ScaleParentAdmission lets validating policies and webhooks on a workload judge writes to its
	// /scale too.
	ScaleParentAdmission featuregate.Feature = "ScaleParentAdmission"
)

// The gates carry no Kubernetes version, so --emulated-version leaves them as they are.
func init() {
	gates := utilfeature.DefaultMutableFeatureGate
	utilruntime.Must(gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		ScaleFieldManager:       {Default: true, PreRelease: featuregate.Beta},
		ScaleFastPath:           {Default: true, PreRelease: featuregate.Beta},
		ReplicaOverrideReports:  {Default: true, PreRelease: featuregate.Beta},
		DaemonSetScale:          {Default: true, PreRelease: featuregate.Beta},
		WriteTurns:              {Default: true, PreRelease: featuregate.Beta},
		KeepAutoscaledReplicas:  {Default: true, PreRelease: featuregate.Beta},
		ReplicaHolds:            {Default: true, PreRelease: featuregate.Beta},
		PodSubresourceOwnership: {Default: true, PreRelease: featuregate.Beta},
		ScaleParentAdmission:    {Default: false, PreRelease: featuregate.Alpha},
	}))
	utilruntime.Must(gates.AddDependencies(map[featuregate.Feature][]featuregate.Feature{
		ScaleParentAdmission: {ScaleFieldManager},
	}))
}

// Complete settles the gates that follow ScaleFieldManager. Call it once the flags have been parsed.
func Complete() error {
	gates := utilfeature.DefaultMutableFeatureGate
	following := map[string]bool{}
	for _, gate := range []featuregate.Feature{ReplicaOverrideReports, KeepAutoscaledReplicas, ReplicaHolds, PodSubresourceOwnership} {
		if !gates.ExplicitlySet(gate) {
			following[string(gate)] = Enabled(ScaleFieldManager)
		}
	}
	if err := gates.SetFromMap(following); err != nil {
		return err
	}
	// As a declared dependency this would refuse ScaleFieldManager=false on its own, before it is followed.
	for _, gate := range []featuregate.Feature{KeepAutoscaledReplicas, ReplicaHolds} {
		if Enabled(gate) && !Enabled(ScaleFieldManager) {
			return fmt.Errorf("%s is enabled, but depends on features that are disabled: [%s]", gate, ScaleFieldManager)
		}
	}
	return nil
}

// Enabled reports whether the gate is on in this process.
func Enabled(gate featuregate.Feature) bool {
	return utilfeature.DefaultFeatureGate.Enabled(gate)
}
