package storage

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
)

func TestScaleFromDaemonSet(t *testing.T) {
	for name, test := range map[string]struct {
		status           apps.DaemonSetStatus
		desired, current int32
		unknown          bool
	}{
		"a pod is missing": {status: apps.DaemonSetStatus{DesiredNumberScheduled: 4, CurrentNumberScheduled: 3}, desired: 4, current: 3},
		"tainted nodes":    {status: apps.DaemonSetStatus{DesiredNumberScheduled: 2, CurrentNumberScheduled: 1, NumberMisscheduled: 2}, desired: 4, current: 3},
		"no node fits":     {status: apps.DaemonSetStatus{ObservedGeneration: 1}},
		"no overflow":      {status: apps.DaemonSetStatus{DesiredNumberScheduled: math.MaxInt32, NumberMisscheduled: 1}, desired: math.MaxInt32, current: 1},
		"no status yet":    {unknown: true},
	} {
		t.Run(name, func(t *testing.T) {
			ds := newValidDaemonSet()
			ds.Status = test.status
			scale, err := scaleFromDaemonSet(ds)
			if test.unknown {
				require.True(t, apierrors.IsServiceUnavailable(err), "expected 503, got %v", err)
				return
			}
			require.NoError(t, err)
			require.Equal(t, test.desired, scale.Spec.Replicas)
			require.Equal(t, autoscaling.ScaleStatus{Replicas: test.current, Selector: "a=b"}, scale.Status)
		})
	}
}
