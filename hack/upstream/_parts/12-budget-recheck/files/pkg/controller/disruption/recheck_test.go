package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/util/workqueue"
	featuregatetesting "k8s.io/component-base/featuregate/testing"
	"k8s.io/kubernetes/pkg/features"
)

type recordingQueue struct {
	workqueue.TypedDelayingInterface[string]
	delays []time.Duration
}

func (q *recordingQueue) AddAfter(_ string, delay time.Duration) {
	q.delays = append(q.delays, delay)
}

func TestRecheckOfScales(t *testing.T) {
	for name, test := range map[string]struct {
		gateOff          bool
		apiVersion, kind string
		minAvailable     intstr.IntOrString
		rechecked        bool
	}{
		"a DaemonSet":       {apiVersion: "apps/v1", kind: "DaemonSet", minAvailable: intstr.FromString("50%"), rechecked: true},
		"a custom resource": {apiVersion: "example.com/v1", kind: "StatefulSet", minAvailable: intstr.FromString("50%"), rechecked: true},
		"a listed kind":     {apiVersion: "apps/v1", kind: "StatefulSet", minAvailable: intstr.FromString("50%")},
		"a number of pods":  {apiVersion: "apps/v1", kind: "DaemonSet", minAvailable: intstr.FromInt32(1)},
		"the gate is off":   {apiVersion: "apps/v1", kind: "DaemonSet", minAvailable: intstr.FromString("50%"), gateOff: true},
	} {
		t.Run(name, func(t *testing.T) {
			featuregatetesting.SetFeatureGateDuringTest(t, utilfeature.DefaultFeatureGate, features.DaemonSetScale, !test.gateOff)
			dc, _ := newFakeDisruptionController(t.Context())
			queue := &recordingQueue{TypedDelayingInterface: dc.recheckQueue}
			dc.recheckQueue = queue

			pdb, key := newMinAvailablePodDisruptionBudget(t, test.minAvailable)
			add(t, dc.pdbStore, pdb)
			// The controller does not exist, so this also shows that a budget which has failed is rechecked.
			pod, _ := newPod(t, "agent")
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: test.apiVersion, Kind: test.kind, Name: "agent", Controller: new(true)}}
			add(t, dc.podStore, pod)

			require.NoError(t, dc.sync(t.Context(), key))
			if test.rechecked {
				require.Equal(t, []time.Duration{scaleRecheckPeriod}, queue.delays)
			} else {
				require.Empty(t, queue.delays)
			}
		})
	}
}
